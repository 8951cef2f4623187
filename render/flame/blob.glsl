flat in vec4 peak;
out vec4 colour;

void main() {
    vec2 offset = 2.0 * gl_PointCoord - 1.0;
    float inside = max(1.0 - dot(offset, offset), 0.0);
    colour = peak * (3.82 * inside * inside); // whose mean over the square is 1
}
