#include "train/settings.h"

#include "train/order.h"

#include <string.h>

enum {
    LEAST_TRAINING_STEPS = 4,
    MOST_UPDATES = 20000,
    LEAST_EPOCHS = 5,
    MOST_EPOCHS = 600,
};
// The arithmetic that a default run may take: about half a minute on two AVX2 cores.
static const double MULTIPLY_ADDS = 2e12;

TrainSettings settings_open(Isa isa) {
    return (TrainSettings){.layers = OPEN,
                           .hidden = OPEN,
                           .dense_before = OPEN,
                           .dense_after = OPEN,
                           .linear = OPEN,
                           .window = OPEN,
                           .batch = OPEN,
                           .dropout = NAN,
                           .rate = NAN,
                           .clip = NAN,
                           .weight_decay = NAN,
                           .decay = NAN,
                           .epochs = OPEN,
                           .patience = OPEN,
                           .max_steps = OPEN,
                           .time_limit = NAN,
                           .threads = 1,
                           .isa = isa};
}

bool settings_are_paper(const TrainSettings *settings) {
    return settings->preset != NULL;
}

bool settings_are_windowed(const TrainSettings *settings) {
    return strcmp(settings->mode, "windowed") == 0;
}

size_t settings_rows_a_step(const TrainSettings *settings) {
    return settings->batch * (settings_are_windowed(settings) ? 1 : settings->window);
}

bool split_is_simulation(const Split *split) {
    const Schema *schema = &split->training.data->schema;
    return schema->feedback && (schema->particles || split->by_runs);
}

static void suggest_count(size_t *setting, size_t value) {
    if (*setting == OPEN) *setting = value;
}

static void suggest_real(double *setting, double value) {
    if (isnan(*setting)) *setting = value;
}

static void suggest_text(const char **setting, const char *value) {
    if (!*setting) *setting = value;
}

void settings_apply_preset(TrainSettings *s) {
    if (!settings_are_paper(s)) return;
    suggest_text(&s->cell, "lstm");
    suggest_count(&s->layers, 5);
    suggest_count(&s->hidden, 350);
    suggest_count(&s->dense_before, 0);
    suggest_count(&s->dense_after, 0);
    suggest_count(&s->linear, 0);
    suggest_text(&s->mode, "windowed");
    suggest_count(&s->window, 10);
    suggest_count(&s->batch, 64);
    suggest_text(&s->loss, "last");
    suggest_real(&s->dropout, 0.2);
    suggest_real(&s->rate, 1e-3);
    suggest_real(&s->clip, 0);
    suggest_real(&s->weight_decay, 0);
    suggest_real(&s->decay, 0.95);
    suggest_count(&s->epochs, 200);
    suggest_count(&s->patience, 20);
}

void settings_adopt(TrainSettings *s, const Model *model) {
    const Network *network = &model->network;
    s->layers = s->dense_before = s->dense_after = 0;
    for (size_t l = 0; l + 1 < network->layer_count; l++) {
        const Layer *layer = &network->layers[l];
        if (layer->shape.recurrent) {
            s->cell = cell_name(layer->kind);
            s->hidden = layer->width;
            s->layers++;
        } else {
            s->activation = cell_name(layer->kind);
            *(s->layers ? &s->dense_after : &s->dense_before) = layer->width;
        }
    }
    s->linear = model->linear.rows;
    suggest_text(&s->mode, model->window ? "windowed" : "streaming");
    if (model->window) suggest_count(&s->window, model->window);
}

size_t settings_plan_layers(const TrainSettings *s, size_t outputs, LayerPlan plans[MAX_LAYERS]) {
    size_t count = 0;
    if (s->dense_before) plans[count++] = (LayerPlan){cell_named(s->activation), s->dense_before};
    for (size_t l = 0; l < s->layers && count + 2 < MAX_LAYERS; l++)
        plans[count++] = (LayerPlan){cell_named(s->cell), s->hidden};
    if (s->dense_after) plans[count++] = (LayerPlan){cell_named(s->activation), s->dense_after};
    plans[count++] = (LayerPlan){cell_named("identity"), outputs};
    return count;
}

