// A network on the card. Its parameters are one flat array there too, but each piece is PyTorch's
// tensor with zeros for padding, and a layer's pieces lie as cuDNN wants them.
#ifndef NN_CUDA_NETWORK_H
#define NN_CUDA_NETWORK_H

#include "base/cuda/gpu.h"
#include "nn/cuda/jobs.h"
#include "nn/network.h"

typedef struct {
    const Layer *plan;
    const GpuCell *cell;
    size_t inputs, width, sums; // padded; a row has `sums` of those, for all gates
    size_t offset[PIECE_COUNT], size;
} GpuLayer;

typedef struct {
    Gpu *gpu;
    DeviceMath math;
    Network plan;
    GpuLayer *layers;
    size_t size;
    Operand parameters;
    float *packed; // room for an array in the CPU's layout, on its way in or out
} GpuNetwork;

// Opens a queue on the device, and copies the parameters.
bool gpu_network_create(GpuNetwork *network, Arena *arena, const Network *plan,
                        const Device *device, Error *error);

// Between arrays that are laid out like the parameters, on the card and on the host. Both wait.
void gpu_network_write(const GpuNetwork *network, Operand to, const float *packed);
void gpu_network_read(const GpuNetwork *network, float *packed, Operand from);

// Zeroed, with a narrow copy if the network's math reads one.
Operand operand_create(const GpuNetwork *network, size_t rows, size_t width);

// For a product with the network's math.
static inline GpuMatrix operand_matrix(Operand operand, size_t stride, bool transposed) {
    return (GpuMatrix){operand.narrow ? (void *)operand.narrow : operand.values, stride,
                       transposed};
}

// The padded columns of a weight matrix.
static inline size_t gpu_piece_columns(const GpuLayer *layer, LayerPiece piece) {
    return piece == INPUT_WEIGHTS ? layer->inputs : piece == STATE_WEIGHTS ? layer->width : 1;
}

// sums = input W', without the bias.
void gpu_layer_multiply(const GpuNetwork *network, const GpuLayer *layer, LayerPiece weights,
                        float *sums, Operand input, size_t rows);

// Finishes a step whose input product is in the tile: the recurrent product, and then the cell.
// The caller sets the job from `tile` and from `gate_rows` on; `before` is the state.
void gpu_layer_step(const GpuNetwork *network, const GpuLayer *layer, ForwardJob job,
                    Operand before, size_t rows);

#endif
