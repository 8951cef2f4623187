#include "base/vec.h"
#include "eval/peak.h"

enum { CHAINS = 12 }; // more than the FMAs that any processor has under way

static size_t multiply_add(size_t rounds, float *result) {
    vec sums[CHAINS];
    const vec factor = vec_splat(*result);
    for (size_t i = 0; i < CHAINS; i++)
        sums[i] = factor + (float)i;
    for (size_t round = 0; round < rounds; round++)
#pragma GCC unroll 12
        for (size_t i = 0; i < CHAINS; i++)
            sums[i] = vec_fma(sums[i], factor, factor);
    for (size_t i = 1; i < CHAINS; i++)
        sums[0] += sums[i];
    *result = vec_sum(sums[0]);
    return rounds * CHAINS * VEC_LANES;
}

static float read_all(const float *values, size_t count) {
    enum { STREAMS = 4 };
    vec sums[STREAMS] = {0};
    const size_t length = count / STREAMS;
    for (size_t i = 0; i < length; i += VEC_LANES)
#pragma GCC unroll 4
        for (size_t s = 0; s < STREAMS; s++)
            sums[s] += vec_load(values + s * length + i);
    return vec_sum(sums[0] + sums[1] + sums[2] + sums[3]);
}

const PeakKernels ISA_VARIANT(peak_kernels) = {multiply_add, read_all};
