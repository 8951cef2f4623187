#include "fluid/cloud.h"

CloudShape cloud_default_shape(void) {
    return (CloudShape){
        .sigma = {3.8F, 1.7F, 3.7F}, .reach = {INFINITY, INFINITY, INFINITY}, .radius = 2.9F};
}

float cloud_distance_squared(const CloudShape *shape, const float point[AXES]) {
    float sum = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const float sigmas = (point[axis] - shape->centre[axis]) / shape->sigma[axis];
        sum += sigmas * sigmas;
    }
    return sum;
}

// Draws again until the value is within reach; clamping would pile spheres up at the limit.
static float draw_offset(RandomKey key, float sigma, float reach) {
    for (uint64_t attempt = 0;; attempt++) {
        const float offset = sigma * random_normal(key, attempt);
        if (fabsf(offset) <= reach) return offset;
    }
}

void cloud_generate(const CloudShape *shape, RandomKey key, size_t count, float *position,
                    float *radius) {
    for (size_t sphere = 0; sphere < count; sphere++, position += AXES) {
        for (size_t axis = 0; axis < AXES; axis++) {
            const RandomKey own_key = {random_bits(key, sphere * AXES + axis)};
            position[axis] =
                shape->centre[axis] + draw_offset(own_key, shape->sigma[axis], shape->reach[axis]);
        }
        // Half the size at three standard deviations.
        radius[sphere] = shape->radius / (1 + cloud_distance_squared(shape, position) / 9);
    }
}
