// What libFuzzer calls. With FAIL_ALLOCATIONS=N, each input is also read up to N times more, with
// its allocations failing in turn; that must give an error, and no leak.
#include "tests/fuzz/harness.h"

#include <jansson.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t allocations, failing = SIZE_MAX;
static bool failed_in_jansson; // which can do without some of what it asks for

static bool may_allocate(void) {
    return allocations++ != failing;
}

// The linker sends our own calls here.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_realloc(void *old, size_t size), *__wrap_realloc(void *old, size_t size);
void *__real_aligned_alloc(size_t unit, size_t size),
    *__wrap_aligned_alloc(size_t unit, size_t size);
json_t *__real_json_loadb(const char *text, size_t size, size_t flags, json_error_t *fault);
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *fault);
void *__real_arena_alloc(Arena *arena, size_t count, size_t size);
void *__wrap_arena_alloc(Arena *arena, size_t count, size_t size);

void *__wrap_malloc(size_t size) {
    return may_allocate() ? __real_malloc(size) : NULL;
}

void *__wrap_realloc(void *old, size_t size) {
    return may_allocate() ? __real_realloc(old, size) : NULL;
}

void *__wrap_aligned_alloc(size_t unit, size_t size) {
    return may_allocate() ? __real_aligned_alloc(unit, size) : NULL;
}

static void *jansson_malloc(size_t size) {
    failed_in_jansson |= allocations == failing;
    return __wrap_malloc(size);
}

// A parse fails as a whole. jansson 2.14 drops a character, or crashes, if a token cannot grow.
json_t *__wrap_json_loadb(const char *text, size_t size, size_t flags, json_error_t *fault) {
    json_set_alloc_funcs(__real_malloc, free);
    json_t *value = __real_json_loadb(text, may_allocate() ? size : 0, flags, fault);
    json_set_alloc_funcs(jansson_malloc, free);
    return value;
}

// An arena rounds sizes up to a cache line, which would hide a small overrun.
void *__wrap_arena_alloc(Arena *arena, size_t count, size_t size) {
    char *memory = __real_arena_alloc(arena, count, size);
    const size_t bytes = count * size;
    if (memory) ASAN_POISON_MEMORY_REGION(memory + bytes, round_up(size_max(bytes, 1), 64) - bytes);
    return memory;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void require(bool condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "%s (failing allocation: %zd)\n", what, (ssize_t)failing);
    abort();
}

static bool read_once(const char *path) {
    Arena arena = {0};
    Error error = {""};
    allocations = 0;
    failed_in_jansson = false;
    const bool read = read_file(path, &arena, &error);
    arena_free(&arena);
    require(read || *error.message, "a refusal has no message");
    return read;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    json_set_alloc_funcs(jansson_malloc, free);
    const int file = memfd_create("input", 0);
    require(file >= 0 && write(file, bytes, size) == (ssize_t)size, "cannot store the input");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    read_once(path);
    const char *most = getenv("FAIL_ALLOCATIONS");
    const size_t count = most ? allocations : 0;
    for (failing = 0; failing < count; failing += divide_up(count, strtoul(most, NULL, 10)))
        require(!read_once(path) || failed_in_jansson, "a failed allocation gave no error");
    failing = SIZE_MAX;
    close(file);
    return 0;
}
