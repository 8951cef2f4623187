#include "train/train.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/files.h"
#include "eval/json.h"
#include "eval/plots.h"

#include <stdlib.h>

enum { LEAST_TEST_ROWS = 2000 };

static const Flag files[] = {
    {"output", "MODEL", FLAG_TEXT, OPTION(output), "the model file to write", .letter = 'o',
     .required = true},
    {"val", "DATA", FLAG_TEXT, OPTION(validation), .help = "validation data (default: a tenth)"},
    {"test", "DATA", FLAG_TEXT, OPTION(test), .help = "test data (default: a tenth)"},
    {"init", "MODEL", FLAG_TEXT, OPTION(initial),
     .help = "go on from this model, with its layers and scaling"},
    {"plot", "FILE", FLAG_TEXT, OPTION(plot), .help = "draw the learning curves: PNG, SVG or PDF"},
    {"preset", "paper", FLAG_CHOICE, OPTION(train.preset),
     .help = "the published recipe; other flags change it"},
    {0},
};

static const Flag recipe[] = {
    {"dense-before", "N", FLAG_COUNT, OPTION(train.dense_before),
     "width of a dense layer before the recurrent ones", .high = 8192},
    {"dense-after", "N", FLAG_COUNT, OPTION(train.dense_after), "and of one after them",
     .high = 8192},
    {"activation", "relu|tanh|sigmoid|identity", FLAG_CHOICE, OPTION(train.activation),
     .help = "of those two"},
    {"linear", "K", FLAG_COUNT, OPTION(train.linear),
     "rows in the linear path (default: tried out)", .high = MAX_LINEAR_ROWS},
    {"layout", "flat", FLAG_CHOICE, OPTION(layout), .help = "how the network sees particles"},
    {"max-particles", "N", FLAG_COUNT, OPTION(most_particles), "slots in the flat layout", .low = 1,
     .high = MAX_COLUMNS / 3.0},
    {"mode", "streaming|windowed", FLAG_CHOICE, OPTION(train.mode),
     .help = "carry the state on, or see only the last window"},
    {"window", "N", FLAG_COUNT, OPTION(train.window), "steps in a training sequence", .low = 1,
     .high = MAX_WINDOW},
    {"loss", "all|last", FLAG_CHOICE, OPTION(train.loss), .help = "which of those steps count"},
    {"dropout", "P", FLAG_REAL, OPTION(train.dropout), "between recurrent layers", .high = 0.99},
    {"lr", "X", FLAG_REAL, OPTION(train.rate), "Adam's learning rate", .low = 1e-12, .high = 1e38},
    {"decay", "X", FLAG_REAL, OPTION(train.decay), "its factor after each epoch", .low = 1e-6,
     .high = 1},
    {"clip", "X", FLAG_REAL, OPTION(train.clip), "the gradient's largest norm; 0 for none",
     .high = 1e30},
    {"weight-decay", "X", FLAG_REAL, OPTION(train.weight_decay), "as in AdamW", .high = 100},
    {"epochs", "N", FLAG_COUNT, OPTION(train.epochs), "passes over the data", .low = 1,
     .high = 1e9},
    {"patience", "N", FLAG_COUNT, OPTION(train.patience), "stop after so many with no gain",
     .low = 1, .high = 1e9},
    {"max-steps", "N", FLAG_COUNT, OPTION(train.max_steps), "stop after so many updates", .low = 1,
     .high = 1e12},
    {"time-limit", "SECONDS", FLAG_REAL, OPTION(train.time_limit), "stop after so long",
     .low = 0.01, .high = 1e9},
    {0},
};

static bool apply_layout(const Options *options, Dataset *data, Error *error) {
    Schema *schema = &data->schema;
    if (!schema->particles)
        return (!options->layout && options->most_particles == OPEN) ||
               FAIL_WRONG_CALL(error,
                               "%s is a series; --layout and --max-particles are for "
                               "trajectories",
                               data->runs[0].path);
    if (options->train.preset) schema->controls = 0;
    schema->particles = or_else(options->most_particles, schema->particles);
    for (size_t run = 0; run < data->run_count; run++)
        if (data->runs[run].items > schema->particles)
            return FAIL_WRONG_CALL(error, "%s has %zu particles, more than --max-particles %zu",
                                   data->runs[run].label, data->runs[run].items, schema->particles);
    return true;
}

