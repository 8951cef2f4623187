#include "base/cuda/sum.h"

#include "base/cuda/sum_jobs.h"
#include "base/sizes.h"

enum { TERMS_A_SUM = 48 };

GpuSum gpu_sum_create(Gpu *gpu, size_t arrays, size_t length) {
    const size_t all_levels = 2 * divide_up(length, TERMS_A_SUM); // at most
    return (GpuSum){arrays, length, GPU_ARRAY(gpu, arrays * all_levels, double)};
}

void gpu_sum_squares(Gpu *gpu, const GpuSum *sum, const float *values) {
    FoldJob job = {.roots = values, .length = sum->length};
    double *room = sum->sums + sum->arrays;
    do {
        job.sum_count = divide_up(job.length, TERMS_A_SUM);
        job.sums = job.sum_count > 1 ? room : sum->sums;
        GPU_LAUNCH(gpu, fold_kernel, sum->arrays * job.sum_count, job);
        room += sum->arrays * job.sum_count;
        job = (FoldJob){.terms = job.sums, .length = job.sum_count};
    } while (job.length > 1);
}
