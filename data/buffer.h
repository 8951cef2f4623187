// An array that grows, for things whose number is known only once they have all been read.
#ifndef DATA_BUFFER_H
#define DATA_BUFFER_H

#include "base/arena.h"
#include "base/sizes.h"

#include <stdlib.h>

// Both sizes are in bytes.
typedef struct {
    void *data;
    size_t size, capacity;
} Buffer;

// Frees the data early. The buffer is then empty.
static inline void buffer_free(void *resource) {
    Buffer *buffer = resource;
    free(buffer->data);
    *buffer = (Buffer){0};
}

static inline Buffer *buffer_create(Arena *arena) {
    Buffer *buffer = ARENA_NEW(arena, Buffer);
    return buffer && arena_adopt(arena, buffer, buffer_free) ? buffer : NULL;
}

// Adds `size` undefined bytes, and returns them or NULL. The earlier ones may move.
static inline void *buffer_extend(Buffer *buffer, size_t size) {
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        const size_t capacity = 2 * buffer->capacity + size + 64;
        void *data = realloc(buffer->data, capacity);
        if (!data) return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    buffer->size += size;
    return (char *)buffer->data + buffer->size - size;
}

#endif
