// Cards that each show a spray of leaves. A distant plant has fewer, and larger.
#include "render/leaves/plant.glsl"

uniform float card_size; // in radii of the crown

void main() {
    int card = gl_VertexID / 6, bough = card % BOUGHS;
    vec4 where = chances(ivec3(plant, card, 3)), turn = chances(ivec3(plant, card, 4));
    vec3 from_clump = direction_from(where.xy);
    vec3 centre = clump_centre(bough) + 0.33 * crown.w * sqrt(where.z) * from_clump * vec3(1.0, 0.7, 1.0);
    vec3 outwards = (centre - crown.xyz) / crown.w;
    vec3 facing = normalize(direction_from(turn.xy) + 0.7 * outwards + vec3(0.0, 0.3, 0.0));
    vec3 across = normalize(cross(facing, direction_from(turn.zw)));
    vec2 offset = (vec2(corner()) - 0.5) * card_size * crown.w;
    vec3 flutter = 0.07 * float(corner().y) * sway(centre, 20.0 * turn.x + 3.0 * time);

    normal = normalize(outwards + 0.6 * from_clump + 0.6 * facing);
    float season = chances(ivec3(plant, 0, 5)).x * (trunk > crown.w ? 0.9 : 0.3);
    albedo = autumn(season + 0.16 * outwards.y + 0.25 * (where.w - 0.5) + 0.2 * (chances(ivec3(plant, bough, 6)).x - 0.5));
    detail = vec3(corner(), clamp(0.1 + 0.6 * length(outwards) + 0.25 * outwards.y + 0.15 * from_clump.y, 0.15, 1.0));
    place_vertex(bent(centre) + flutter + offset.x * across + offset.y * cross(facing, across));
}
