// The land and the sky, with their distance in km as alpha.
#include "render/shaders/ground.glsl"
#include "render/shaders/sky.glsl"

uniform sampler2D near_ground, land, fields, shadows;

in vec2 screen;
out vec4 colour;

vec3 ground_colour(vec3 point, float footprint) {
    const float fields_tile = 3300.0;
    const mat2 askew = mat2(0.8, 0.6, -0.6, 0.8);
    vec4 region = textureLod(land, point.xz / TILE, log2(footprint * 512.0 / TILE));
    vec4 field = textureLod(fields, askew * point.xz / fields_tile, log2(footprint * 512.0 / fields_tile));
    float wooded = smoothstep(0.98, 1.02, region.b + 0.25 + 0.5 * field.a);
    vec3 albedo = mix(field.rgb * field.rgb * mix(vec3(0.75, 0.85, 0.8), vec3(1.1, 0.95, 0.9), region.a),
                      vec3(0.022, 0.042, 0.018) * (0.3 + 1.4 * field.a), wooded);
    vec3 normal = normalize(vec3(0.5 - region.r, 1.0, 0.5 - region.g));
    return albedo * (skylight + sunlight * max(dot(normal, sun), 0.0));
}

vec3 sun_disc(vec3 ray) {
    float angle = length(ray - sun);
    return sunlight * (20.0 * smoothstep(0.009, 0.006, angle) + 2e-4 / (angle * angle + 4e-4));
}

void main() {
    vec3 ray = ray_through(screen), sky = sky_colour(ray);
    float t = march_ground(ray, texelFetch(near_ground, ivec2(gl_FragCoord.xy) / 4, 0).r, 0.0);
    if (t >= HORIZON) {
        colour = vec4(sky + sun_disc(ray) * step(0.0, ray.y), 1000.0);
        return;
    }
    vec3 point = eye + t * ray;
    float footprint = t * pixel_angle * inversesqrt(abs(ray.y) + 0.02);
    colour = vec4(mix(ground_colour(point, footprint), sky, haze(ray, t)), t / 1000.0);
}
