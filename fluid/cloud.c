#include "fluid/cloud.h"

CloudShape cloud_default_shape(void) {
    return (CloudShape){
        .sigma = {3.8F, 1.7F, 3.7F}, .reach = {INFINITY, INFINITY, INFINITY}, .radius = 2.9F};
}

// The square of a point's distance from the centre, where three standard deviations count as 1.
static float outlying(const CloudShape *shape, const float point[AXES]) {
    float sum = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const float sigmas = (point[axis] - shape->centre[axis]) / shape->sigma[axis];
        sum += sigmas * sigmas;
    }
    return sum / 9;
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
        radius[sphere] = shape->radius / (1 + outlying(shape, position));
    }
}

static float mean_component(const float *vectors, size_t count, size_t axis) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += vectors[i * AXES + axis];
    return (float)(sum / (double)count);
}

// The offset of `point` from its near neighbours, summed. It levels off in a dense crowd, so that
// no number of spheres can make a step overshoot.
static void crowding(const float point[AXES], size_t count, const float *position,
                     float away[AXES]) {
    const float reach = 5, full_crowd = 10;
    float sum[AXES] = {0}, crowd = 0;
    for (size_t other = 0; other < count; other++, position += AXES) {
        const float x = point[X] - position[X], y = point[Y] - position[Y];
        const float z = point[Z] - position[Z];
        const float inside = 1 - (x * x + y * y + z * z) * (1 / (reach * reach));
        const float weight = inside * (inside + fabsf(inside)) / 2; // its square, or 0 outside
        sum[X] += weight * x;
        sum[Y] += weight * y;
        sum[Z] += weight * z;
        crowd += weight;
    }
    for (size_t axis = 0; axis < AXES; axis++)
        away[axis] = sum[axis] / (1 + crowd / full_crowd);
}

// Three drifts add up. All spheres sink as fast as their air rises on average; strays return to the
// centre; and close neighbours part, or else the spheres would gather in one narrow plume.
void cloud_hold_together(float strength, float level, size_t count, const float *position,
                         float *velocity) {
    const float levelling_rate = 0.05F, parting_rate = 0.02F;
    const float return_rate[AXES] = {0.007F, 0.06F, 0.007F};
    CloudShape cloud = cloud_default_shape();
    for (size_t axis = 0; axis < AXES; axis++)
        cloud.centre[axis] = mean_component(position, count, axis);
    const float sinking =
        mean_component(velocity, count, Y) + levelling_rate * (cloud.centre[Y] - level);

    for (size_t i = 0; i < count * AXES; i += AXES) {
        const float out = outlying(&cloud, position + i), straying = out / (1 + out / 2);
        float away[AXES];
        crowding(position + i, count, position, away);
        for (size_t axis = 0; axis < AXES; axis++) {
            const float home = cloud.centre[axis] - position[i + axis];
            velocity[i + axis] +=
                strength * (return_rate[axis] * straying * home + parting_rate * away[axis] -
                            (axis == Y ? sinking : 0));
        }
    }
}
