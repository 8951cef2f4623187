// Arithmetic on counts and ranges of indices.
#ifndef BASE_SIZES_H
#define BASE_SIZES_H

#include "base/variant.h"

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The indices from `begin` up to, but without, `end`.
typedef struct {
    size_t begin, end;
} Range;

static inline GPU_TOO size_t range_size(Range range) {
    return range.end - range.begin;
}

// One of `parts` nearly equal, consecutive shares of the indices below `count`.
static inline GPU_TOO Range range_share(size_t count, size_t part, size_t parts) {
    return (Range){count * part / parts, count * (part + 1) / parts};
}

static inline GPU_TOO size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline GPU_TOO size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline GPU_TOO size_t size_clamp(size_t value, size_t low, size_t high) {
    return size_min(size_max(value, low), high);
}

// a * b, or SIZE_MAX on overflow, which no allocation or file length can match.
static inline GPU_TOO size_t size_product(size_t a, size_t b) {
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

static inline GPU_TOO size_t divide_up(size_t count, size_t unit) {
    return (count + unit - 1) / unit;
}

static inline GPU_TOO size_t round_up(size_t count, size_t unit) {
    return divide_up(count, unit) * unit;
}

// The length of the fewest, most equal pieces of at most `limit` that make up `count`.
static inline GPU_TOO size_t even_piece(size_t count, size_t limit) {
    return count <= limit ? count : divide_up(count, divide_up(count, limit));
}

#endif
