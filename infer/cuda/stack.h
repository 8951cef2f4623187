// A network's running state on the card, with the staggered windows of infer/stack.h.
#ifndef INFER_CUDA_STACK_H
#define INFER_CUDA_STACK_H

#include "infer/cuda/jobs.h"
#include "nn/cuda/network.h"

typedef struct {
    GpuState turns[2]; // before and after a step; a dense layer has only the first
} GpuLayerState;

typedef struct {
    const GpuNetwork *network;
    size_t sequences, ages;
    size_t shift;  // the rows by which a step moves the state on; 0 when streaming
    size_t turn;   // the caller changes it after each step
    Operand input; // a row for each sequence
    GpuLayerState *states;
    float *input_sums, *state_sums;
    size_t saved_size; // the floats in a sequence's state
} GpuStack;

bool gpu_stack_create(GpuStack *stack, Arena *arena, const GpuNetwork *network, size_t sequences,
                      size_t window, Error *error);

// Returns where the outputs will be, a row for each sequence.
const float *gpu_stack_step(const GpuStack *stack);

// `resets` is on the card, with a flag for each run.
void gpu_stack_reset(const GpuStack *stack, const bool *resets, size_t sequences_a_run);

// Between these sequences' states and `saved`, which is on the card.
void gpu_stack_save(const GpuStack *stack, Range sequences, float *saved, bool restores);

#endif
