// The build of a tree or bush: boughs that spiral up a trunk, each with a clump of leaves at its end.
#include "render/leaves/vertex.glsl"

uniform vec4 crown; // its centre and radius
uniform float trunk;
uniform int plant;

vec3 clump_centre(int bough) {
    vec4 chance = chances(ivec3(plant, bough, 1));
    vec3 outwards = direction_from(vec2(mix(0.2, 1.0, (float(bough) + 0.5) / BOUGHS), 0.382 * float(bough + plant) + 0.1 * chance.x));
    return crown.xyz + crown.w * (0.5 + 0.38 * chance.y) * outwards * vec3(1.0, 1.08, 1.0);
}

vec3 bent(vec3 where) {
    float height = max(where.y - (crown.y - trunk), 0.0);
    return where + 0.005 * height * height * sway(crown.xyz, float(plant) + 0.5 * where.x);
}
