// Backpropagation through time on the card, after nn/tape.h. Its rows are step * sequences + s.
//
// A recurrent layer goes through cuDNN if that fits, and otherwise through cuBLAS and our cells.
// cuDNN gives no memory from the middle of a sequence, where a carried state may be taken, and in
// bf16 it would keep states and gradients narrow too.
#ifndef NN_CUDA_TAPE_H
#define NN_CUDA_TAPE_H

#include "nn/cuda/cudnn_layer.h"

typedef struct {
    CudnnLayer *cudnn; // or NULL
    Operand gates, recurrent;
    Operand hidden; // the state before the first step comes first
    float *memory;
    Operand output; // what the next layer reads: `hidden`, or a copy with dropout
    bool drops;
} GpuRecord;

typedef struct {
    const GpuNetwork *network;
    size_t steps, sequences;
    size_t first_scored; // the head runs, and gradients enter, from this step on
    bool carries_state;  // the caller writes the first states; otherwise they are zero
    bool may_use_cudnn;
    Dropout dropout;
    const uint64_t *draw; // on the card

    Operand input;          // the caller fills this before the forward pass,
    const float *output;    // reads this after it,
    float *output_gradient; // and fills this before the backward pass

    GpuRecord *records;
    float *flows[2]; // the gradients of the layers' outputs, by turns
    float *step_sums, *hidden_gradient, *memory_gradient, *ones;
} GpuTape;

// Expects the fields from `network` to `draw` to be set, and sets the rest.
bool gpu_tape_prepare(GpuTape *tape, Arena *arena, Error *error);

void gpu_tape_forward(const GpuTape *tape);

// Overwrites `gradient`, which is laid out like the card's parameters.
void gpu_tape_backward(const GpuTape *tape, float *gradient);

#endif
