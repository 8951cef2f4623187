// The light at one voxel of a cloud. The CPU and the CUDA kernel both compile this.
#ifndef RENDER_CLOUDS_VOXEL_LIGHT_H
#define RENDER_CLOUDS_VOXEL_LIGHT_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define VOXEL_FUNCTION static __host__ __device__ inline
#else
#define VOXEL_FUNCTION static inline
#endif

// A cloud lives in a box of its own units, with the base at y = 0. Light has a voxel for each unit,
// and shape has FINENESS along each. render/clouds/volume.glsl has the same numbers.
enum { BOX_WIDTH = 32, BOX_HEIGHT = 20, BOX_BELOW = 1, FINENESS = 2 };
enum { SHAPE_WIDTH = FINENESS * BOX_WIDTH, SHAPE_HEIGHT = FINENESS * BOX_HEIGHT };
enum { LIGHT_VOXELS = BOX_WIDTH * BOX_HEIGHT * BOX_WIDTH };
enum { SHAPE_VOXELS = SHAPE_WIDTH * SHAPE_HEIGHT * SHAPE_WIDTH };
enum { MOST_BALLS = 256 };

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
VOXEL_FUNCTION int trace_balls(const Ball *balls, int ball_count, const float from[3],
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

// From the nearest voxel.
VOXEL_FUNCTION float shape_distance(const uint8_t *shape, float x, float y, float z) {
    const int i = (int)(FINENESS * (x + 0.5F * BOX_WIDTH)), j = (int)(FINENESS * (y + BOX_BELOW));
    const int k = (int)(FINENESS * (z + 0.5F * BOX_WIDTH));
    if ((unsigned)i >= SHAPE_WIDTH || (unsigned)j >= SHAPE_HEIGHT || (unsigned)k >= SHAPE_WIDTH)
        return SHAPE_FARTHEST;
    return SHAPE_DEEPEST + (SHAPE_FARTHEST - SHAPE_DEEPEST) / 255 *
                               (float)shape[(k * SHAPE_HEIGHT + j) * SHAPE_WIDTH + i];
}

// The length of solid cloud along a ray.
VOXEL_FUNCTION float cloud_depth(const LightTask *task, const float from[3], const float way[3]) {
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

VOXEL_FUNCTION uint8_t depth_byte(float depth) {
    return depth < LIGHT_DEEPEST ? (uint8_t)(255 * sqrtf(depth / LIGHT_DEEPEST) + 0.5F) : 255;
}

VOXEL_FUNCTION VoxelLight voxel_light(const LightTask *task, int index) {
    const int i = index % BOX_WIDTH, j = index / BOX_WIDTH % BOX_HEIGHT;
    const int k = index / (BOX_WIDTH * BOX_HEIGHT);
    const float centre[3] = {(float)i + 0.5F - 0.5F * BOX_WIDTH, (float)j + 0.5F - BOX_BELOW,
                             (float)k + 0.5F - 0.5F * BOX_WIDTH};
    const float up[3] = {0, 1, 0};
    VoxelLight light = {0, 0};
    if (shape_distance(task->shape, centre[0], centre[1], centre[2]) > SHAPE_FARTHEST - 0.05F)
        return light;
    light.sun = depth_byte(cloud_depth(task, centre, task->sun));
    light.sky = depth_byte(cloud_depth(task, centre, up));
    return light;
}

#endif
