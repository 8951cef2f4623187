// Backpropagation through time. A tape records a network's steps over a batch of sequences, then
// plays them backwards. Its matrices have a row for each step and sequence: step * sequences + s.
//
// A team shares the work out by units. Every member makes each call, and finds the team in step
// when the call returns.
#ifndef NN_TAPE_H
#define NN_TAPE_H

#include "base/team.h"
#include "nn/dropout.h"
#include "nn/layer.h"

typedef struct {
    Matrix gates, recurrent;
    Matrix hidden, memory; // the state before the first step comes first
    Matrix output;         // what the next layer reads: `hidden`, or a copy with dropout
    bool drops;
} LayerRecord;

typedef struct {
    const Network *network;
    Kernels kernels;
    size_t steps, sequences;
    size_t first_scored; // the head runs, and gradients enter, from this step on
    Dropout dropout;
    bool carries_state;

    Matrix input;           // the caller fills this before tape_forward,
    Matrix output;          // reads this after it,
    Matrix output_gradient; // and fills this before tape_backward

    LayerRecord *records;
    Matrix hidden_gradient, memory_gradient;
    float *transposed; // weights; each member of the team has an equal part
    size_t transposed_size;
    float *scratch;
    size_t scratch_size; // for each member of the team
} Tape;

// Expects the fields from `network` to `dropout` to be set, and sets the rest. The state is zero.
bool tape_prepare(Tape *tape, Arena *arena, size_t team_size, Error *error);

// Sets the state from which each sequence starts: the one that it had after `resume_after[s]`
// steps of the last pass, or zero for 0. For one thread to call.
void tape_carry_state(Tape *tape, const size_t *resume_after);

// A sequence's state as plain values: each recurrent layer's padded units, and then their memory.
// It is read as it was after this many steps of the last pass, and written as if after any number.
void tape_read_state(const Tape *tape, size_t sequence, size_t steps, float *state);
void tape_write_state(const Tape *tape, size_t sequence, const float *state);

void tape_forward(const Tape *tape, Team team);

// Overwrites `gradient`, which is laid out like the parameters. Uses up the recorded gates.
void tape_backward(const Tape *tape, Team team, float *gradient);

#endif
