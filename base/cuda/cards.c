// What the loader asks first: whether there is a driver, and which cards there are.
#include "base/cuda/gpu.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

enum { FIRST_WITH_TF32_AND_BF16 = 8 }; // compute capability

static bool describe(Device *device, Error *error) {
    cudaError_t status = cudaGetDeviceCount(&device->card_count);
    if (status == cudaErrorInsufficientDriver)
        return FAIL(error, "cuda: there is no NVIDIA driver, or it is too old for CUDA %d",
                    CUDART_VERSION / 1000);
    if (status != cudaSuccess) return FAIL(error, "cuda: %s", cudaGetErrorString(status));
    if (device->card >= device->card_count)
        return FAIL(error, "cuda:%d: there is no such card; this machine has %d", device->card,
                    device->card_count);
    struct cudaDeviceProp card;
    status = cudaGetDeviceProperties(&card, device->card);
    if (status != cudaSuccess)
        return FAIL(error, "cuda:%d: %s", device->card, cudaGetErrorString(status));
    snprintf(device->card_name, sizeof device->card_name, "%s", card.name);
    return device->math == MATH_F32 || card.major >= FIRST_WITH_TF32_AND_BF16 ||
           FAIL(error, "cuda:%d: the %s has neither tf32 nor bf16", device->card, card.name);
}

GPU_TABLE const CardTable eddy_cuda_cards = {DEVICE_INTERFACE, describe};
