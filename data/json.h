// JSON values that last as long as an arena.
#ifndef DATA_JSON_H
#define DATA_JSON_H

#include "base/arena.h"

#include <errno.h>
#include <jansson.h>

static inline void json_release(void *value) {
    json_decref(value);
}

// Takes the value over. NULL is taken for a failed allocation, and exhausts the arena.
static inline json_t *json_keep(Arena *arena, json_t *value) {
    arena->exhausted |= !value;
    return value && arena_adopt(arena, value, json_release) ? value : NULL;
}

// NULL for a fault, which may be a repeated key, or if the arena is then exhausted.
static inline json_t *json_parse(Arena *arena, const void *text, size_t size, size_t flags,
                                 json_error_t *fault) {
    errno = 0;
    json_t *value = json_loadb(text, size, flags | JSON_REJECT_DUPLICATES, fault);
    arena->exhausted |= !value && errno == ENOMEM;
    return value ? json_keep(arena, value) : NULL;
}

#endif
