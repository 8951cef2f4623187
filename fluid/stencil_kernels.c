#include "base/vec.h"
#include "fluid/stencil.h"

#include <math.h>

// Each kernel copies what it needs of its arguments first: a vec_store may alias anything.
typedef struct {
    ptrdiff_t row, plane; // strides
    ptrdiff_t span, end;  // the floats to visit in each plane, and where the planes stop
} Sweep;

ALWAYS_INLINE Sweep sweep_of(const Grid *grid) {
    return (Sweep){grid->stride[Y], grid->stride[Z], grid->stride[Y] * grid->swept[Y] - 1,
                   grid->stride[Z] * grid->swept[Z]};
}

// Each plane starts early, among its ghosts, so that the stores are aligned.
#define FOR_EACH_VEC(i, sweep)                                                                     \
    for (ptrdiff_t first = 0; first < (sweep).end; first += (sweep).plane)                         \
        for (ptrdiff_t i = first & -VEC_LANES; (i) < first + (sweep).span; (i) += VEC_LANES)

ALWAYS_INLINE vec vec_abs(vec x) {
    return vec_from_bits(vec_to_bits(x) & 0x7fffffffU);
}

ALWAYS_INLINE vec vec_mix(vec a, vec b, vec share) {
    return vec_fma(share, b - a, a);
}

// Lane by lane, `negative` where the sign bit of `test` is set, and `positive` elsewhere.
ALWAYS_INLINE vec vec_by_sign(vec test, vec negative, vec positive) {
#if VEC_LANES == 16
    return _mm512_mask_blend_ps(_mm512_movepi32_mask((__m512i)test), positive, negative);
#elif VEC_LANES == 8
    return _mm256_blendv_ps(positive, negative, test);
#else
    const vec_bits mask = -(vec_to_bits(test) >> 31);
    return vec_from_bits((vec_to_bits(negative) & mask) | (vec_to_bits(positive) & ~mask));
#endif
}

// `count` is at least a vector; the last one overlaps its neighbour.
ALWAYS_INLINE void fill_layers(float *field, GhostRule rule, ptrdiff_t count) {
    const float *source = field + rule.source * count;
    const vec gain = vec_splat(rule.gain), offset = vec_splat(rule.offset);
    const ptrdiff_t last = count - VEC_LANES;
    for (int layer = rule.begin; layer < rule.end; layer++) {
        float *ghost = field + layer * count;
        for (ptrdiff_t i = 0; i < last; i += VEC_LANES)
            vec_store(ghost + i, vec_fma(gain, vec_load(source + i), offset));
        vec_store(ghost + last, vec_fma(gain, vec_load(source + last), offset));
    }
}

ALWAYS_INLINE void fill_row_ends(float *plane, GhostRule rule, Sweep s) {
    for (int layer = rule.begin; layer < rule.end; layer++)
        for (ptrdiff_t row = 0; row < s.span; row += s.row)
            plane[row + layer] = rule.gain * plane[row + rule.source] + rule.offset;
}

// Each axis takes in the ghosts of those before it, which settles the edges and corners.
static void fill_ghosts(const Grid *grid, const Border *border, float *field) {
    const Sweep s = sweep_of(grid);
    for (ptrdiff_t plane = 0; plane < s.end; plane += s.plane)
        for (int end = 0; end < ENDS; end++)
            fill_row_ends(field + plane, border->rules[X][end], s);
    for (ptrdiff_t plane = 0; plane < s.end; plane += s.plane)
        for (int end = 0; end < ENDS; end++)
            fill_layers(field + plane - 1, border->rules[Y][end], s.row);
    for (int end = 0; end < ENDS; end++)
        fill_layers(field - s.row - 1, border->rules[Z][end], s.plane);
}

// How far the air at a quantity's place moves in `time`.
ALWAYS_INLINE void displacement(const Transport *t, Quantity quantity, Sweep s, ptrdiff_t i,
                                float time, vec moved[AXES]) {
    const ptrdiff_t stride[AXES] = {1, s.row, s.plane};
#pragma GCC unroll 3
    for (int axis = 0; axis < AXES; axis++) {
        const float *lower = t->velocity[axis] + i, *upper = lower + stride[axis];
        if (quantity > VELOCITY_Z) {
            moved[axis] = time / 2 * (vec_load(lower) + vec_load(upper));
        } else if ((int)quantity == axis) {
            moved[axis] = time * vec_load(lower);
        } else {
            const ptrdiff_t back = stride[quantity];
            moved[axis] = time / 4 *
                          ((vec_load(lower) + vec_load(upper)) +
                           (vec_load(lower - back) + vec_load(upper - back)));
        }
    }
}

