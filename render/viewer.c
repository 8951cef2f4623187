#include "render/viewer.h"

#include "base/clock.h"

const char viewer_keys[] = "drag: look   W A S D Q E: fly   shift, wheel: faster\n"
                           "arrows: wind   I J K L, right drag: sun   G: quality\n"
                           "space: pause   P: save a frame   H: overlay   Esc: quit\n";

// As in render/shaders/stage.glsl.
typedef struct {
    mat4s view_projection;
    vec4s eye, right, up, forward, sun, sunlight, skylight, canvas;
} StageBlock;

Viewer *viewer_create(Arena *arena, const ViewScene *scene, const ViewSettings *settings,
                      Error *error) {
    Viewer *viewer = ARENA_NEW(arena, Viewer);
    if (!arena_check(arena, error)) return NULL;
    *viewer = (Viewer){.stage = {.camera = {.field_of_view = 45, .speed = 5},
                                 .sun_yaw = 120,
                                 .sun_pitch = 40,
                                 .wind_yaw = 90,
                                 .canvas = {.format = GL_RGBA16F, .with_depth = true}},
                       .scene = scene,
                       .picture = {.format = GL_RGBA8}};
    glGenVertexArrays(1, &viewer->no_vertices);
    glBindVertexArray(viewer->no_vertices);
    glGenBuffers(1, &viewer->stage_block);
    viewer->develop = gl_program(FULL_SCREEN, "render/shaders/develop.glsl", NULL, error);
    if (viewer->develop) viewer->sky = sky_create(arena, error);
    if (viewer->sky) viewer->overlay = overlay_create(arena, error);
    if (viewer->overlay) viewer->stage.landscape = landscape_create(arena, error);
    if (viewer->stage.landscape)
        viewer->self = scene->create(arena, settings, &viewer->stage, error);
    return viewer->self && gl_check(error) ? viewer : NULL;
}

bool viewer_key(Viewer *viewer, int character, Error *error) {
    Stage *stage = &viewer->stage;
    switch (character) {
    case KEY_LEFT: stage->wind_yaw = remainderf(stage->wind_yaw - 15, 360); break;
    case KEY_RIGHT: stage->wind_yaw = remainderf(stage->wind_yaw + 15, 360); break;
    case KEY_UP: stage->wind_speed = fminf(stage->wind_speed + 1, MOST_WIND_SPEED); break;
    case KEY_DOWN: stage->wind_speed = fmaxf(stage->wind_speed - 1, 0); break;
    case 'j': stage->sun_yaw -= 5; break;
    case 'l': stage->sun_yaw += 5; break;
    case 'i': stage->sun_pitch += 2; break;
    case 'k': stage->sun_pitch -= 2; break;
    case 'g': stage->quality = (stage->quality + 1) % QUALITIES; break;
    case 'h': viewer->overlay_kind = (viewer->overlay_kind + 1) % OVERLAY_KINDS; break;
    case ' ': stage->paused = !stage->paused; break;
    default:
        return !viewer->scene->key || viewer->scene->key(viewer->self, stage, character, error);
    }
    return true;
}

// The milliseconds since `*start`, which then becomes now.
static double lap(double *start) {
    const double before = *start;
    *start = clock_seconds();
    return 1000 * (*start - before);
}

static void keep_within_bounds(Viewer *viewer) {
    Stage *stage = &viewer->stage;
    const float least_height = 0.2F, ceiling = 12000;
    vec3s *eye = &stage->camera.position;
    const float ground = viewer->scene->ground ? viewer->scene->ground(viewer->self, eye->x, eye->z)
                                               : landscape_height(stage->landscape, eye->x, eye->z);
    eye->y = glm_clamp(eye->y, ground + least_height, ceiling);
    stage->sun_yaw = remainderf(stage->sun_yaw, 360);
    stage->sun_pitch = glm_clamp(stage->sun_pitch, 0, 90);
}

