#ifndef RENDER_CUDA_LIGHT_JOBS_H
#define RENDER_CUDA_LIGHT_JOBS_H

#include "base/cuda/kernel.h"
#include "render/clouds/voxel_light.h"

// An element is one voxel.
typedef struct {
    VoxelLight *light;
    const LightTask *task;
} LightJob;

GPU_KERNEL light_kernel;

#endif