static bool open_initial(const Options *options, ModelFile *initial, Arena *arena, Error *error) {
    const TrainSettings *s = &options->train;
    if (s->cell || s->layers != OPEN || s->hidden != OPEN || s->dense_before != OPEN ||
        s->dense_after != OPEN || s->activation || s->linear != OPEN || options->layout ||
        options->most_particles != OPEN || options->roles.targets || options->roles.controls ||
        options->roles.no_feedback)
        return FAIL_WRONG_CALL(error,
                               "--init takes the layers and the columns from %s; leave out "
                               "the flags that choose them",
                               options->initial);
    return model_file_read(initial, arena, options->initial, console_notices(options), error);
}

// Gives NULL for no path.
static bool open_held_out(const Options *options, const char *path, const Schema *schema,
                          const Dataset **held_out, Arena *arena, Error *error) {
    *held_out = NULL;
    if (!path) return true;
    DataFiles one = data_files(options, 0);
    one.paths = &path;
    one.path_count = 1;
    Dataset *data = ARENA_NEW(arena, Dataset);
    *held_out = data;
    return arena_check(arena, error) && dataset_open_as(data, arena, &one, schema, error);
}

static bool open_split(const Options *options, const ModelFile *initial, Split *split, Arena *arena,
                       Error *error) {
    const DataFiles sources = data_files(options, 0);
    Dataset *data = ARENA_NEW(arena, Dataset);
    const Dataset *validation, *test;
    return arena_check(arena, error) &&
           (initial ? dataset_open_as(data, arena, &sources, &initial->model.schema, error)
                    : dataset_open(data, arena, &sources, &options->roles, error) &&
                          apply_layout(options, data, error)) &&
           open_held_out(options, options->validation, &data->schema, &validation, arena, error) &&
           open_held_out(options, options->test, &data->schema, &test, arena, error) &&
           split_create(split, arena, data, validation, test, error);
}

static void show_progress(void *meter, const Progress *progress) {
    if (!meter_is_due(meter)) return;
    const EpochRecord *last = progress->finished;
    char detail[96];
    const int length = snprintf(detail, sizeof detail, "epoch %zu, loss %.3g",
                                last ? last->epoch + 1 : 1, progress->loss);
    if (last)
        snprintf(detail + length, sizeof detail - (size_t)length, ", %s %.3g",
                 isnan(last->closed_loop) ? "validation" : "closed loop",
                 isnan(last->closed_loop) ? last->validation_loss : last->closed_loop);
    meter_show(meter, progress->stage, progress->done, progress->seconds, detail);
}

static const char *const ENDS[] = {[FIT_COMPLETE] = "complete",
                                   [FIT_STOPPED_EARLY] = "stopped early",
                                   [FIT_OUT_OF_TIME] = "out of time",
                                   [FIT_DIVERGED] = "diverged"};

// No times, so that the same run gives the same file.
static json_t *training_json(const Trained *trained) {
    const TrainSettings *s = &trained->settings;
    const FitOutcome *fit = &trained->fit;
    return json_pack("{ss? so so ss sf sf so sf sf so so so so so so ss so so}", "preset",
                     s->preset, "window", json_count(s->window), "batch", json_count(s->batch),
                     "loss", s->loss, "dropout", s->dropout, "lr", s->rate, "decay",
                     json_number(s->decay), "clip", s->clip, "weight_decay", s->weight_decay,
                     "most_epochs", json_count(s->epochs), "patience", json_count(s->patience),
                     "seed", json_count(s->seed), "steps", json_count(fit->steps), "epochs",
                     json_count(fit->last.epoch), "best_epoch", json_count(fit->best.epoch), "end",
                     ENDS[fit->end], "validation_loss", json_number(fit->best.validation_loss),
                     "validation_closed_loop", json_number(fit->best.closed_loop));
}

