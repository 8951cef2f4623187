// Small frames of the scenes that show a solver.
#ifndef TESTS_RENDER_SNAPSHOT_H
#define TESTS_RENDER_SNAPSHOT_H

#include "render/viewer.h"
#include "tests/support/test.h"

enum {
    SNAPSHOT_WIDTH = 128,
    SNAPSHOT_HEIGHT = 72,
    SNAPSHOT_AREA = SNAPSHOT_WIDTH * SNAPSHOT_HEIGHT
};

typedef struct {
    int red, green, blue;
} Pixel;

// The `count` assignments make it small. A context must be current.
Viewer *open_scene(const char *name, const char *const *assignments, size_t count,
                   const Device *device);

// After `seconds` more, top row first.
const Pixel *snapshot(Viewer *viewer, double seconds);

// The share of the pixels that plainly differ.
double snapshots_differ(const Pixel *a, const Pixel *b);

#endif
