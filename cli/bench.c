#include "base/clock.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/files.h"
#include "eval/json.h"
#include "eval/timing.h"
#include "fluid/scene.h"

#include <string.h>

enum { SOLVER_STEPS = 200, SOLVER_RUNS_A_THREAD = 8 };

static const Flag flags[] = {
    {"work", "train|infer|solver", FLAG_CHOICE, OPTION(work), .help = "time only this"},
    {"features", "N", FLAG_COUNT, OPTION(features), "inputs, and outputs (default 105)", .low = 1,
     .high = 8192},
    {"window", "N", FLAG_COUNT, OPTION(window), "(default 10); 0 infers with the state carried on",
     .high = 4096},
    {"streams", "N", FLAG_COUNT, OPTION(streams), "runs in a frame (default 1)", .low = 1,
     .high = 1e6},
    {"seconds", "X", FLAG_REAL, OPTION(seconds), "for each line (default 1)", .low = 0.001,
     .high = 600},
    {0},
};

typedef struct {
    const Options *options;
    json_t *lines;
    Error *error;
} Bench;

static bool wants(const Options *options, const char *work) {
    return !options->work || strcmp(options->work, work) == 0;
}

static double milliseconds(double seconds) {
    const double unit = pow(10, floor(log10(fmax(seconds, 1e-12))) - 3);
    return round(seconds / unit) * unit * 1e3;
}

static void add_line(const Bench *bench, const char *work, const Model *model, size_t window,
                     size_t batch, Timing timing) {
    TrainSettings shape = settings_open(ISA_SCALAR);
    settings_adopt(&shape, model);
    json_array_append_new(
        bench->lines,
        json_pack("{ss ss? so so so so sf sf sf sf}", "work", work, "cell", shape.cell, "layers",
                  json_count(shape.layers), "hidden", json_count(shape.hidden), "window",
                  json_count(window), "batch", json_count(batch), "median_ms",
                  milliseconds(timing.median), "mean_ms", milliseconds(timing.mean), "deviation_ms",
                  milliseconds(timing.deviation), "p99_ms", milliseconds(timing.p99)));
}

static bool bench_model(const Bench *bench, const Model *model) {
    const Options *options = bench->options;
    const TrainSettings *s = &options->train;
    const size_t window = or_else(options->window, model->window);
    const double seconds = isnan(options->seconds) ? 1 : options->seconds;
    Timing timing;
    if (wants(options, "infer")) {
        const eddy_model handle = eddy_borrow(model, s->isa);
        const eddy_stream_options stream = {or_else(options->streams, 1), s->threads, (long)window,
                                            1};
        if (!time_frames(&timing, &handle, stream, seconds, bench->error)) return false;
        add_line(bench, "infer", model, window, stream.runs, timing);
    }
    if (wants(options, "train")) {
        const BackendOptions training = {.steps = window ? window : 32,
                                         .batch_size = or_else(s->batch, 64),
                                         .last_step_only = window > 0,
                                         .streaming = window == 0,
                                         .dropout = 0.2F,
                                         .threads = s->threads,
                                         .isa = s->isa};
        if (!time_training(&timing, &model->network, training, seconds, bench->error)) return false;
        add_line(bench, "train", model, training.steps, training.batch_size, timing);
    }
    return true;
}

// The published network, but for what the flags change.
static bool bench_cell(const Bench *bench, const char *cell) {
    const Options *options = bench->options;
    TrainSettings s = options->train;
    s.preset = "paper";
    s.cell = cell;
    settings_apply_preset(&s);
    const Schema schema = {.targets = or_else(options->features, 105), .feedback = true};
    LayerPlan plans[MAX_LAYERS];
    const size_t count = settings_plan_layers(&s, schema.targets, plans);
    Arena arena = {0};
    Model model;
    bool done = model_create(&model, &arena, &schema, bench->error) &&
                network_create(&model.network, &arena, schema.targets, plans, count, bench->error);
    if (done) {
        model.window = s.window;
        network_randomize(&model.network, s.seed);
        done = bench_model(bench, &model);
    }
    arena_free(&arena);
    return done;
}

static bool bench_solver(const Options *options, json_t *report, Arena *arena, Error *error) {
    SceneSettings settings;
    if (!scene_configure(&settings, scene_find("cumulus", error), NULL, 0, error)) return false;
    const size_t runs = SOLVER_RUNS_A_THREAD * options->train.threads, rows = runs * SOLVER_STEPS;
    const Recording recording = {
        .runs = {0, runs},
        .steps = SOLVER_STEPS,
        .position = ARENA_ARRAY(arena, rows * settings.most_spheres * 3, float),
        .velocity = ARENA_ARRAY(arena, rows * settings.most_spheres * 3, float),
        .control = ARENA_ARRAY(arena, rows * settings.controls, float),
        .count = ARENA_ARRAY(arena, runs, int32_t)};
    const double started = clock_seconds();
    if (!arena_check(arena, error) ||
        !scene_record(&settings, &recording, options->train.isa, options->train.threads, error))
        return false;
    const double rate = (double)(rows * settings.cells) / (clock_seconds() - started);
    json_object_set_new(report, "solver_million_cell_steps_per_second",
                        json_real(round(rate / 1e5) / 10));
    return true;
}

static bool fill_report(const Bench *bench, json_t *report, Arena *arena) {
    const Options *options = bench->options;
    if (options->arguments.count) {
        ModelFile file;
        return model_file_read(&file, arena, options->arguments.items[0], console_notices(options),
                               bench->error) &&
               bench_model(bench, &file.model);
    }
    const char *const cells[] = {"elman", "lstm", "gru"};
    const char *only = options->train.cell;
    for (size_t i = 0; i < (only ? 1 : COUNT_OF(cells)); i++)
        if (!bench_cell(bench, only ? only : cells[i])) return false;
    return !wants(options, "solver") || bench_solver(options, report, arena, bench->error);
}

static bool run(const Options *options, Arena *arena, Error *error) {
    const Bench bench = {options, json_array(), error};
    json_t *report = json_pack("{ss so so}", "isa", isa_name(options->train.isa), "threads",
                               json_count(options->train.threads), "timings", bench.lines);
    if (!report) return FAIL_NO_MEMORY(error);
    if (fill_report(&bench, report, arena)) return console_print(options, report, error);
    json_decref(report);
    return false;
}

const Command bench_command = {
    .name = "bench",
    .arguments = "[MODEL]",
    .summary = "Time inference, training and the solver on this machine.\n"
               "With no model, it times the published 5x350 network with each cell.",
    .example = "eddy bench --work train --layers 2 --hidden 64 --window 32",
    .most_arguments = 1,
    .flags = {flags, network_flags},
    .run = run,
};
