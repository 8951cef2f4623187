#ifndef BASE_CUDA_SUM_JOBS_H
#define BASE_CUDA_SUM_JOBS_H

#include "base/cuda/kernel.h"

// Folds each array from `length` terms to `sum_count` sums. An element is one sum.
typedef struct {
    double *sums;
    const float *roots;  // the terms are the squares of these,
    const double *terms; // or else these
    size_t length, sum_count;
} FoldJob;

GPU_KERNEL fold_kernel;

#endif
