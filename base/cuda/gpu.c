#include "base/cuda/gpu.h"

#include "base/sizes.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    BLOCK_THREADS = 128,
    BLAS_WORKSPACE_BYTES = 32 << 20, // with its own, cuBLAS allocates nothing inside a graph
    MIB = 1 << 20,
};

struct Gpu {
    Device device;
    cudaStream_t stream;
    cublasHandle_t blas;
    Arena resources;
    bool capturing, failed;
    Error failure;
};

// Destroying a handle of cuBLAS or cuDNN waits for the whole card, and that breaks a capture in any
// thread. So the two take turns.
static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;

void gpu_fail(Gpu *gpu, const char *call, const char *cause) {
    if (!gpu->failed)
        error_set(&gpu->failure, "cuda:%d: %s: %s%s", gpu->device.card, call, cause,
                  gpu->capturing ? " (in a graph; try EDDY_CUDA_WITHOUT=graphs)" : "");
    gpu->failed = true;
}

static bool runtime_ok(Gpu *gpu, const char *call, cudaError_t status) {
    if (status != cudaSuccess) gpu_fail(gpu, call, cudaGetErrorString(status));
    return status == cudaSuccess;
}

static bool blas_ok(Gpu *gpu, const char *call, cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) gpu_fail(gpu, call, cublasGetStatusString(status));
    return status == CUBLAS_STATUS_SUCCESS;
}

#define RUNTIME(gpu, call, ...) runtime_ok(gpu, #call, call(__VA_ARGS__))
#define BLAS(gpu, call, ...) blas_ok(gpu, #call, call(__VA_ARGS__))

bool gpu_enter(Gpu *gpu) {
    return !gpu->failed && (gpu->capturing || RUNTIME(gpu, cudaSetDevice, gpu->device.card));
}

cudaStream_t gpu_stream(const Gpu *gpu) {
    return gpu->stream;
}

void gpu_adopt(Gpu *gpu, void *resource, void (*release)(void *)) {
    if (!arena_adopt(&gpu->resources, resource, release)) gpu_fail(gpu, "host", "out of memory");
}

bool gpu_check(const Gpu *gpu, Error *error) {
    if (gpu->failed) *error = gpu->failure;
    return !gpu->failed;
}

static void wait_for_all(Gpu *gpu) {
    if (gpu_enter(gpu)) RUNTIME(gpu, cudaStreamSynchronize, gpu->stream);
}

bool gpu_finish(Gpu *gpu, Error *error) {
    wait_for_all(gpu);
    return gpu_check(gpu, error);
}

static void release_memory(void *memory) {
    cudaFree(memory);
}

static void release_pinned(void *memory) {
    cudaFreeHost(memory);
}

static void release_blas(void *handle) {
    cublasDestroy(handle);
}

static void release_graph(void *recording) {
    cudaGraphExecDestroy(recording);
}

static void release_mark(void *mark) {
    cudaEventDestroy(mark);
}

static void close_gpu(void *self) {
    Gpu *gpu = self;
    if (!gpu->stream) return;
    cudaSetDevice(gpu->device.card);
    cudaStreamSynchronize(gpu->stream);
    pthread_mutex_lock(&capture_lock);
    arena_free(&gpu->resources);
    pthread_mutex_unlock(&capture_lock);
    cudaStreamDestroy(gpu->stream);
}

size_t gpu_free_bytes(Gpu *gpu) {
    size_t free_bytes = 0, total;
    if (gpu_enter(gpu)) RUNTIME(gpu, cudaMemGetInfo, &free_bytes, &total);
    return free_bytes;
}

