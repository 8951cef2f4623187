#include "base/clock.h"
#include "cli/command.h"
#include "cli/console.h"
#include "data/trajectory_writer.h"
#include "eval/json.h"
#include "fluid/scene.h"

enum { AXES = 3, RUNS_FOR_A_THREAD = 4, MOST_BATCH_FLOATS = 8 << 20 };

static const Flag flags[] = {
    {"output", "DATA", FLAG_TEXT, OPTION(output), "the .safetensors file to write", .letter = 'o',
     .required = true},
    {"runs", "N", FLAG_COUNT, OPTION(runs), "(default: the scene's)", .low = 1, .high = 1e8},
    {"steps", "N", FLAG_COUNT, OPTION(steps), "rows in each run (default: the scene's)", .low = 1,
     .high = 1e8},
    {"set", "NAME=VALUE", FLAG_LIST, OPTION(assignments),
     .help = "change a parameter of the scene"},
    {0},
};

static void list_scenes(FILE *out) {
    const Scene *scene;
    for (size_t s = 0; (scene = scene_at(s)); s++) {
        fprintf(out, "\n%s: %s (%zu runs of %zu steps)\n", scene->name, scene->help,
                scene->default_runs, scene->default_steps);
        for (size_t i = 0; i < scene->parameter_count; i++)
            fprintf(out, "  %-14s%-8g%s\n", scene->parameters[i].name, scene->parameters[i].initial,
                    scene->parameters[i].help);
    }
}

static TrajectoryWriter *create_writer(const Options *options, const SceneSettings *settings,
                                       TrajectoryShape shape, Arena *arena, Error *error) {
    const Scene *scene = settings->scene;
    MetadataEntry metadata[2 + SCENE_MOST_PARAMETERS] = {
        {"scene", scene->name}, {"seed", arena_printf(arena, "%zu", options->train.seed)}};
    for (size_t i = 0; i < scene->parameter_count; i++)
        metadata[2 + i] =
            (MetadataEntry){arena_printf(arena, "scene.%s", scene->parameters[i].name),
                            arena_printf(arena, "%.9g", settings->values[i])};
    shape.metadata = metadata;
    shape.metadata_count = 2 + scene->parameter_count;
    return arena_check(arena, error)
               ? trajectory_writer_create(arena, options->output, &shape, error)
               : NULL;
}

static bool append_runs(TrajectoryWriter *writer, const TrajectoryShape *shape,
                        const Recording *recording, Error *error) {
    for (size_t run = 0; run < range_size(recording->runs); run++) {
        const size_t row = run * shape->steps, at = row * shape->particles * AXES;
        const TrajectorySteps steps = {shape->steps, (size_t)recording->count[run],
                                       recording->position + at, recording->velocity + at,
                                       recording->control + row * shape->controls};
        if (!trajectory_writer_append(writer, &steps, error)) return false;
    }
    return true;
}

static bool record(const Options *options, const SceneSettings *settings,
                   const TrajectoryShape *shape, Arena *arena, Error *error) {
    const size_t threads = options->train.threads,
                 run_floats = shape->steps * shape->particles * AXES;
    const size_t each = size_clamp(MOST_BATCH_FLOATS / threads / run_floats, 1, RUNS_FOR_A_THREAD);
    const size_t batch = size_min(each * threads, shape->runs);
    TrajectoryWriter *writer = create_writer(options, settings, *shape, arena, error);
    if (!writer) return false;
    Recording recording = {.seed = options->train.seed,
                           .steps = shape->steps,
                           .position = ARENA_ARRAY(arena, batch * run_floats, float),
                           .velocity = ARENA_ARRAY(arena, batch * run_floats, float),
                           .control =
                               ARENA_ARRAY(arena, batch * shape->steps * shape->controls, float),
                           .count = ARENA_ARRAY(arena, batch, int32_t)};
    Meter meter = meter_create(options);
    const double started = clock_seconds();
    bool going = arena_check(arena, error);
    for (size_t run = 0; going && run < shape->runs; run += batch) {
        recording.runs = (Range){run, size_min(run + batch, shape->runs)};
        going = scene_record(settings, &recording, options->train.isa, threads, error) &&
                append_runs(writer, shape, &recording, error);
        if (!going || !meter_is_due(&meter)) continue;
        char detail[64];
        snprintf(detail, sizeof detail, "run %zu of %zu", recording.runs.end, shape->runs);
        meter_show(&meter, "simulating", (double)recording.runs.end / (double)shape->runs,
                   clock_seconds() - started, detail);
    }
    meter_finish(&meter);
    return going && trajectory_writer_commit(writer, error);
}

static bool run(const Options *options, Arena *arena, Error *error) {
    const Scene *scene = scene_find(options->arguments.items[0], error);
    SceneSettings settings;
    if (!scene || !scene_configure(&settings, scene, options->assignments.items,
                                   options->assignments.count, error))
        return false;
    const TrajectoryShape shape = {.runs = or_else(options->runs, scene->default_runs),
                                   .steps = or_else(options->steps, scene->default_steps),
                                   .particles = settings.most_spheres,
                                   .dimensions = AXES,
                                   .controls = settings.controls,
                                   .dt = settings.dt,
                                   .place_axes = scene->place_axes};
    const double started = clock_seconds();
    if (!record(options, &settings, &shape, arena, error)) return false;
    const double seconds = clock_seconds() - started;
    const double rate = (double)shape.runs * (double)shape.steps * (double)settings.cells / seconds;
    if (options->json)
        return console_print(options,
                             json_pack("{ss so so sf sf}", "scene", scene->name, "runs",
                                       json_count(shape.runs), "steps", json_count(shape.steps),
                                       "seconds", seconds, "cell_steps_per_second", rate),
                             error);
    printf("Wrote %zu runs of %zu steps to %s in %.1f s: %.1f million cell-steps a second.\n",
           shape.runs, shape.steps, options->output, seconds, rate / 1e6);
    return true;
}

const Command simulate_command = {
    .name = "simulate",
    .arguments = "SCENE -o DATA",
    .summary = "Run the fluid solver, and record its spheres' trajectories.",
    .example = "eddy simulate cumulus -o clouds.safetensors --runs 100 --set shear=0",
    .least_arguments = 1,
    .most_arguments = 1,
    .flags = {flags},
    .more_help = list_scenes,
    .run = run,
};
