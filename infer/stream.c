// Streams: the rows that a batch of runs is at, and a whole model's step over them.
#include "infer/runtime.h"
#include "infer/stack.h"
#include "nn/track.h"

#include <string.h>

enum { MAX_RUNS = 1 << 24, MAX_THREADS = 1024 };

typedef struct {
    Track track;
    double *row;       // what the model reads next
    double *shown;     // its targets after dispersion; the row itself if there is none
    double *positions; // of particles
    float *input, *linear, *output;
    bool finite;
} Lane;

struct eddy_stream {
    Model model; // a copy, since a short window shortens the linear path
    eddy_stream_options options;
    Stack stack;
    Lane *lanes;
    Arena arena; // empty in a caller's arena
};

eddy_stream_options eddy_default_stream_options(void) {
    return (eddy_stream_options){
        .runs = 1, .threads = 1, .window = EDDY_MODEL_WINDOW, .dispersion = 1};
}

static bool has_network(const eddy_stream *stream) {
    return stream->model.network.layer_count > 0;
}

static bool check_options(eddy_stream_options options, const Schema *schema, Error *error) {
    if (options.runs < 1 || options.runs > MAX_RUNS)
        return FAIL_WRONG_CALL(error, "a stream holds 1 to %d runs", MAX_RUNS);
    if (options.threads < 1 || options.threads > MAX_THREADS)
        return FAIL_WRONG_CALL(error, "a stream uses 1 to %d threads", MAX_THREADS);
    if (options.window < EDDY_MODEL_WINDOW || options.window > MAX_WINDOW)
        return FAIL_WRONG_CALL(error, "a window is 0 to %d rows", MAX_WINDOW);
    if (!isfinite(options.dispersion) || (options.dispersion != 1 && !schema->particles))
        return FAIL_WRONG_CALL(error, "dispersion is a finite number, for particle models only");
    return true;
}

static bool create_lanes(eddy_stream *stream, Arena *arena, Isa isa, Error *error) {
    const Model *model = &stream->model;
    const size_t runs = stream->options.runs, outputs = schema_outputs(&model->schema);
    const size_t row_size = schema_row_size(&model->schema), history = track_history_size(model);
    const size_t doubles = row_size + 2 * outputs;
    const size_t floats = round_up(history + row_size + 2 * outputs, PANEL);
    double *values = ARENA_ARRAY(arena, size_product(runs, doubles), double);
    float *scaled = ARENA_ARRAY(arena, size_product(runs, floats), float);
    stream->lanes = ARENA_ARRAY(arena, runs, Lane);
    if (!arena_check(arena, error)) return false;
    for (size_t run = 0; run < runs; run++, values += doubles, scaled += floats)
        stream->lanes[run] = (Lane){
            .track = {model, matrix_kernels(isa), schema_items(&model->schema), false, scaled},
            .row = values,
            .shown = stream->options.dispersion == 1 ? values : values + row_size,
            .positions = values + row_size + outputs,
            .input = scaled + history,
            .linear = scaled + history + row_size,
            .output = scaled + history + row_size + outputs};
    return true;
}

eddy_stream *stream_create(Arena *arena, const eddy_model *handle, eddy_stream_options options,
                           Error *error) {
    if (!check_options(options, &handle->model.schema, error)) return NULL;
    eddy_stream *stream = ARENA_NEW(arena, eddy_stream);
    if (!arena_check(arena, error)) return NULL;
    stream->options = options;
    stream->model = handle->model;
    Model *model = &stream->model;
    if (options.window != EDDY_MODEL_WINDOW) model->window = (size_t)options.window;
    if (model->window &&
        !linear_path_shorten(&model->linear, arena, &model->schema, model->window, error))
        return NULL;
    if (has_network(stream) && !stack_create(&stream->stack, arena, &model->network, handle->isa,
                                             options.runs, model->window, options.threads, error))
        return NULL;
    return create_lanes(stream, arena, handle->isa, error) ? stream : NULL;
}

eddy_stream *eddy_stream_create(const eddy_model *model, eddy_stream_options options,
                                eddy_error *error) {
    Arena arena = {0};
    Error cause;
    eddy_stream *stream = stream_create(&arena, model, options, &cause);
    if (!stream) return eddy_give_up(&arena, &cause, error);
    stream->arena = arena;
    return stream;
}

void eddy_stream_free(eddy_stream *stream) {
    if (stream) arena_free(&stream->arena);
}

void eddy_stream_reset(eddy_stream *stream, size_t run, size_t particles) {
    const Schema *schema = &stream->model.schema;
    Lane *lane = &stream->lanes[run];
    track_restart(&lane->track, size_clamp(particles, 1, schema_items(schema)));
    memset(lane->row, 0, (schema_row_size(schema) + 2 * schema_outputs(schema)) * sizeof(double));
    if (has_network(stream)) stack_reset(&stream->stack, run);
}

static size_t real_targets(const eddy_stream *stream, const Lane *lane) {
    return lane->track.items * stream->model.schema.targets;
}

static eddy_status check_inputs(const double *values, const Bounds *bounds, size_t count) {
    eddy_status status = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            status |= EDDY_NOT_FINITE;
        else if (bounds_far_exceeded(bounds[i], values[i]))
            status |= EDDY_OUT_OF_RANGE;
    }
    return status;
}

