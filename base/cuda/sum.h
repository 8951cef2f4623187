// Sums of squares on the card, in f64 and in a fixed order, so that a run gives the same bits
// twice.
#ifndef BASE_CUDA_SUM_H
#define BASE_CUDA_SUM_H

#include "base/cuda/gpu.h"

typedef struct {
    size_t arrays, length;
    double *sums; // [arrays], and then room for partial ones
} GpuSum;

GpuSum gpu_sum_create(Gpu *gpu, size_t arrays, size_t length);

// Sets the sums from `values`, which is [arrays, length].
void gpu_sum_squares(Gpu *gpu, const GpuSum *sum, const float *values);

#endif
