// A model: output = unscale(network(z) + linear(last rows of z)), where z is the scaled input.
//
// Scaling and the linear path work on one item at a time: its targets, if they are fed back, and
// then the controls. All particles share them.
#ifndef NN_MODEL_H
#define NN_MODEL_H

#include "nn/network.h"
#include "nn/schema.h"

enum { MAX_WINDOW = 1 << 16, MAX_LINEAR_ROWS = 1024 };

typedef struct {
    real offset, scale; // value = offset + scale * scaled
} Scaling;

static inline GPU_TOO float scaled_value(real value, Scaling scaling) {
    return (float)(value - scaling.offset) / (float)scaling.scale;
}

typedef struct {
    real low, high;
} Bounds;

// How fast a quantity moved in training, in its own units for each row.
typedef struct {
    real step;  // the RMS change; 0 if unknown
    real drift; // the most that counts as steady drift
} Pace;

// Where a model's own forecasts belong. It has an entry for each target; and with particles, for a
// group's RMS radius and then for its middle along each axis. Infinite bounds hold anything.
typedef struct {
    Bounds *bounds;
    Pace *paces;
} Envelope;

typedef struct {
    size_t rows;    // K; 0 for none
    size_t stride;  // rows * item inputs, padded with zeros to a multiple of 16
    float *weights; // [targets, stride], oldest row first
    // `weights` is [rows, targets]: each target sees only itself. It suits very wide data. In a
    // model file it has one row.
    bool diagonal;
} LinearPath;

typedef struct {
    Schema schema;
    Network network;         // no layers in a purely linear model
    size_t window;           // 0 for streaming
    Scaling *input_scaling;  // [item inputs]
    Bounds *input_bounds;    // [item inputs]: the range met in training
    Scaling *output_scaling; // [targets]
    LinearPath linear;
    Envelope envelope;
    // For the per-particle layout: the reach of the widest neighbour sums, and [features].
    double neighbour_reach;
    Scaling *feature_scaling;
    uint16_t warmup; // the fewest known rows that its forecasts were validated from; 0 if unknown
    bool unfinished; // its training did not reach its end
} Model;

static inline size_t schema_fed_back(const Schema *schema) {
    return schema->feedback ? schema->targets : 0;
}

static inline size_t schema_item_inputs(const Schema *schema) {
    return schema_fed_back(schema) + schema->controls;
}

static inline size_t envelope_size(const Schema *schema) {
    return schema->particles ? 2 * schema->targets + 1 : schema->targets;
}

// The fewest known rows that a forecast needs.
static inline uint16_t model_warmup(const Model *model) {
    return model->warmup ? model->warmup : (uint16_t)size_max(model->linear.rows, 1);
}

// What the network takes and gives in one of its rows: a whole row of data, or one particle.
size_t network_inputs_for(const Schema *schema);

static inline size_t network_outputs_for(const Schema *schema) {
    return schema->per_particle ? schema->targets : schema_outputs(schema);
}

// A streaming model with no network, no linear path, no scaling and no bounds.
bool model_create(Model *model, Arena *arena, const Schema *schema, Error *error);

// For a model that records no envelope: the most that its inputs' bounds and its features tell.
void envelope_from_inputs(const Model *model);

// Bounds that watch a quantity with this range, unless it varied by no more than rounding.
Bounds envelope_bounds(double low, double high);

// A path with zero weights.
bool linear_path_create(LinearPath *path, Arena *arena, const Schema *schema, size_t rows,
                        Error *error);

bool linear_path_create_diagonal(LinearPath *path, Arena *arena, const Schema *schema,
                                 Error *error);

// A model that repeats the last row's targets, around these offsets, to keep precision.
bool model_create_persistence(Model *model, Arena *arena, const Schema *schema,
                              const Scaling *target_scaling, Error *error);

// Whether a value lies outside its bounds by more than half of their span.
static inline bool bounds_far_exceeded(Bounds bounds, real value) {
    const real size = bounds.high < 0 ? -bounds.high : bounds.high;
    const real margin = (bounds.high - bounds.low) / 2 + size * 1e-6F;
    return value < bounds.low - margin || value > bounds.high + margin;
}

#endif
