uniform sampler2D hearth, glow, halo, smoke;

in vec2 screen;
out vec4 colour;

void main() {
    vec2 place = 0.5 + 0.5 * screen;
    vec4 haze = texture(smoke, place), gas = texture(glow, place);
    vec3 behind = mix(haze.rgb / max(haze.a, 1e-6), texture(hearth, place).rgb, exp(-haze.a));
    // A real flame ends sharply, where the particles only thin out. Their density is in alpha.
    vec3 flame = gas.rgb * smoothstep(0.0, 0.7, gas.a);
    // Bright light spills into a film's other layers, and so turns white.
    flame += vec3(0.0, 0.03, 0.02) * pow(max(flame.r - 1.5, 0.0), 1.5);
    colour = vec4(behind * exp(-0.7 * gas.a) + flame + 0.05 * texture(halo, place).rgb, 1.0);
}
