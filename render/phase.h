#ifndef RENDER_PHASE_H
#define RENDER_PHASE_H

#include <math.h>

// The share of scattered light, in each steradian, that turns by an angle with this cosine. `g` is
// the mean cosine: 0 scatters evenly, and near 1 forwards.
static inline float henyey_greenstein(float cosine, float g) {
    const float spread = 1 + g * g - 2 * g * cosine;
    return (1 - g * g) / (4 * (float)M_PI * spread * sqrtf(spread));
}

#endif
