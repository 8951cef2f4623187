// Gives a cloud's guide spheres the form of a cumulus: a mound of budding puffs on a flat base.
#ifndef RENDER_CLOUDS_SHAPE_H
#define RENDER_CLOUDS_SHAPE_H

#include "render/clouds/cloud.h"
#include "render/clouds/voxel_light.h"

// Noise moves the surface outwards by no more than this; render/clouds/volume.glsl keeps to it.
#define SHAPE_MARGIN 0.7F

typedef struct {
    vec3s low, high;
} Extent;

// Fills the task's balls and shape, and gives the box around the cloud. `work` is SHAPE_VOXELS.
Extent shape_cloud(const Cloud *cloud, LightTask *task, float *work);

#endif
