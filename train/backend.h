// The arithmetic of training, behind the two calls that the training loop makes.
#ifndef TRAIN_BACKEND_H
#define TRAIN_BACKEND_H

#include "train/examples.h"

typedef struct {
    size_t steps, batch_size;
    bool last_step_only; // the loss; otherwise it is on every step
    bool streaming;      // sequences may take over a state
    float dropout;
    uint64_t seed;
    size_t threads;
    Isa isa;
} BackendOptions;

typedef struct {
    double rate;
    double clip; // the largest norm of the gradient; 0 for no limit
    double weight_decay;
} Update;

typedef struct Backend Backend;

// It changes the network's parameters in place.
Backend *backend_create(Arena *arena, const Network *network, BackendOptions options, Error *error);

typedef struct {
    double sum; // of squared errors
    size_t count;
} Loss;

// Gathers a batch, and finds the gradient of its mean square error. `draw` picks the dropout masks.
Loss backend_learn(Backend *backend, const Examples *examples, const Sequence *batch,
                   uint64_t draw);

// One step of Adam along that gradient. Returns its norm before clipping, or 0 with no limit.
double backend_update(Backend *backend, Update update);

// The gradient, laid out like the parameters. Valid until backend_update.
void backend_read_gradient(const Backend *backend, float *gradient);

#endif