static size_t parameter_estimate(const TrainSettings *s, const Schema *schema) {
    LayerPlan plans[MAX_LAYERS];
    const size_t count = settings_plan_layers(s, schema_outputs(schema), plans);
    size_t inputs = schema_inputs(schema), parameters = 0;
    for (size_t l = 0; l < count; inputs = plans[l++].width) {
        const CellShape shape = cell_shape(plans[l].kind);
        parameters += shape.gates * plans[l].width * (inputs + shape.recurrent * plans[l].width);
    }
    return parameters;
}

static size_t suitable_width(size_t steps, size_t inputs) {
    if (steps < 500) return 16;
    if (steps < 4000) return 32;
    return inputs > 32 && steps >= 20000 ? 128 : 64;
}

static void suggest_length(TrainSettings *s, const Schema *schema, size_t sequences) {
    const size_t batches = divide_up(sequences, s->batch);
    const double work = 3.0 * (double)(parameter_estimate(s, schema) * s->window * s->batch);
    size_t updates = MOST_UPDATES;
    if (isnan(s->time_limit)) updates = size_min(updates, (size_t)(MULTIPLY_ADDS / work));
    const size_t epochs = size_clamp(divide_up(updates, batches), LEAST_EPOCHS, MOST_EPOCHS);
    suggest_count(&s->epochs, s->max_steps == OPEN ? epochs : divide_up(s->max_steps, batches) + 1);
    suggest_count(&s->patience, size_max(s->epochs / 2, 20));
}

bool settings_complete(TrainSettings *s, const Split *split, Error *error) {
    const Part *training = &split->training;
    const Schema *schema = &training->data->schema;
    const size_t lead = schema_lead(schema);
    const size_t steps = part_size(training) - lead * training->count;
    const size_t longest = size_max(part_longest(training), lead) - lead;
    suggest_text(&s->mode, "streaming");
    const bool windowed = settings_are_windowed(s);
    const size_t least = windowed && s->window != OPEN ? s->window : 1;
    if (steps < LEAST_TRAINING_STEPS || longest < least)
        return FAIL(error,
                    "%s is too short: its training part has %zu rows, at most %zu without a "
                    "break, and needs %zu",
                    training->data->runs[0].path, part_size(training), part_longest(training),
                    size_max(least, LEAST_TRAINING_STEPS) + lead);

    suggest_text(&s->cell, "lstm");
    suggest_count(&s->layers, 1);
    suggest_count(&s->hidden, suitable_width(steps, schema_inputs(schema)));
    suggest_count(&s->dense_before, 0);
    suggest_count(&s->dense_after, 0);
    suggest_text(&s->activation, "relu");
    suggest_count(&s->window, windowed ? size_clamp(longest / 2, 1, 16) : 32);
    s->window = size_min(s->window, longest);
    suggest_text(&s->loss, windowed ? "last" : "all");
    if (windowed && s->linear != OPEN && s->linear > s->window)
        return FAIL_WRONG_CALL(error, "a linear path of %zu rows does not fit a window of %zu",
                               s->linear, s->window);

    size_t sequences = 0;
    for (size_t i = 0; i < training->count; i++)
        sequences +=
            order_sequences(range_size(training->spans[i].rows) - lead, s->window, !windowed);
    suggest_count(&s->batch, size_clamp(sequences / 16, 1, windowed ? 64 : 32));
    s->batch = size_min(s->batch, sequences);
    suggest_real(&s->dropout, 0);
    suggest_real(&s->rate, s->hidden <= 64 ? 1e-2 : 0.64 / (double)s->hidden);
    suggest_real(&s->clip, 1);
    suggest_real(&s->weight_decay, 0);
    suggest_length(s, schema, sequences);
    return true;
}
