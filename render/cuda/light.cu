#include "base/cuda/kernel.cuh"

#include "render/cuda/light_jobs.h"

static __device__ void light_voxel(const LightJob *job, size_t index) {
    job->light[index] = voxel_light(job->task, (int)index);
}

GPU_KERNEL light_kernel = kernel_of<LightJob, light_voxel>();
