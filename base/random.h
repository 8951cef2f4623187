// Counter-based random numbers. A value depends only on (seed, purpose, run, step, index), so work
// can be repeated, shared between threads or resumed with no generator state to keep.
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include "base/variant.h"

#include <math.h>
#include <stddef.h>
#include <stdint.h>

// Append only: the numbers decide what a seed gives.
typedef enum {
    RANDOM_WEIGHTS,
    RANDOM_DROPOUT,
    RANDOM_ORDER,
    RANDOM_PHASE,
    RANDOM_CLOUD,
    RANDOM_WIND,
    RANDOM_SAMPLE,
    RANDOM_FLAME,
    RANDOM_LANDSCAPE,
    RANDOM_LEAVES,
    RANDOM_WEATHER,
} RandomPurpose;

typedef struct {
    uint64_t bits;
} RandomKey;

// Folds a word into a hash, with SplitMix64's mixing function.
static inline GPU_TOO uint64_t hash_word(uint64_t hash, uint64_t word) {
    uint64_t z = hash + (word + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

static inline GPU_TOO RandomKey random_key(uint64_t seed, RandomPurpose purpose, uint64_t run,
                                           uint64_t step) {
    return (RandomKey){hash_word(hash_word(hash_word(hash_word(0, seed), purpose), run), step)};
}

static inline GPU_TOO uint64_t random_bits(RandomKey key, uint64_t index) {
    return hash_word(key.bits, index);
}

// Cheaper and weaker (MurmurHash3's mixing function), for loops that must vectorise.
static inline GPU_TOO uint32_t random_bits32(RandomKey key, uint32_t index) {
    uint32_t z = index * 0x9e3779b9U + (uint32_t)key.bits;
    z = (z ^ (z >> 16)) * 0x85ebca6bU + (uint32_t)(key.bits >> 32);
    z = (z ^ (z >> 13)) * 0xc2b2ae35U;
    return z ^ (z >> 16);
}

static inline GPU_TOO size_t random_below(RandomKey key, uint64_t index, size_t limit) {
    return (size_t)(random_bits(key, index) % limit);
}

// Fills `order` with the numbers below `count`, shuffled.
static inline GPU_TOO void random_permutation(RandomKey key, size_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(key, i, i + 1);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

// In [0, 1).
static inline GPU_TOO float random_uniform(RandomKey key, uint64_t index) {
    return (float)(random_bits(key, index) >> 40) * 0x1p-24F;
}

// Mean 0 and variance 1, by Box and Muller's transform.
static inline GPU_TOO float random_normal(RandomKey key, uint64_t index) {
    const uint64_t bits = random_bits(key, index);
    const float above_zero = (float)((bits >> 40) + 1) * 0x1p-24F;
    const float angle = (float)(bits & 0xffffff) * 0x1p-24F * 6.28318531F;
    return sqrtf(-2 * logf(above_zero)) * cosf(angle);
}

#endif
