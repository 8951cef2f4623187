#include "base/cuda/gpu.h"
#include "render/clouds/light_table.h"
#include "render/cuda/light_jobs.h"

struct CardLight {
    Gpu *gpu;
    LightTask *task;
    VoxelLight *light;
};

static CardLight *create(Arena *arena, const Device *device, Error *error) {
    CardLight *card = ARENA_NEW(arena, CardLight);
    Gpu *gpu = arena_check(arena, error) ? gpu_open(arena, device, error) : NULL;
    if (!gpu) return NULL;
    *card =
        (CardLight){gpu, GPU_ARRAY(gpu, 1, LightTask), GPU_ARRAY(gpu, LIGHT_VOXELS, VoxelLight)};
    return gpu_check(gpu, error) ? card : NULL;
}

static bool compute(CardLight *card, const LightTask *task, VoxelLight light[LIGHT_VOXELS],
                    Error *error) {
    gpu_transfer(card->gpu, card->task, task, sizeof *task);
    GPU_LAUNCH(card->gpu, light_kernel, LIGHT_VOXELS, (LightJob){card->light, card->task});
    gpu_transfer(card->gpu, light, card->light, LIGHT_VOXELS * sizeof *light);
    return gpu_check(card->gpu, error);
}

GPU_TABLE const LightTable eddy_cuda_light = {create, compute};
