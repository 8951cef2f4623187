// Four numbers in [0, 1) for a cell, by the hash that Jarzynski and Olano call pcg4d.
vec4 chances(ivec3 cell) {
    uvec4 v = uvec4(cell, 1) * 1664525u + 1013904223u;
    for (int round = 0; round < 2; round++) {
        v.x += v.y * v.w;
        v.y += v.z * v.x;
        v.z += v.x * v.y;
        v.w += v.y * v.z;
        v ^= v >> 16u;
    }
    return vec4(v >> 8u) / 16777216.0;
}

// Smooth, from 0 to 1, with features one unit wide.
float value_noise(vec2 place) {
    vec2 cell = floor(place), share = smoothstep(0.0, 1.0, place - cell);
    ivec2 corner = ivec2(cell);
    uvec4 v = uvec4(corner.x + ivec4(0, 1, 0, 1)) * 0x9e3779b9u ^ uvec4(corner.y + ivec4(0, 0, 1, 1)) * 0x85ebca6bu;
    vec4 corners = vec4((v ^ v >> 15u) * 0xc2b2ae35u >> 8u) / 16777216.0;
    return mix(mix(corners.x, corners.y, share.x), mix(corners.z, corners.w, share.x), share.y);
}

float rough_noise(vec2 place) {
    const mat2 finer = 2.3 * mat2(0.8, 0.6, -0.6, 0.8);
    return 0.5 * value_noise(place) + 0.3 * value_noise(finer * place) + 0.2 * value_noise(finer * finer * place);
}
