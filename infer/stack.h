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
    float *scratch;
    size_t scratch_size; // for each thread
} Stack;

bool stack_create(Stack *stack, Arena *arena, const Network *network, Isa isa, size_t sequences,
                  size_t window, size_t threads, Error *error);

void stack_reset(const Stack *stack, size_t sequence);

void stack_set_input(const Stack *stack, size_t sequence, const float *input);

// For every member of a team. Returns the outputs, a row for each sequence.
ConstMatrix stack_step(const Stack *stack, Team team);

// For one thread, after the team has finished a step.
static inline void stack_end_step(Stack *stack) {
    stack->turn ^= 1;
}

#endif
