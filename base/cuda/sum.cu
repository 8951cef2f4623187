#include "base/cuda/kernel.cuh"

#include "base/cuda/sum_jobs.h"

// Neighbouring elements read neighbouring terms, which the card fetches together.
static __device__ void fold(const FoldJob *job, size_t index) {
    const size_t first = index / job->sum_count * job->length;
    double sum = 0;
#pragma unroll 8
    for (size_t i = first + index % job->sum_count; i < first + job->length; i += job->sum_count)
        sum += job->roots ? (double)job->roots[i] * job->roots[i] : job->terms[i];
    job->sums[index] = sum;
}

GPU_KERNEL fold_kernel = kernel_of<FoldJob, fold>();
