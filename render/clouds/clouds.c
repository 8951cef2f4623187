#include "render/view_scene.h"

static void *create(Arena *arena, const ViewSettings *settings, Stage *stage, Error *error) {
    (void)arena, (void)settings, (void)error;
    stage->camera = (Camera){{{0, 400, 0}}, .pitch = 10, .field_of_view = 45, .speed = 500};
    return stage;
}

static bool advance(void *self, const Stage *stage, double seconds, Error *error) {
    (void)self, (void)stage, (void)seconds, (void)error;
    return true;
}

static void draw(void *self, Stage *stage) {
    (void)self;
    landscape_draw(stage->landscape, &stage->canvas, stage->quality == QUALITY_REFERENCE);
}

const ViewScene clouds_view = {
    .name = "clouds", .keys = "", .create = create, .advance = advance, .draw = draw};
