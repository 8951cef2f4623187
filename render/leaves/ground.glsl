// A mesh around the camera, fine near it and coarse far away.
#include "render/leaves/vertex.glsl"

void main() {
    const float FINEST = 1.5;
    int cell = gl_VertexID / 6;
    vec2 steps = vec2(ivec2(cell % GROUND_SIDE, cell / GROUND_SIDE) + corner() - GROUND_SIDE / 2);
    vec2 beyond = max(abs(steps) - 26.0, 0.0);
    vec2 place = FINEST * (round(eye.xz / FINEST) + steps + 0.2 * sign(steps) * beyond * beyond);
    normal = albedo = detail = vec3(0.0);
    place_vertex(vec3(place.x, terrain_at(place).r, place.y));
}