static bool save(const Options *options, Trained *trained, Error *error) {
    json_t *training = training_json(trained);
    char *text = json_dumps(training, JSON_COMPACT);
    json_decref(training);
    trained->file.training = text;
    const bool saved =
        text ? model_file_write(&trained->file, options->output, error) : FAIL_NO_MEMORY(error);
    trained->file.training = NULL;
    free(text);
    return saved;
}

// A quick run gets a quick test: about as many rows as it trained on.
static bool test(const Trained *trained, const Split *split, Evaluation *evaluation, Arena *arena,
                 Error *error) {
    const TrainSettings *s = &trained->settings;
    Part part = split->test;
    const size_t trained_rows = trained->fit.steps * settings_rows_a_step(s);
    return part_keep_unseen(&part, arena, trained->file.seen, error) &&
           part_thin(&part, arena, size_max(trained_rows, LEAST_TEST_ROWS), error) &&
           evaluate(evaluation, arena, &trained->file, &part,
                    (EvaluationOptions){.threads = s->threads, .isa = s->isa}, error);
}

static bool report(const Options *options, const Trained *trained, const Split *split, Arena *arena,
                   Error *error) {
    const TrainSettings *s = &trained->settings;
    const FitOutcome *fit = &trained->fit;
    const size_t parameters = network_parameter_count(&trained->file.model.network);
    const double step_ms = 1e3 * fit->step_seconds / (double)fit->steps;
    if (fit->best.epoch == 0)
        notice(console_notices(options),
               "training did not improve on %s, so that is what was saved",
               options->initial ? options->initial : "the linear path alone");
    Evaluation evaluation;
    const bool tested = test(trained, split, &evaluation, arena, error);
    if (!tested) notice(console_notices(options), "no test: %s", error->message);
    if (options->json)
        return console_print(options,
                             json_pack("{so so sf sf so so?}", "parameters", json_count(parameters),
                                       "linear_rows", json_count(s->linear), "seconds",
                                       trained->seconds, "step_ms", step_ms, "training",
                                       training_json(trained), "test",
                                       tested ? evaluation_json(&evaluation) : NULL),
                             error);
    printf("Wrote %s: %zux%zu %s, %zu parameters, %s, --linear %zu.\n", options->output, s->layers,
           s->hidden, s->cell, parameters, s->mode, s->linear);
    printf("Trained for %.1f s (%s): %zu steps of %.3g ms; epoch %zu of %zu was best.\n\n",
           trained->seconds, ENDS[fit->end], fit->steps, step_ms, fit->best.epoch, fit->last.epoch);
    if (tested) evaluation_print(&evaluation, stdout);
    return true;
}

static bool run(const Options *options, Arena *arena, Error *error) {
    ModelFile initial;
    Split split;
    Meter meter = meter_create(options);
    const TrainJob job = {&split, options->train, options->initial ? &initial : NULL,
                          .observer = {show_progress, &meter}};
    if (!check_outputs(options, error) ||
        (job.initial && !open_initial(options, &initial, arena, error)) ||
        !open_split(options, job.initial, &split, arena, error))
        return false;
    Trained trained;
    const bool finished = train_model(&trained, arena, &job, error);
    meter_finish(&meter);
    if (!finished || !save(options, &trained, error) ||
        (options->plot && !plot_learning(options->plot, &trained.fit, error)))
        return false;
    if (trained.settings.dropout > 0 && trained.settings.layers == 1)
        notice(console_notices(options), "dropout acts between recurrent layers, and there is one");
    if (trained.fit.end == FIT_DIVERGED)
        return FAIL(error,
                    "the loss became NaN or infinite after %zu steps; %s has the best weights so "
                    "far, from epoch %zu; try a lower --lr",
                    trained.fit.steps, options->output, trained.fit.best.epoch);
    return report(options, &trained, &split, arena, error);
}

const Command train_command = {
    .name = "train",
    .arguments = "DATA... -o MODEL",
    .summary = "Train a model on series or trajectories.\n"
               "What you leave out is chosen to suit the data.",
    .example = "eddy train weather.csv -o weather.safetensors --controls wind",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .flags = {files, role_flags, file_flags, network_flags, recipe},
    .run = run,
};
