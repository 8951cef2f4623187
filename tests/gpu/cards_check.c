#include "tests/gpu/check.h"

static bool compare(const Trial *trial) {
    const Device *absent;
    Error refusal;
    const char *name = arena_printf(trial->arena, "cuda:%d", trial->device->card_count);
    return !device_open(&absent, trial->arena, name, NULL, &refusal) ||
           FAIL(trial->error, "%s opened, though there is no such card", name);
}

GPU_CHECK(cards) = {"cards", compare};
