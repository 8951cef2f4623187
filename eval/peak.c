#include "eval/peak.h"

#include "base/arena.h"
#include "base/clock.h"

#include <math.h>

enum { FMA_TRIES = 30, FMA_ROUNDS = 200000, MEMORY_TRIES = 3, MEMORY_FLOATS = 64 << 20 };

double peak_flops(Isa isa) {
    double best = 0;
    for (int i = 0; i < FMA_TRIES; i++) {
        float result = 0.5F;
        const double started = clock_seconds();
        const size_t count =
            ISA_PICK(PeakKernels, peak_kernels, isa)->multiply_add(FMA_ROUNDS, &result);
        best = fmax(best, 2 * (double)count / (clock_seconds() - started));
    }
    return best;
}

double peak_bandwidth(Isa isa) {
    Arena arena = {0};
    const float *values = ARENA_ARRAY(&arena, MEMORY_FLOATS, float);
    double best = NAN;
    for (int i = 0; values && i < MEMORY_TRIES; i++) {
        const double started = clock_seconds();
        ISA_PICK(PeakKernels, peak_kernels, isa)->read_all(values, MEMORY_FLOATS);
        best = fmax(best, MEMORY_FLOATS * sizeof(float) / (clock_seconds() - started));
    }
    arena_free(&arena);
    return best;
}
