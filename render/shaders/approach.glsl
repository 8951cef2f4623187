// How far all the rays of a block of 4 by 4 pixels can go before any may meet the ground.
#include "render/shaders/ground.glsl"

out float reach;

void main() {
    vec2 lowest = 4.0 * gl_FragCoord.xy - vec2(0.0, 2.0);
    reach = march_ground(ray_through(2.0 * lowest / canvas_size - 1.0), 0.0, pixel_angle);
}
