// The Gaussian cloud generator: spheres scattered about a centre, smaller towards the edge.
#ifndef FLUID_CLOUD_H
#define FLUID_CLOUD_H

#include "base/random.h"
#include "fluid/grid.h"

typedef struct {
    float centre[AXES];
    float sigma[AXES]; // the standard deviation of the spheres' centres
    float reach[AXES]; // they lie no further from the centre than this, which is above zero
    float radius;      // of a sphere at the very centre
} CloudShape;

// The published cumulus, about the origin and with no limit to its reach.
CloudShape cloud_default_shape(void);

// The square of a point's distance from the centre, in standard deviations.
float cloud_distance_squared(const CloudShape *shape, const float point[AXES]);

// Fills position [count, 3] and radius [count]. A larger count adds spheres to the same cloud.
void cloud_generate(const CloudShape *shape, RandomKey key, size_t count, float *position,
                    float *radius);

#endif