static void *reserve(Gpu *gpu, size_t bytes) {
    if (!gpu_enter(gpu)) return NULL;
    void *memory = NULL;
    const cudaError_t status = cudaMalloc(&memory, size_max(bytes, 1));
    if (status == cudaErrorMemoryAllocation) {
        cudaGetLastError(); // or a library would later take it for its own
        char cause[128];
        snprintf(cause, sizeof cause, "%zu MiB more are needed, and %zu are free", bytes / MIB + 1,
                 gpu_free_bytes(gpu) / MIB);
        gpu_fail(gpu, "the card is out of memory", cause);
    }
    if (runtime_ok(gpu, "cudaMalloc", status)) gpu_adopt(gpu, memory, release_memory);
    return gpu->failed ? NULL : memory;
}

void *gpu_alloc(Gpu *gpu, size_t count, size_t size) {
    void *memory = reserve(gpu, size_product(count, size));
    gpu_clear(gpu, memory, count * size);
    return memory;
}

void *gpu_duplicate(Gpu *gpu, const void *from, size_t count, size_t size) {
    void *memory = reserve(gpu, size_product(count, size));
    gpu_transfer(gpu, memory, from, count * size);
    return memory;
}

void *gpu_alloc_pinned(Gpu *gpu, size_t count, size_t size) {
    const size_t bytes = size_max(size_product(count, size), 1);
    void *memory = NULL;
    if (!gpu_enter(gpu) || !RUNTIME(gpu, cudaMallocHost, &memory, bytes)) return NULL;
    gpu_adopt(gpu, memory, release_pinned);
    return gpu->failed ? NULL : memset(memory, 0, bytes);
}

static void open_blas(Gpu *gpu) {
    void *workspace = reserve(gpu, BLAS_WORKSPACE_BYTES);
    if (!workspace || !BLAS(gpu, cublasCreate, &gpu->blas)) return;
    gpu_adopt(gpu, gpu->blas, release_blas);
    // In this order: setting the stream resets the workspace.
    if (!gpu->failed && BLAS(gpu, cublasSetStream, gpu->blas, gpu->stream))
        BLAS(gpu, cublasSetWorkspace, gpu->blas, workspace, BLAS_WORKSPACE_BYTES);
}

Gpu *gpu_open(Arena *arena, const Device *device, Error *error) {
    Gpu *gpu = ARENA_NEW(arena, Gpu);
    if (gpu) arena_adopt(arena, gpu, close_gpu);
    if (!arena_check(arena, error)) return NULL;
    gpu->device = *device;
    if (gpu_enter(gpu) &&
        RUNTIME(gpu, cudaStreamCreateWithFlags, &gpu->stream, cudaStreamNonBlocking))
        open_blas(gpu);
    return gpu_check(gpu, error) ? gpu : NULL;
}

void gpu_copy(Gpu *gpu, void *to, const void *from, size_t bytes) {
    if (bytes && gpu_enter(gpu))
        RUNTIME(gpu, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, gpu->stream);
}

void gpu_transfer(Gpu *gpu, void *to, const void *from, size_t bytes) {
    gpu_copy(gpu, to, from, bytes);
    wait_for_all(gpu);
}

void gpu_clear(Gpu *gpu, void *memory, size_t bytes) {
    if (bytes && gpu_enter(gpu)) RUNTIME(gpu, cudaMemsetAsync, memory, 0, bytes, gpu->stream);
}

void gpu_launch(Gpu *gpu, const GpuKernel *kernel, size_t count, const void *job, size_t job_size) {
    const size_t blocks = divide_up(count, BLOCK_THREADS);
    if (job_size != kernel->job_size) gpu_fail(gpu, "a kernel", "its job has another type");
    if (blocks > INT_MAX) gpu_fail(gpu, "a kernel", "too many elements");
    if (!count || !gpu_enter(gpu)) return;
    const union {
        const void *given;
        void *only_read;
    } argument = {job};
    RUNTIME(gpu, cudaLaunchKernel, kernel->function, (dim3){(unsigned)blocks, 1, 1},
            (dim3){BLOCK_THREADS, 1, 1}, (void *[]){&count, argument.only_read}, 0, gpu->stream);
}