bool viewer_advance(Viewer *viewer, double seconds, Error *error) {
    Stage *stage = &viewer->stage;
    const ViewScene *scene = viewer->scene;
    double start = clock_seconds();
    keep_within_bounds(viewer);
    if (!stage->paused) {
        stage->time += seconds;
        if (!scene->advance(viewer->self, stage, seconds, error)) return false;
    }
    viewer->times.motion = lap(&start);
    sky_update(viewer->sky, stage->sun_pitch);
    if (scene->light && !scene->light(viewer->self, stage, seconds, error)) return false;
    viewer->times.light = lap(&start);
    return true;
}

static void publish_stage(const Viewer *viewer) {
    const Stage *stage = &viewer->stage;
    const Camera *camera = &stage->camera;
    const CameraAxes axes = camera_axes(camera);
    const float width = (float)stage->width, height = (float)stage->height;
    const float half_height = tanf(glm_rad(camera->field_of_view) / 2);
    const StageBlock block = {.view_projection = camera_view_projection(camera, width / height),
                              .eye = glms_vec4(camera->position, (float)stage->time),
                              .right = glms_vec4(axes.right, half_height * width / height),
                              .up = glms_vec4(axes.up, half_height),
                              .forward = glms_vec4(axes.forward, 2 * half_height / height),
                              .sun = glms_vec4(stage_sun(stage), 0),
                              .sunlight = glms_vec4(viewer->sky->sunlight, 0),
                              .skylight = glms_vec4(viewer->sky->skylight, 0),
                              .canvas = {{(float)stage->canvas.width, height}}};
    glBindBufferBase(GL_UNIFORM_BUFFER, 0, viewer->stage_block);
    glBufferData(GL_UNIFORM_BUFFER, sizeof block, &block, GL_STREAM_DRAW);
}

static void draw_overlay(const Viewer *viewer) {
    const Stage *stage = &viewer->stage;
    const FrameTimes *times = &viewer->typical_times;
    Lines lines = {0};
    lines_add(&lines, "motion %.1f   light %.1f   drawing %.1f ms (%s)%s\n", times->motion,
              times->light, times->drawing, quality_name(stage->quality),
              stage->paused ? "   paused" : "");
    lines_add(&lines, "wind %.0f m/s towards %.0f°   sun %.0f° high\n", stage->wind_speed,
              stage->wind_yaw, stage->sun_pitch);
    if (viewer->scene->describe) viewer->scene->describe(viewer->self, &lines);
    if (viewer->overlay_kind == OVERLAY_KEYS)
        lines_add(&lines, "\n%s%s", viewer_keys, viewer->scene->keys);
    overlay_draw(viewer->overlay, &lines, stage->height);
}

static void smooth_times(Viewer *viewer) {
    FrameTimes *typical = &viewer->typical_times;
    const double share = typical->drawing > 0 ? 0.1 : 1;
    typical->motion += share * (viewer->times.motion - typical->motion);
    typical->light += share * (viewer->times.light - typical->light);
    typical->drawing += share * (viewer->times.drawing - typical->drawing);
}

bool viewer_draw(Viewer *viewer, int width, int height, Error *error) {
    Stage *stage = &viewer->stage;
    double start = clock_seconds();
    stage->width = width;
    stage->height = height;
    const bool narrow = viewer->scene->narrow_canvas && stage->quality == QUALITY_FAST;
    gl_target(&stage->canvas, narrow ? (width + 1) / 2 : width, height);
    publish_stage(viewer);
    viewer->scene->draw(viewer->self, stage);

    glBindVertexArray(viewer->no_vertices);
    gl_target(&viewer->picture, width, height);
    glUseProgram(viewer->develop);
    gl_set_texture(viewer->develop, "canvas", 0, GL_TEXTURE_2D, stage->canvas.texture);
    gl_draw_rectangle();
    glFinish();
    viewer->times.drawing = lap(&start);
    smooth_times(viewer);
    if (viewer->overlay_kind != OVERLAY_NONE) draw_overlay(viewer);
    return gl_check(error);
}

void viewer_read(const Viewer *viewer, uint32_t *pixels) {
    const Target *picture = &viewer->picture;
    glBindFramebuffer(GL_READ_FRAMEBUFFER, picture->framebuffer);
    for (int y = picture->height; y-- > 0; pixels += picture->width)
        glReadPixels(0, y, picture->width, 1, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV, pixels);
}
