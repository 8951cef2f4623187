// A network's running state for a batch of sequences, in either mode.
//
// A window of N is kept as N states of staggered age. Each frame starts a new one and advances
// them all as N rows of one product, so the weights are read once and not N times. The oldest has
// then seen exactly the window. Rows are ordered by age, and ageing is free: a step writes its
// result one age further on.
#ifndef INFER_STACK_H
#define INFER_STACK_H

#include "base/team.h"
#include "nn/layer.h"

typedef struct {
    Matrix hidden[2], memory[2]; // before and after a step, by turns
} LayerState;

typedef struct {
    const Network *network;
    Kernels kernels;
    size_t sequences;
    size_t ages;  // 1 when streaming
    size_t shift; // the rows by which a step moves the state on; 0 when streaming
    size_t turn;
    Matrix input;
    LayerState *states;
} Stack;

bool stack_create(Stack *stack, Arena *arena, const Network *network, Isa isa, size_t sequences,
                  size_t window, Error *error);

// The floats that each thread needs for a step.
size_t stack_scratch_size(const Stack *stack);

// Resets all sequences, and goes on with this many: at most as many as at first.
void stack_restart(Stack *stack, size_t sequences);

void stack_reset(const Stack *stack, size_t sequence);

// The caller writes a row of `input` for each sequence, padded to 16 rows, then calls this.
void stack_spread_input(const Stack *stack, Range sequences);

// For every member of a team. Returns the outputs, a row for each sequence.
ConstMatrix stack_step(const Stack *stack, Team team, float *scratch);

// For one thread, after the team has finished a step.
static inline void stack_end_step(Stack *stack) {
    stack->turn ^= 1;
}

#endif
