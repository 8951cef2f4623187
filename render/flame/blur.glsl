// One direction of a Gaussian blur, which reaches two and a half deviations.
uniform sampler2D source;
uniform vec3 deviation; // as a share of the picture's width and height

in vec2 screen;
out vec4 colour;

void main() {
    const int REACH = 5;
    colour = vec4(0.0);
    for (int i = -REACH; i <= REACH; i++)
        colour += 0.2004 * exp(-0.125 * float(i * i)) *
                  textureLod(source, 0.5 + 0.5 * screen + 0.5 * float(i) * deviation.xy, 0.0);
}
