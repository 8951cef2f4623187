// The light at one voxel of a cloud. The CPU and the CUDA kernel both compile this.
//
// A voxel keeps the depth of cloud between it and the sun. Both the direct light and the light that
// is scattered forwards along the way follow from that in closed form, as shading.glsl has it.
#ifndef RENDER_CLOUDS_VOXEL_LIGHT_H
#define RENDER_CLOUDS_VOXEL_LIGHT_H

#include "base/sizes.h"

#include <math.h>

// A cloud lives in a box of its own units, with the base at y = 0. Light has a voxel for each unit,
// and shape has FINENESS along each. render/clouds/volume.glsl has the same numbers.
enum {
    BOX_REACH = 16,
    BOX_WIDTH = 2 * BOX_REACH,
    BOX_HEIGHT = 20,
    BOX_BELOW = 1,
    FINENESS = 2,
    SHAPE_WIDTH = FINENESS * BOX_WIDTH,
    SHAPE_HEIGHT = FINENESS * BOX_HEIGHT,
    LIGHT_VOXELS = BOX_WIDTH * BOX_HEIGHT * BOX_WIDTH,
    SHAPE_VOXELS = SHAPE_WIDTH * SHAPE_HEIGHT * SHAPE_WIDTH,
    MOST_BALLS = 256
};

// A shape's byte is the signed distance from the surface, from SHAPE_DEEPEST to SHAPE_FARTHEST.
#define SHAPE_DEEPEST (-1.5F)
#define SHAPE_FARTHEST 2.5F

// A light's byte is the root of the depth of cloud that shades the voxel, as a share of this.
#define LIGHT_DEEPEST 24.0F

typedef struct {
    float x, y, z, radius;
} Ball;

typedef struct {
    float entry, exit;
} Interval;

typedef struct {
    float sun[3]; // towards it
    int ball_count;
    Ball balls[MOST_BALLS];      // the whole cloud is inside these
    uint8_t shape[SHAPE_VOXELS]; // [z, y, x]
} LightTask;

typedef struct {
    uint8_t sun, sky;
} VoxelLight;

// No-duplicate tracing: the stretches of a ray that are inside any ball, in order and merged, so
// that none is marched twice. `way` is a unit vector. Gives their number.
static inline GPU_TOO int trace_balls(const Ball *balls, int ball_count, const float from[3],
                                      const float way[3], Interval intervals[MOST_BALLS]) {
    int count = 0;
    for (const Ball *ball = balls; ball < balls + ball_count; ball++) {
        const float x = ball->x - from[0], y = ball->y - from[1], z = ball->z - from[2];
        const float middle = x * way[0] + y * way[1] + z * way[2];
        const float square =
            ball->radius * ball->radius + middle * middle - (x * x + y * y + z * z);
        if (square <= 0) continue;
        const float half = sqrtf(square);
        const Interval hit = {middle > half ? middle - half : 0, middle + half};
        if (hit.exit <= 0) continue;
        int place = count++;
        for (; place > 0 && intervals[place - 1].entry > hit.entry; place--)
            intervals[place] = intervals[place - 1];
        intervals[place] = hit;
    }
    int merged = 0;
    for (int i = 0; i < count; i++) {
        if (!merged || intervals[i].entry > intervals[merged - 1].exit)
            intervals[merged++] = intervals[i];
        else if (intervals[i].exit > intervals[merged - 1].exit)
            intervals[merged - 1].exit = intervals[i].exit;
    }
    return merged;
}

// Where the shape's voxels lie along x or z, and along y.
static inline float shape_across(int voxel) {
    return ((float)voxel + 0.5F) / (float)FINENESS - (float)BOX_REACH;
}

static inline float shape_height(int voxel) {
    return ((float)voxel + 0.5F) / (float)FINENESS - (float)BOX_BELOW;
}

// For a distance of at most SHAPE_FARTHEST.
static inline uint8_t shape_byte(float distance) {
    const int level =
        (int)((distance - SHAPE_DEEPEST) * (255 / (SHAPE_FARTHEST - SHAPE_DEEPEST)) + 0.5F);
    return (uint8_t)(level > 0 ? level : 0);
}

// From the nearest voxel.
static inline GPU_TOO float shape_distance(const uint8_t *shape, float x, float y, float z) {
    const float fineness = FINENESS, reach = BOX_REACH, below = BOX_BELOW;
    const int i = (int)(fineness * (x + reach)), j = (int)(fineness * (y + below));
    const int k = (int)(fineness * (z + reach));
    if ((unsigned)i >= SHAPE_WIDTH || (unsigned)j >= SHAPE_HEIGHT || (unsigned)k >= SHAPE_WIDTH)
        return SHAPE_FARTHEST;
    return SHAPE_DEEPEST + (SHAPE_FARTHEST - SHAPE_DEEPEST) / 255 *
                               (float)shape[(k * SHAPE_HEIGHT + j) * SHAPE_WIDTH + i];
}

// The length of solid cloud along a ray.
static inline GPU_TOO float cloud_depth(const LightTask *task, const float from[3],
                                        const float way[3]) {
    const float longest_step = 0.7F;
    Interval intervals[MOST_BALLS];
    const int count = trace_balls(task->balls, task->ball_count, from, way, intervals);
    float depth = 0;
    for (int i = 0; i < count; i++) {
        const float length = intervals[i].exit - intervals[i].entry;
        const int steps = 1 + (int)(length / longest_step);
        const float step = length / (float)steps;
        for (int j = 0; j < steps; j++) {
            const float t = intervals[i].entry + ((float)j + 0.5F) * step, y = from[1] + t * way[1];
            const float inside =
                0.5F - shape_distance(task->shape, from[0] + t * way[0], y, from[2] + t * way[2]);
            if (inside > 0 && y > -0.6F) depth += step * (inside < 1 ? inside : 1);
        }
    }
    return depth;
}

static inline GPU_TOO uint8_t depth_byte(float depth) {
    return depth < LIGHT_DEEPEST ? (uint8_t)lrintf(255 * sqrtf(depth / LIGHT_DEEPEST)) : 255;
}

static inline GPU_TOO VoxelLight voxel_light(const LightTask *task, int index) {
    const int i = index % BOX_WIDTH, j = index / BOX_WIDTH % BOX_HEIGHT;
    const int k = index / (BOX_WIDTH * BOX_HEIGHT);
    const float centre[3] = {(float)(i - BOX_REACH) + 0.5F, (float)(j - BOX_BELOW) + 0.5F,
                             (float)(k - BOX_REACH) + 0.5F};
    const float up[3] = {0, 1, 0};
    VoxelLight light = {0, 0};
    if (shape_distance(task->shape, centre[0], centre[1], centre[2]) > SHAPE_FARTHEST - 0.05F)
        return light;
    light.sun = depth_byte(cloud_depth(task, centre, task->sun));
    light.sky = depth_byte(cloud_depth(task, centre, up));
    return light;
}

static inline void light_voxels(const LightTask *task, VoxelLight light[LIGHT_VOXELS]) {
    for (int i = 0; i < LIGHT_VOXELS; i++)
        light[i] = voxel_light(task, i);
}

#endif
