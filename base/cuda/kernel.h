// A kernel, as the host's C code sees it. A .cu file makes one with kernel_of, in kernel.cuh.
#ifndef BASE_CUDA_KERNEL_H
#define BASE_CUDA_KERNEL_H

#include <stddef.h>

typedef struct {
    const void *function; // takes (size_t count, Job job)
    size_t job_size;
} GpuKernel;

// For a header that C and CUDA both read.
#ifdef __cplusplus
#define GPU_EXTERN extern "C"
#else
#define GPU_EXTERN extern
#endif
#define GPU_KERNEL GPU_EXTERN const GpuKernel

#endif
