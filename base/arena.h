// An arena owns memory and other resources, and releases them all at once. Objects are made in
// their caller's arena, so they need no destructors. One thread uses an arena at a time.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

#include <stddef.h>

// Starts as `Arena arena = {0}`.
typedef struct {
    struct ArenaEntry *newest;
    bool exhausted; // some allocation has failed, so one check can follow many
} Arena;

// Zeroed memory on a cache line's boundary. NULL if it is short or count * size overflows.
void *arena_alloc(Arena *arena, size_t count, size_t size);
#define ARENA_ARRAY(arena, count, type) ((type *)arena_alloc(arena, count, sizeof(type)))
#define ARENA_NEW(arena, type) ARENA_ARRAY(arena, 1, type)

char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

// Has arena_free call release(resource). If memory is short, calls it now and returns false.
bool arena_adopt(Arena *arena, void *resource, void (*release)(void *));

// Releases everything, newest first. The arena can then be used again.
void arena_free(Arena *arena);

#define FAIL_NO_MEMORY(error) FAIL(error, "out of memory")

static inline bool arena_check(const Arena *arena, Error *error) {
    return !arena->exhausted || FAIL_NO_MEMORY(error);
}

#endif
