// Points and directions in the world.
#ifndef FLUID_VECTOR_H
#define FLUID_VECTOR_H

#include <math.h>

typedef struct {
    float x, y, z;
} Vector;

static inline Vector vector_scale(Vector a, float factor) {
    return (Vector){a.x * factor, a.y * factor, a.z * factor};
}

// a + factor * b
static inline Vector vector_along(Vector a, Vector b, float factor) {
    return (Vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline Vector vector_add(Vector a, Vector b) {
    return vector_along(a, b, 1);
}

static inline Vector vector_subtract(Vector a, Vector b) {
    return vector_along(a, b, -1);
}

static inline float vector_dot(Vector a, Vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline Vector vector_cross(Vector a, Vector b) {
    return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline float vector_length(Vector a) {
    return sqrtf(vector_dot(a, a));
}

static inline Vector vector_unit(Vector a) {
    return vector_scale(a, 1 / vector_length(a));
}

#endif