// Interpolation within one cell of a vector's own place needs no gather: each lane picks its eight
// corners from the 27 neighbours by the signs of its offset. corner[0] is the place itself, and
// bit `axis` of a corner's number is a step towards the offset.
ALWAYS_INLINE void edge_towards(const float *at, const vec offset[AXES], vec corner[2]) {
    corner[0] = vec_load(at);
    corner[1] = vec_by_sign(offset[X], vec_load(at - 1), vec_load(at + 1));
}

ALWAYS_INLINE void face_towards(const float *at, Sweep s, const vec offset[AXES], vec corner[4]) {
    vec before[2], after[2];
    edge_towards(at, offset, corner);
    edge_towards(at - s.row, offset, before);
    edge_towards(at + s.row, offset, after);
#pragma GCC unroll 2
    for (int c = 0; c < 2; c++)
        corner[2 + c] = vec_by_sign(offset[Y], before[c], after[c]);
}

ALWAYS_INLINE void cube_towards(const float *at, Sweep s, const vec offset[AXES], vec corner[8]) {
    vec before[4], after[4];
    face_towards(at - s.plane, s, offset, before);
    face_towards(at + s.plane, s, offset, after);
#pragma GCC unroll 4
    for (int c = 0; c < 4; c++)
        corner[4 + c] = vec_by_sign(offset[Z], before[c], after[c]);
    face_towards(at, s, offset, corner);
}

ALWAYS_INLINE vec interpolate(const vec c[8], const vec offset[AXES]) {
    const vec x = vec_abs(offset[X]), y = vec_abs(offset[Y]), z = vec_abs(offset[Z]);
    return vec_mix(vec_mix(vec_mix(c[0], c[1], x), vec_mix(c[2], c[3], x), y),
                   vec_mix(vec_mix(c[4], c[5], x), vec_mix(c[6], c[7], x), y), z);
}

// `quantity` is a constant wherever this and correct_quantity are inlined.
ALWAYS_INLINE void trace_quantity(Sweep s, Transport t, Quantity quantity) {
    FOR_EACH_VEC(i, s) {
        vec offset[AXES], corner[8];
        displacement(&t, quantity, s, i, -t.time, offset);
        cube_towards(t.from + i, s, offset, corner);
        vec_store(t.traced + i, interpolate(corner, offset));
        if (!t.lowest) continue;
        vec lowest = corner[0], highest = corner[0];
#pragma GCC unroll 7
        for (int c = 1; c < 8; c++) {
            lowest = vec_min(lowest, corner[c]);
            highest = vec_max(highest, corner[c]);
        }
        vec_store(t.lowest + i, lowest);
        vec_store(t.highest + i, highest);
    }
}

// Tracing back again should restore `from`; half of what it misses is the first trace's error.
ALWAYS_INLINE void correct_quantity(Sweep s, Transport t, Quantity quantity, float *to) {
    FOR_EACH_VEC(i, s) {
        vec offset[AXES], corner[8];
        displacement(&t, quantity, s, i, t.time, offset);
        cube_towards(t.traced + i, s, offset, corner);
        const vec missed = vec_load(t.from + i) - interpolate(corner, offset);
        const vec corrected = vec_fma(vec_splat(0.5F), missed, corner[0]);
        vec_store(to + i,
                  vec_min(vec_load(t.highest + i), vec_max(vec_load(t.lowest + i), corrected)));
    }
}

static void trace(const Grid *grid, const Transport *t) {
    const Sweep s = sweep_of(grid);
    switch (t->quantity) {
    case VELOCITY_X: trace_quantity(s, *t, VELOCITY_X); break;
    case VELOCITY_Y: trace_quantity(s, *t, VELOCITY_Y); break;
    case VELOCITY_Z: trace_quantity(s, *t, VELOCITY_Z); break;
    default: trace_quantity(s, *t, BUOYANCY); break;
    }
}

static void correct(const Grid *grid, const Transport *t, float *to) {
    const Sweep s = sweep_of(grid);
    switch (t->quantity) {
    case VELOCITY_X: correct_quantity(s, *t, VELOCITY_X, to); break;
    case VELOCITY_Y: correct_quantity(s, *t, VELOCITY_Y, to); break;
    case VELOCITY_Z: correct_quantity(s, *t, VELOCITY_Z, to); break;
    default: correct_quantity(s, *t, BUOYANCY, to); break;
    }
}