static cublasOperation_t operation_on(GpuMatrix matrix) {
    return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// cuBLAS stores columns, so it sees each matrix transposed, and is asked for c' = b' a'.
void gpu_multiply(Gpu *gpu, const GpuProduct *p) {
    if ((p->rows | p->depth | p->columns | p->batches | p->a.stride | p->b.stride | p->c.stride) >
        INT_MAX)
        gpu_fail(gpu, "a matrix product", "a side is longer than cuBLAS allows");
    if (!p->rows || !p->columns || !gpu_enter(gpu)) return;
    const float one = 1, kept = p->accumulate ? 1 : 0;
    const cudaDataType type = p->math == MATH_BF16 ? CUDA_R_16BF : CUDA_R_32F;
    const cublasComputeType_t compute =
        p->math == MATH_TF32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    const int m = (int)p->columns, n = (int)p->rows, k = (int)p->depth;
    if (p->batches > 1)
        BLAS(gpu, cublasGemmStridedBatchedEx, gpu->blas, operation_on(p->b), operation_on(p->a), m,
             n, k, &one, p->b.data, type, (int)p->b.stride, (long long)p->b.batch_stride, p->a.data,
             type, (int)p->a.stride, (long long)p->a.batch_stride, &kept, p->c.data, CUDA_R_32F,
             (int)p->c.stride, (long long)p->c.batch_stride, (int)p->batches, compute,
             CUBLAS_GEMM_DEFAULT);
    else
        BLAS(gpu, cublasGemmEx, gpu->blas, operation_on(p->b), operation_on(p->a), m, n, k, &one,
             p->b.data, type, (int)p->b.stride, p->a.data, type, (int)p->a.stride, &kept, p->c.data,
             CUDA_R_32F, (int)p->c.stride, compute, CUBLAS_GEMM_DEFAULT);
}

static void record(Gpu *gpu, GpuGraph *graph, void (*work)(void *), void *context) {
    // This mode leaves the program's other threads free to allocate meanwhile.
    if (!RUNTIME(gpu, cudaStreamBeginCapture, gpu->stream, cudaStreamCaptureModeThreadLocal))
        return;
    gpu->capturing = true;
    work(context);
    cudaGraph_t captured = NULL;
    if (RUNTIME(gpu, cudaStreamEndCapture, gpu->stream, &captured) && !gpu->failed &&
        RUNTIME(gpu, cudaGraphInstantiate, &graph->recording, captured, 0))
        gpu_adopt(gpu, graph->recording, release_graph);
    if (captured) cudaGraphDestroy(captured);
    gpu->capturing = false;
}

// The libraries load code and pick algorithms in their first call, which a capture forbids.
void gpu_replay(Gpu *gpu, GpuGraph *graph, void (*work)(void *), void *context) {
    if (!gpu_enter(gpu)) return;
    if (!graph->warm || gpu->device.without_graphs) {
        graph->warm = true;
        work(context);
        return;
    }
    if (!graph->recording) {
        pthread_mutex_lock(&capture_lock);
        record(gpu, graph, work, context);
        pthread_mutex_unlock(&capture_lock);
    }
    if (!gpu->failed) RUNTIME(gpu, cudaGraphLaunch, graph->recording, gpu->stream);
}

GpuMark *gpu_mark_create(Gpu *gpu) {
    cudaEvent_t event = NULL;
    if (gpu_enter(gpu) && RUNTIME(gpu, cudaEventCreateWithFlags, &event, cudaEventDisableTiming))
        gpu_adopt(gpu, event, release_mark);
    return event;
}

void gpu_mark(Gpu *gpu, GpuMark *mark) {
    if (gpu_enter(gpu)) RUNTIME(gpu, cudaEventRecord, mark, gpu->stream);
}

void gpu_await(Gpu *gpu, GpuMark *mark) {
    if (gpu_enter(gpu)) RUNTIME(gpu, cudaEventSynchronize, mark);
}
