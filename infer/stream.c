// Streams: making them, and the rows that their runs are at.
#include "infer/stream.h"

#include <string.h>

enum { MAX_RUNS = 1 << 24, MAX_PARTICLES = 1 << 24, MAX_THREADS = 1024 };

eddy_stream_options eddy_default_stream_options(void) {
    return (eddy_stream_options){
        .runs = 1, .threads = 1, .window = EDDY_MODEL_WINDOW, .dispersion = 1};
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
    if (options.particles > MAX_PARTICLES ||
        (!schema->per_particle && options.particles && options.particles != schema->particles))
        return FAIL_WRONG_CALL(
            error, "only a per-particle model takes another number of particles, up to %d",
            MAX_PARTICLES);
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

static bool create_stacks(eddy_stream *stream, Arena *arena, Isa isa, Error *error) {
    const Model *model = &stream->model;
    if (!model->network.layer_count) return true;
    const bool per_particle = model->schema.per_particle;
    stream->stack_count = per_particle ? stream->options.runs : 1;
    stream->stacks = ARENA_ARRAY(arena, stream->stack_count, Stack);
    stream->workers = ARENA_ARRAY(arena, stream->options.threads, Worker);
    if (!arena_check(arena, error)) return false;
    for (size_t i = 0; i < stream->stack_count; i++)
        if (!stack_create(&stream->stacks[i], arena, &model->network, isa,
                          per_particle ? model->schema.particles : stream->options.runs,
                          model->window, error))
            return false;
    for (Worker *worker = stream->workers; worker < stream->workers + stream->options.threads;
         worker++) {
        worker->scratch = ARENA_ARRAY(arena, stack_scratch_size(stream->stacks), float);
        if (per_particle) worker->features = feature_bench_create(arena, model, isa);
    }
    return arena_check(arena, error);
}

eddy_stream *stream_create(Arena *arena, const eddy_model *model, eddy_stream_options options,
                           Error *error) {
    if (!check_options(options, &model->model.schema, error)) return NULL;
    eddy_stream *stream = ARENA_NEW(arena, eddy_stream);
    if (!arena_check(arena, error)) return NULL;
    stream->options = options;
    stream->model = model->model;
    Model *own = &stream->model;
    if (options.window != EDDY_MODEL_WINDOW) own->window = (size_t)options.window;
    if (options.particles) own->schema.particles = options.particles;
    const bool made = (!own->window || linear_path_shorten(&own->linear, arena, &own->schema,
                                                           own->window, error)) &&
                      create_stacks(stream, arena, model->isa, error) &&
                      create_lanes(stream, arena, model->isa, error);
    return made ? stream : NULL;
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
    if (!stream->stack_count) return;
    if (schema->per_particle)
        stack_restart(&stream->stacks[run], lane->track.items);
    else
        stack_reset(stream->stacks, run);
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
    const size_t real = lane_real_targets(lane);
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
    const size_t bytes = lane_real_targets(lane) * sizeof(double);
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
        const size_t real = lane_real_targets(lane);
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
