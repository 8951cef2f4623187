// The share of the sun that a cloud keeps from the ground.
#include "render/clouds/volume.glsl"
#include "render/shaders/shadows.glsl"

out vec4 colour;

void main() {
    vec2 ground = shadow_middle() + SHADOW_REACH * (2.0 * gl_FragCoord.xy / target_size - 1.0);
    vec3 way = shadow_way(), from = (vec3(ground.x, 0.0, ground.y) - place) / scale;
    vec2 span = cross_box(from, way);
    float depth = 0.0;
    for (float t = span.x + 0.5; t < span.y && depth < 4.0;) {
        float puffs = puff_distance(from + t * way), stride = max(puffs, 1.0);
        depth += stride * smooth_below(0.5, -1.0, puffs);
        t += stride;
    }
    colour = vec4(1.0 - exp(-0.2 * extinction * depth));
}
