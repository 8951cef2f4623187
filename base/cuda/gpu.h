// One queue of work on one card: memory, copies, kernels, matrix products and graphs.
//
// Calls queue their work in order, and return nothing. After a failure all of them do nothing, and
// gpu_check and gpu_finish tell its cause. One thread uses a Gpu at a time.
#ifndef BASE_CUDA_GPU_H
#define BASE_CUDA_GPU_H

#include "base/cuda/kernel.h"
#include "base/device.h"

// Marks a table that device_table can find. Its name starts with eddy_cuda_.
#define GPU_TABLE __attribute__((visibility("default")))

typedef struct Gpu Gpu;

// All that it comes to own is released with the arena.
Gpu *gpu_open(Arena *arena, const Device *device, Error *error);

bool gpu_check(const Gpu *gpu, Error *error); // without waiting
bool gpu_finish(Gpu *gpu, Error *error);      // after waiting for all work

// Zeroed memory on the card, which only kernels may touch. NULL after a failure.
void *gpu_alloc(Gpu *gpu, size_t count, size_t size);
#define GPU_ARRAY(gpu, count, type) ((type *)gpu_alloc(gpu, count, sizeof(type)))

// Zeroed memory on the host, which gpu_copy can reach.
void *gpu_alloc_pinned(Gpu *gpu, size_t count, size_t size);
#define GPU_PINNED(gpu, count, type) ((type *)gpu_alloc_pinned(gpu, count, sizeof(type)))

size_t gpu_free_bytes(Gpu *gpu);

// Between any of those. The host must leave pinned memory alone until the copy has run.
void gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes);
void gpu_clear(Gpu *gpu, void *memory, size_t bytes);

// Between the card and any memory of the host, in either direction. It waits for all work.
void gpu_transfer(Gpu *gpu, void *to, const void *from, size_t bytes);

// Memory on the card that starts as a copy of the host's.
void *gpu_duplicate(Gpu *gpu, const void *from, size_t count, size_t size);

// Runs a kernel on the elements below `count`. The job is a value, such as a compound literal.
#define GPU_LAUNCH(gpu, kernel, count, ...)                                                        \
    gpu_launch(gpu, &(kernel), count, &(__VA_ARGS__), sizeof(__VA_ARGS__))
void gpu_launch(Gpu *gpu, const GpuKernel *kernel, size_t count, const void *job, size_t job_size);

// Stored row after row. Strides count elements.
typedef struct {
    void *data;
    size_t stride;
    bool transposed;     // for `a` and `b`: the product reads the transpose of what is stored
    size_t batch_stride; // 0 if all products of a batch share it
} GpuMatrix;

// c = a b, or c += a b, where c is [rows, columns] and b is [depth, columns].
typedef struct {
    GpuMatrix c, a, b;
    size_t rows, depth, columns;
    bool accumulate;
    DeviceMath math; // with MATH_BF16, `a` and `b` hold bf16; everything else is float
    size_t batches;  // 0 means 1
} GpuProduct;

void gpu_multiply(Gpu *gpu, const GpuProduct *product);

// Starts as {0}.
typedef struct {
    bool warm;
    struct CUgraphExec_st *recording;
} GpuGraph;

// Queues what `work` queues: directly the first time, and from then on as one CUDA graph, without
// calling it again. So `work` must queue the same each time, and may neither wait nor allocate.
// What changes from step to step belongs in the card's memory, or in pinned memory that it copies.
void gpu_replay(Gpu *gpu, GpuGraph *graph, void (*work)(void *context), void *context);

// A place in the queue. Waiting for one that was never set returns at once.
typedef struct CUevent_st GpuMark;
GpuMark *gpu_mark_create(Gpu *gpu);
void gpu_mark(Gpu *gpu, GpuMark *mark);
void gpu_await(Gpu *gpu, GpuMark *mark);

// For code that calls one of NVIDIA's libraries itself. It does so only if gpu_enter agrees, which
// makes the card the thread's current one. Only the first failure is kept.
bool gpu_enter(Gpu *gpu);
struct CUstream_st *gpu_stream(const Gpu *gpu);
void gpu_fail(Gpu *gpu, const char *call, const char *cause);
void gpu_adopt(Gpu *gpu, void *resource, void (*release)(void *));

#endif