static void push(const Grid *grid, const Push *terms, float *velocity) {
    const Sweep s = sweep_of(grid);
    const Push p = *terms;
    FOR_EACH_VEC(i, s) {
        const vec old = vec_load(velocity + i);
        // However long the step, drag can do no more than match the wind.
        const vec share = vec_min(vec_splat(1), p.dt * vec_load(p.drag + i));
        vec force = vec_splat(p.force);
        if (p.buoyancy)
            force += 0.5F * (vec_load(p.buoyancy + i - s.row) + vec_load(p.buoyancy + i));
        vec_store(velocity + i,
                  vec_mix(old, p.wind * vec_load(p.profile + i), share) + p.dt * force);
    }
}

static void cool(const Grid *grid, float kept, float lapse, const float *upward, float *buoyancy) {
    const Sweep s = sweep_of(grid);
    FOR_EACH_VEC(i, s) {
        const vec faces = vec_load(upward + i) + vec_load(upward + i + s.row);
        vec_store(buoyancy + i, kept * vec_load(buoyancy + i) - lapse / 2 * faces);
    }
}

// Written as a change to `given`, so that rounding cannot wear a uniform wind down.
static void relax(const Grid *grid, float spread, const float *given, const float *guess,
                  float *better) {
    const Sweep s = sweep_of(grid);
    const vec share = vec_splat(spread / (1 + 6 * spread));
    FOR_EACH_VEC(i, s) {
        const float *at = guess + i;
        const vec centre = vec_load(given + i);
        const vec around = (vec_load(at - 1) + vec_load(at + 1)) +
                           (vec_load(at - s.row) + vec_load(at + s.row)) +
                           (vec_load(at - s.plane) + vec_load(at + s.plane));
        vec_store(better + i, vec_fma(share, around - 6 * centre, centre));
    }
}

static void divergence(const Grid *grid, const float *const velocity[AXES], Matrix to) {
    const Sweep s = sweep_of(grid);
    const Box box = grid->box;
    const float *u = velocity[X], *v = velocity[Y], *w = velocity[Z];
    for (int z = 0; z < box.cells[Z]; z++)
        for (int x = 0; x < box.cells[X]; x += VEC_LANES) {
            float *out = matrix_at(to, (size_t)z * (size_t)box.cells[Y], (size_t)x);
            ptrdiff_t i = z * s.plane + x;
            for (int y = 0; y < box.cells[Y]; y++, i += s.row, out += PANEL)
                vec_store(out, (vec_load(u + i + 1) - vec_load(u + i)) +
                                   (vec_load(v + i + s.row) - vec_load(v + i)) +
                                   (vec_load(w + i + s.plane) - vec_load(w + i)));
        }
}

static void subtract_gradient(const Grid *grid, const float *pressure,
                              float *const velocity[AXES]) {
    const Sweep s = sweep_of(grid);
    float *u = velocity[X], *v = velocity[Y], *w = velocity[Z];
    FOR_EACH_VEC(i, s) {
        const vec here = vec_load(pressure + i);
        vec_store(u + i, vec_load(u + i) - (here - vec_load(pressure + i - 1)));
        vec_store(v + i, vec_load(v + i) - (here - vec_load(pressure + i - s.row)));
        vec_store(w + i, vec_load(w + i) - (here - vec_load(pressure + i - s.plane)));
    }
}

// Over every stored value, so that the result does not depend on the width of a vector.
static float largest(const Grid *grid, const float *field) {
    const float *stored = field + grid_index(grid, -1, -1, -1);
    const ptrdiff_t last = grid->stride[Z] * grid->stored[Z] - VEC_LANES;
    vec most = vec_abs(vec_load(stored + last)), zero_if_finite = 0 * most;
    for (ptrdiff_t i = 0; i < last; i += VEC_LANES) {
        const vec value = vec_load(stored + i);
        most = vec_max(most, vec_abs(value));
        zero_if_finite += 0 * value;
    }
    float lanes[VEC_LANES], result = 0;
    vec_store(lanes, most);
    for (size_t i = 0; i < VEC_LANES; i++)
        result = fmaxf(result, lanes[i]);
    return result + vec_sum(zero_if_finite);
}

static void add_scaled(float *to, const float *from, float factor, size_t count) {
    for (size_t i = 0; i < count; i += VEC_LANES)
        vec_store(to + i, vec_fma(vec_splat(factor), vec_load(from + i), vec_load(to + i)));
}

static void scale(float *to, const float *factors, size_t count) {
    for (size_t i = 0; i < count; i += VEC_LANES)
        vec_store(to + i, vec_load(to + i) * vec_load(factors + i));
}

const StencilKernels ISA_VARIANT(stencil_kernels) = {
    .fill_ghosts = fill_ghosts,
    .trace = trace,
    .correct = correct,
    .push = push,
    .cool = cool,
    .relax = relax,
    .divergence = divergence,
    .subtract_gradient = subtract_gradient,
    .largest = largest,
    .add_scaled = add_scaled,
    .scale = scale,
};
