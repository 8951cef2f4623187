#include "fluid/d3q19.h"

enum { LINKS_AHEAD = 32 };

// The arguments are copies, since a vec_store may alias anything.
ALWAYS_INLINE void sweep(Collision collision, CollisionKind kind, Slots slots, float *data,
                         Range cells) {
    for (float *line = data + cells.begin; line < data + cells.end; line += WIDEST_VEC) {
        UNROLLED
        for (int direction = 0; direction < DIRECTIONS; direction++)
            __builtin_prefetch(line + slots.of[direction] + LOOK_AHEAD, 1);
        for (size_t i = 0; i < WIDEST_VEC; i += VEC_LANES)
            collide_cells(&collision, kind, &slots, line + i);
    }
}

static void collide(const Collision *c, const Slots *slots, float *data, Range cells) {
    if (c->kind == COLLISION_BGK)
        sweep(*c, COLLISION_BGK, *slots, data, cells);
    else if (c->kind == COLLISION_CUMULANT)
        sweep(*c, COLLISION_CUMULANT, *slots, data, cells);
    else
        sweep(*c, COLLISION_SMAGORINSKY, *slots, data, cells);
}

// On the sides across x, every link touches cache lines of its own.
static void apply_links(const Link *links, size_t count, const Slots *slots, float drive,
                        float *data) {
    for (size_t i = 0; i < count; i++) {
        const Link *later = &links[size_min(i + LINKS_AHEAD, count - 1)];
        for (int end = 0; end < 3; end++)
            __builtin_prefetch(link_end(later, end, slots, data));
        apply_link(&links[i], slots, drive, data);
    }
}

const LatticeKernels ISA_VARIANT(lattice_kernels) = {collide, apply_links};
