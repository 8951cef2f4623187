// A loose leaf: two halves, folded along the stem.
#include "render/leaves/vertex.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 face;
layout(location = 2) in vec3 stem;

void main() {
    vec4 chance = chances(ivec3(gl_InstanceID, 0, 7));
    float side = gl_VertexID < 6 ? -1.0 : 1.0, fold = 0.15 + 0.4 * chance.x;
    vec2 on_leaf = vec2(side * float(corner().x), 2.0 * float(corner().y) - 1.0);
    vec3 across = cross(stem, face);
    normal = normalize(face - side * fold * across);
    albedo = autumn(0.35 + 0.65 * chance.y);
    detail = vec3(0.5 + 0.5 * on_leaf, 1.0);
    place_vertex(position + (0.06 + 0.03 * chance.z) * (on_leaf.x * (across + side * fold * face) + on_leaf.y * stem));
}
