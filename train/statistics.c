#include "train/statistics.h"

enum { ROUGHNESS_SAMPLES = 1000 };

void moments_add(Moments *moments, const double *values, size_t count, size_t stride) {
    if (!moments->count) *moments = (Moments){values[0], 0, 0, values[0], values[0], 0};
    Moments t = *moments;
    for (size_t i = 0; i < count; i++) {
        const double value = values[i * stride], distance = value - t.origin;
        t.sum += distance;
        t.squares += distance * distance;
        t.low = value < t.low ? value : t.low;
        t.high = value > t.high ? value : t.high;
    }
    t.count += count;
    *moments = t;
}

double moments_variance(Moments moments) {
    const double shift = moments.sum / (double)moments.count;
    return moments.squares / (double)moments.count - shift * shift;
}

ColumnStatistics moments_result(Moments moments) {
    const double variance = moments_variance(moments);
    return (ColumnStatistics){moments.origin + moments.sum / (double)moments.count,
                              variance > 0 ? sqrt(variance) : 1, moments.low, moments.high};
}

const ColumnStatistics *statistics_of(Arena *arena, const Part *part, Error *error) {
    const Schema *schema = &part->data->schema;
    const size_t count = schema->targets + schema->controls;
    ColumnStatistics *columns = ARENA_ARRAY(arena, count, ColumnStatistics);
    Moments *moments = ARENA_ARRAY(arena, count, Moments);
    double *values = ARENA_ARRAY(arena, schema_row_size(schema), double);
    if (!arena_check(arena, error)) return NULL;
    for (const Span *span = part->spans; span < part->spans + part->count; span++)
        for (size_t row = span->rows.begin; row < span->rows.end; row++) {
            dataset_read(part->data, span->run, row, values);
            for (size_t i = 0; i < schema->targets; i++)
                moments_add(&moments[i], values + i, part->data->runs[span->run].items,
                            schema->targets);
            for (size_t i = 0; i < schema->controls; i++)
                moments_add(&moments[schema->targets + i], values + schema_outputs(schema) + i, 1,
                            1);
        }
    for (size_t i = 0; i < count; i++) {
        columns[i] = moments_result(moments[i]);
        if (columns[i].deviation >= 1e-30 && columns[i].high - columns[i].low <= 1e30) continue;
        error_set(error,
                  "%s, column \"%s\": its spread is not between 1e-30 and 1e30; change its unit",
                  part->data->runs[0].path, schema->names ? schema->names[i] : "?");
        return NULL;
    }
    return columns;
}

void find_idle_targets(bool *idle, const ColumnStatistics *targets, size_t count,
                       const Model *one_row_model) {
    // The last bits of a double; of a float, or of six printed digits; and what is left of a sum
    // of doubles that should cancel.
    const double last_bits = 1e-14, last_digits = 2e-5, cancelled = 1e-12, unexplained = 0.9;
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        if (targets[i].high > targets[i].low)
            largest = fmax(largest, fmax(fabs(targets[i].low), fabs(targets[i].high)));
    bool all_idle = true, all_constant = true;
    for (size_t i = 0; i < count; i++) {
        const double span = targets[i].high - targets[i].low, size = fabs(targets[i].mean);
        const bool is_noise = !one_row_model || one_row_model->output_scaling[i].scale >
                                                    unexplained * targets[i].deviation;
        idle[i] = span <= last_bits * size ||
                  (is_noise && span <= fmax(last_digits * size, cancelled * largest));
        all_idle &= idle[i];
        all_constant &= span == 0;
    }
    for (size_t i = 0; all_idle && i < count; i++)
        idle[i] = !all_constant && targets[i].high == targets[i].low;
}

static double mean_roughness(const Moments *levels, const Moments *bends, size_t targets,
                             Arena *arena) {
    ColumnStatistics *columns = ARENA_ARRAY(arena, targets, ColumnStatistics);
    bool *idle = ARENA_ARRAY(arena, targets, bool);
    if (arena->exhausted) return NAN;
    for (size_t i = 0; i < targets; i++)
        columns[i] = moments_result(levels[i]);
    find_idle_targets(idle, columns, targets, NULL);
    double sum = 0, count = 0;
    for (size_t i = 0; i < targets; i++) {
        if (idle[i]) continue;
        sum += moments_variance(bends[i]) / pow(columns[i].deviation, 2);
        count++;
    }
    return sum / count;
}

double roughness_of(const Part *part) {
    const size_t targets = part->data->schema.targets,
                 row_size = schema_row_size(&part->data->schema);
    Arena arena = {0};
    Moments *levels = ARENA_ARRAY(&arena, 2 * targets, Moments);
    double *rows = ARENA_ARRAY(&arena, 3 * row_size, double);
    const RandomKey key = random_key(0, RANDOM_SAMPLE, 0, 0);
    for (size_t sample = 0; levels && rows && part->count && sample < ROUGHNESS_SAMPLES; sample++) {
        const Span *span = &part->spans[sample * part->count / ROUGHNESS_SAMPLES];
        if (range_size(span->rows) < 3) continue;
        const size_t first =
            span->rows.begin + random_below(key, sample, range_size(span->rows) - 2);
        for (size_t i = 0; i < 3; i++)
            dataset_read(part->data, span->run, first + i, rows + i * row_size);
        for (size_t i = 0; i < targets; i++) {
            const double bend = rows[i] - 2 * rows[row_size + i] + rows[2 * row_size + i];
            moments_add(&levels[i], rows + i, 1, 1);
            moments_add(&levels[targets + i], &bend, 1, 1);
        }
    }
    const double roughness =
        levels ? mean_roughness(levels, levels + targets, targets, &arena) : NAN;
    arena_free(&arena);
    return roughness;
}

bool model_from_statistics(Model *model, Arena *arena, const Schema *schema,
                           const ColumnStatistics *columns, bool scaled, Error *error) {
    if (!model_create(model, arena, schema, error)) return false;
    const ColumnStatistics *inputs = columns + schema->targets - schema_fed_back(schema);
    for (size_t i = 0; i < schema_item_inputs(schema); i++) {
        model->input_bounds[i] = (Bounds){inputs[i].low, inputs[i].high};
        if (scaled) model->input_scaling[i] = (Scaling){inputs[i].mean, inputs[i].deviation};
    }
    for (size_t i = 0; scaled && i < schema->targets; i++)
        model->output_scaling[i] = (Scaling){columns[i].mean, columns[i].deviation};
    return true;
}
