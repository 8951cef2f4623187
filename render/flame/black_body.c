#include "render/flame/black_body.h"

static float bell(float x, float centre, float width) {
    return expf(-0.5F * glm_pow2((x - centre) / width));
}

// The CIE 1931 observer, by Wyman, Sloan and Shirley's simple fit.
static vec3s observer(float nanometres) {
    const float l = nanometres;
    return (vec3s){{1.065F * bell(l, 595.8F, 33.33F) + 0.366F * bell(l, 446.8F, 19.44F),
                    1.014F * bell(logf(l), logf(556.3F), 0.075F),
                    1.839F * bell(logf(l), logf(449.8F), 0.051F)}};
}

vec3s black_body_colour(float kelvin) {
    const float second_radiation_constant = 1.4388e7F; // nm K
    vec3s xyz = {0};
    for (int step = 0; step <= 80; step++) {
        const float length = 380 + 5 * (float)step;
        const float planck =
            powf(length / 550, -5) / expm1f(second_radiation_constant / (length * kelvin));
        xyz = glms_vec3_muladds(observer(length), planck, xyz);
    }
    const mat3s to_srgb = {.raw = {{3.2406F, -0.9689F, 0.0557F},
                                   {-1.5372F, 1.8758F, -0.2040F},
                                   {-0.4986F, 0.0415F, 1.0570F}}};
    return glms_mat3_mulv(to_srgb, glms_vec3_divs(xyz, xyz.y));
}
