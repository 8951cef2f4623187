// What the vertex shaders hand to surface.glsl.
#include "render/leaves/scenery.glsl"

out vec3 point, normal, albedo;
out vec3 detail; // a place in the surface's pattern, and the share of the sky that it sees

void place_vertex(vec3 where) {
    point = where;
#ifdef CASTING
    gl_Position = to_shadow * vec4(where, 1.0);
#else
    gl_Position = to_screen * vec4(where, 1.0);
#endif
}

// Six vertices make a rectangle. This one's corner of it, each coordinate 0 or 1.
ivec2 corner() {
    int vertex = gl_VertexID % 6;
    return ivec2(0x16 >> vertex & 1, 0x34 >> vertex & 1);
}
