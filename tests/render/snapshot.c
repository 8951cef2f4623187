#include "tests/render/snapshot.h"

#include <stdlib.h>

Viewer *open_scene(const char *name, const char *const *assignments, size_t count,
                   const Device *device) {
    const ViewSettings settings = {.threads = 1,
                                   .isa = isa_best(),
                                   .device = device,
                                   .assignments = assignments,
                                   .assignment_count = count};
    Viewer *viewer = viewer_create(&arena, view_scene_find(name, &error), &settings, &error);
    assert_ok(viewer);
    return viewer;
}

const Pixel *snapshot(Viewer *viewer, double seconds) {
    uint32_t *words = ARENA_ARRAY(&arena, SNAPSHOT_AREA, uint32_t);
    Pixel *pixels = ARENA_ARRAY(&arena, SNAPSHOT_AREA, Pixel);
    assert_ok(viewer_advance(viewer, seconds, &error));
    assert_ok(viewer_draw(viewer, SNAPSHOT_WIDTH, SNAPSHOT_HEIGHT, &error));
    viewer_read(viewer, words);
    for (size_t i = 0; i < SNAPSHOT_AREA; i++)
        pixels[i] = (Pixel){(uint8_t)(words[i] >> 16), (uint8_t)(words[i] >> 8), (uint8_t)words[i]};
    return pixels;
}

double snapshots_differ(const Pixel *a, const Pixel *b) {
    size_t count = 0;
    for (size_t i = 0; i < SNAPSHOT_AREA; i++)
        count +=
            abs(a[i].red - b[i].red) + abs(a[i].green - b[i].green) + abs(a[i].blue - b[i].blue) >
            24;
    return (double)count / SNAPSHOT_AREA;
}
