// The table "eddy_cuda_light": voxel light on a card.
#ifndef RENDER_CLOUDS_LIGHT_TABLE_H
#define RENDER_CLOUDS_LIGHT_TABLE_H

#include "base/device.h"
#include "render/clouds/voxel_light.h"

// For one thread at a time.
typedef struct CardLight CardLight;

typedef struct {
    CardLight *(*create)(Arena *arena, const Device *device, Error *error);
    bool (*compute)(CardLight *card, const LightTask *task, VoxelLight light[LIGHT_VOXELS],
                    Error *error);
} LightTable;

#endif
