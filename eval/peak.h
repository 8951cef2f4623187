// What one core of this machine can do at best, to set timings against.
#ifndef EVAL_PEAK_H
#define EVAL_PEAK_H

#include "base/isa.h"

#include <stddef.h>

typedef struct {
    size_t (*multiply_add)(size_t rounds, float *result); // returns how many it did
    float (*read_all)(const float *values, size_t count); // a multiple of 64
} PeakKernels;

extern const PeakKernels ISA_VARIANTS(peak_kernels);

// f32 operations a second; a multiply-add counts as two.
double peak_flops(Isa isa);

// Bytes a second, read from an array far larger than the caches. NaN if memory is short.
double peak_bandwidth(Isa isa);

#endif