// Takes the targets in the lane's row as known.
static eddy_status accept_targets(const eddy_stream *stream, const Lane *lane) {
    const Model *model = &stream->model;
    const size_t real = real_targets(stream, lane);
    if (lane->shown != lane->row) memcpy(lane->shown, lane->row, real * sizeof(double));
    eddy_status status = 0;
    for (size_t at = 0; model->schema.feedback && at < real; at += model->schema.targets)
        status |= check_inputs(lane->row + at, model->input_bounds, model->schema.targets);
    return status;
}

static eddy_status accept_controls(const eddy_stream *stream, const Lane *lane) {
    const Schema *schema = &stream->model.schema;
    const Bounds *bounds = stream->model.input_bounds + schema_fed_back(schema);
    return check_inputs(lane->row + schema_outputs(schema), bounds, schema->controls);
}

eddy_status eddy_stream_observe(eddy_stream *stream, size_t run, const double *targets,
                                const double *positions) {
    const Lane *lane = &stream->lanes[run];
    const size_t bytes = real_targets(stream, lane) * sizeof(double);
    memmove(lane->row, targets, bytes);
    if (positions) memmove(lane->positions, positions, bytes);
    return accept_targets(stream, lane);
}

eddy_status eddy_stream_control(eddy_stream *stream, size_t run, const double *controls) {
    const Schema *schema = &stream->model.schema;
    const Lane *lane = &stream->lanes[run];
    for (size_t i = 0; i < schema->controls; i++)
        lane->row[schema_outputs(schema) + i] = controls[i];
    return accept_controls(stream, lane);
}

static void disperse(const eddy_stream *stream, const Lane *lane) {
    const size_t real = real_targets(stream, lane), axes = stream->model.schema.targets;
    memcpy(lane->shown, lane->row, real * sizeof(double));
    double mean = 0;
    for (size_t x = 0; x < real; x += axes)
        mean += lane->row[x] / (double)lane->track.items;
    for (size_t x = 0; x < real; x += axes)
        lane->shown[x] = mean + stream->options.dispersion * (lane->row[x] - mean);
}

// Moves a lane on to the row that the model has estimated.
static void finish_step(const eddy_stream *stream, Lane *lane) {
    const Model *model = &stream->model;
    const size_t real = real_targets(stream, lane), targets = model->schema.targets;
    for (size_t i = 0; model->schema.particles && i < real; i++)
        lane->positions[i] += model->schema.dt * lane->shown[i];
    double sum = 0;
    for (size_t at = 0; at < real; at += targets)
        for (size_t i = 0; i < targets; i++) {
            const Scaling scaling = model->output_scaling[i];
            const double scaled = (double)lane->output[at + i] + lane->linear[at + i];
            lane->row[at + i] = scaling.offset + scaling.scale * scaled;
            sum += scaled;
        }
    lane->finite = isfinite(sum);
    if (lane->shown != lane->row) disperse(stream, lane);
}

static void advance(void *context, Team team) {
    const eddy_stream *stream = context;
    const Range own = team_share(team, stream->options.runs);
    for (size_t run = own.begin; run < own.end; run++) {
        Lane *lane = &stream->lanes[run];
        track_read(&lane->track, lane->row, lane->input);
        track_linear(&lane->track, lane->linear);
        if (has_network(stream)) stack_set_input(&stream->stack, run, lane->input);
    }
    if (has_network(stream)) {
        team_wait(team);
        const ConstMatrix outputs = stack_step(&stream->stack, team);
        for (size_t run = own.begin; run < own.end; run++)
            matrix_get_row(outputs, run, stream->lanes[run].output,
                           real_targets(stream, &stream->lanes[run]));
    }
    for (size_t run = own.begin; run < own.end; run++)
        finish_step(stream, &stream->lanes[run]);
}

eddy_status eddy_stream_advance(eddy_stream *stream) {
    team_run(stream->options.threads, advance, stream);
    stack_end_step(&stream->stack);
    for (size_t run = 0; run < stream->options.runs; run++)
        if (!stream->lanes[run].finite) return EDDY_NOT_FINITE;
    return 0;
}

eddy_status eddy_stream_step(eddy_stream *stream, const float *inputs, float *outputs) {
    const Schema *schema = &stream->model.schema;
    const size_t row_size = schema_row_size(schema), output_count = schema_outputs(schema);
    eddy_status status = 0;
    for (size_t run = 0; run < stream->options.runs; run++) {
        const Lane *lane = &stream->lanes[run];
        for (size_t i = schema_first_input(schema); i < row_size; i++)
            lane->row[i] = *inputs++;
        status |= accept_targets(stream, lane) | accept_controls(stream, lane);
    }
    status |= eddy_stream_advance(stream);
    for (size_t run = 0; run < stream->options.runs; run++) {
        const Lane *lane = &stream->lanes[run];
        const size_t real = real_targets(stream, lane);
        for (size_t i = 0; i < output_count; i++)
            *outputs++ = i < real ? (float)lane->shown[i] : 0;
    }
    return status;
}

const double *eddy_stream_targets(const eddy_stream *stream, size_t run) {
    return stream->lanes[run].shown;
}

const double *eddy_stream_positions(const eddy_stream *stream, size_t run) {
    return stream->lanes[run].positions;
}
