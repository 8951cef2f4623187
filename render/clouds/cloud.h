// A cloud at one moment: what the weather hands to the painter.
#ifndef RENDER_CLOUDS_CLOUD_H
#define RENDER_CLOUDS_CLOUD_H

#include "base/random.h"

#include <cglm/struct.h>

enum { MOST_SPHERES = 128 };

// The height at which vapour condenses, in metres. Every cloud's flat base is there.
#define CLOUD_BASE 1200.0F

// The first of the random numbers of `looks` that decide each thing.
enum {
    LOOK_TOWER,
    LOOK_NOISE,
    LOOK_PHASE = LOOK_NOISE + 3,
    LOOK_PROPORTIONS,
    LOOK_BUDS = LOOK_PROPORTIONS + 3
};

typedef struct {
    uint64_t identity; // differs for each cloud that there has ever been; never 0
    RandomKey looks;
    vec3s place;  // the middle of its base, in the world
    float scale;  // metres for each of its own units, in which the rest is
    float vigour; // from 0, as it forms or dissolves, to 1
    size_t count;
    vec3s centres[MOST_SPHERES]; // from their mean
    float radii[MOST_SPHERES];
} Cloud;

#endif
