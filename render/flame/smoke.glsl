// The smoke's optical depth, as alpha, and the light that it scatters.
#include "render/flame/particle.glsl"

void main() {
    float age = log(progress / spent) / log(vanished / spent);
    float thickness = smoothstep(0.0, 0.1, age) * (1.0 - age) * smoothstep(1.5, 4.0, y / radius);
    if (thickness <= 0.0) {
        discard_particle();
        return;
    }
    vec3 light = 0.06 * lamplight(vec3(x, y, z) / radius) + 0.9 * DUSK * (skylight + 0.3 * sunlight);
    draw_particle(vec4(light, 1.0) * (22.0 * radius * radius * thickness / count),
                  radius * (0.1 + 0.5 * age), 12.0);
}
