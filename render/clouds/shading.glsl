// The light that a point of a cloud sends towards the eye.
#include "render/clouds/volume.glsl"
#include "render/shaders/sky.glsl"

const float STEP = 0.1; // of the published march

// Relative to even scattering.
float henyey_greenstein(float cosine, float g) {
    float spread = 1.0 + g * g - 2.0 * g * cosine;
    return (1.0 - g * g) * inversesqrt(spread) / spread;
}

// For light scattered once, twice and three times, each less directed than the one before.
vec3 phases(vec3 ray) {
    float cosine = dot(ray, sun);
    vec3 phase;
    for (int i = 0; i < 3; i++) {
        float memory = exp2(-float(i));
        phase[i] = mix(henyey_greenstein(cosine, -0.2 * memory), henyey_greenstein(cosine, 0.72 * memory), 0.7);
    }
    return phase;
}

// The depths of cloud towards the sun and the zenith.
vec2 voxel_depths(vec3 point) {
    vec4 moments = textureLod(light, (point - BOX_CORNER) / BOX_SIZE, 0.0);
    vec2 roots = mix(moments.xy, moments.zw, blend);
    return LIGHT_DEEPEST * roots * roots;
}

vec3 shade(vec3 point, vec3 phase, float distance) {
    // Voxels are too coarse for the billows' own shadows, so the first stretch is sampled here.
    vec3 near = point + 0.15 * sun, far = point + 0.6 * sun;
    float soft = softness(point, distance);
    // Light comes from deep within the ragged parts, and so shows little of their detail.
    float crisp = 1.0 - raggedness(point);
    float large = mix(0.45, 1.0, crisp) * large_billows(near), small = mix(0.15, 1.0, crisp) * small_billows(near);
    float at_near = surface_distance(near, puff_distance(near), large, small);
    float at_far = surface_distance(far, puff_distance(far), mix(0.45, 1.0, crisp) * large_billows(far), 0.0);
    float depth = mix(0.25, 0.4 * smoothstep(0.05, -soft - 0.2, at_near), 0.3 + 0.7 * crisp) + 0.7 * smoothstep(0.2, -2.0 * soft - 0.2, at_far) + voxel_depths(point + sun).x;
    float tau = extinction * depth;

    float direct = dot(phase * vec3(0.24, 0.16, 0.12), exp(-tau * vec3(0.7, 0.28, 0.11)));
    float open = clamp(0.88 + 0.75 * large + 0.7 * small, 0.35, 1.25);
    float overhead = extinction * voxel_depths(point).y;
    // Light that has wandered through the cloud leaks out near the base.
    float kept = mix(1.0 / (1.0 + 0.09 * overhead), 1.0, smoothstep(-0.2, 2.2, point.y));
    float diffuse = 0.55 * kept / (1.0 + 0.11 * tau);
    vec3 ground = vec3(0.05, 0.055, 0.05) * (skylight + sunlight * sun.y);
    vec3 ambient = skylight * (0.25 + 0.25 * kept + 0.4 / (1.0 + 0.15 * overhead)) + 0.3 * ground;
    return sunlight * (direct + diffuse) * mix(open, 1.0, 0.55) + ambient * open;
}

// What a pixel's ray has gathered, as the blending wants it, behind the air on the way.
vec4 through_haze(vec3 gathered, float opacity, vec3 ray, float distance) {
    return vec4(mix(gathered, sky_colour(ray) * opacity, haze(ray, distance * scale)), opacity);
}

vec3 pixel_ray() {
    return ray_through(2.0 * gl_FragCoord.xy / target_size - 1.0);
}
