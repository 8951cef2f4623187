// One recurrent layer through cuDNN, over whole sequences from a zero state.
//
// cuDNN reads the layer's parameters where they lie. It gets one layer at a time, so that the
// dropout between layers is ours, with the masks that the CPU draws.
#ifndef NN_CUDA_CUDNN_LAYER_H
#define NN_CUDA_CUDNN_LAYER_H

#include "nn/cuda/network.h"

typedef struct CudnnLayer CudnnLayer;

// NULL if cuDNN has no such cell or length, or after a failure. The layers of a network share one
// handle: pass any that there is already as `sibling`.
CudnnLayer *cudnn_layer_create(Arena *arena, const GpuNetwork *network, const GpuLayer *layer,
                               size_t steps, size_t sequences, const CudnnLayer *sibling);

// The arrays are [steps, sequences, padded width].
void cudnn_layer_forward(const CudnnLayer *self, const float *input, float *output);

// After a forward pass on the same arrays. It overwrites the layer's part of `gradient`.
void cudnn_layer_backward(const CudnnLayer *self, const float *input, const float *output,
                          const float *output_gradient, float *input_gradient, float *gradient);

#endif
