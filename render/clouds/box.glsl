// The box around a cloud: as the camera sees it or, with SHADOW, as the sun casts it on the ground.
#include "render/shaders/shadows.glsl"

uniform vec3 place, box_low, box_high;
uniform float scale;

void main() {
    // The corners of one strip of 14 vertices.
    vec3 corner = vec3(ivec3(0x287a, 0x02af, 0x31e3) >> gl_VertexID & 1);
    vec3 point = place + scale * mix(box_low, box_high, corner);
#ifdef SHADOW
    gl_Position = vec4(shadow_place(point), 0.0, 1.0);
#else
    gl_Position = view_projection * vec4(point, 1.0);
    gl_Position.z = gl_Position.w - 0.2; // no far plane, whose depth a float cannot tell from here
#endif
}
