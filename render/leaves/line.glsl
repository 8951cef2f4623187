#include "render/leaves/scenery.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 tint;

out vec4 ink;

void main() {
    ink = tint;
    gl_Position = to_screen * vec4(position, 1.0);
}
