// White text on a dark, translucent panel.
uniform sampler2D text;

in vec2 screen;
out vec4 colour;

void main() {
    float ink = texture(text, vec2(0.5, -0.5) * screen + 0.5).r;
    colour = vec4(vec3(ink), mix(0.45, 1.0, ink));
}
