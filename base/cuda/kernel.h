// A kernel, as the host's C code sees it. A .cu file makes one with kernel_of, in kernel.cuh.
#ifndef BASE_CUDA_KERNEL_H
#define BASE_CUDA_KERNEL_H

#include <stddef.h>

typedef struct {
    const void *function; // takes (size_t count, Job job)
    size_t job_size;
} GpuKernel;

// Declares a kernel in a header that C and CUDA both read.
#ifdef __cplusplus
#define GPU_KERNEL extern "C" const GpuKernel
#else
#define GPU_KERNEL extern const GpuKernel
#endif

#endif
