// A network: a list of layers over one flat array of parameters.
//
// The array is always packed, for training and inference alike. A weight matrix is stored as
// [inputs, panels], and each block of 16 units has one panel for each gate, side by side. Padding
// is zero and has zero gradient, so an optimiser can treat the array as one vector.
#ifndef NN_NETWORK_H
#define NN_NETWORK_H

#include "nn/cell.h"

enum { MAX_LAYERS = 64, MAX_WIDTH = 1 << 16 };

typedef struct {
    CellKind kind;
    size_t width;
} LayerPlan;

// A layer's tensors. Dense layers have only the first two.
typedef enum { INPUT_WEIGHTS, INPUT_BIAS, STATE_WEIGHTS, STATE_BIAS, PART_COUNT } LayerPart;

typedef struct {
    CellKind kind;
    CellShape shape;
    size_t inputs, width;
    size_t blocks;             // of 16 units
    size_t offset[PART_COUNT]; // into the parameters, or into a gradient
} Layer;

typedef struct {
    size_t layer_count;
    const Layer *layers;
    size_t size; // floats in `parameters`, with the padding
    float *parameters;
} Network;

// Lays the layers out, and leaves `parameters` NULL.
bool network_plan(Network *network, Arena *arena, size_t inputs, const LayerPlan *plans,
                  size_t layer_count, Error *error);

// The same, with all parameters zero.
bool network_create(Network *network, Arena *arena, size_t inputs, const LayerPlan *plans,
                    size_t layer_count, Error *error);

// PyTorch's initial values.
void network_randomize(const Network *network, uint64_t seed);

// Without the padding: what PyTorch would count.
size_t network_parameter_count(const Network *network);

// The index after the last recurrent layer. The layers from here on see one step at a time.
size_t network_head_start(const Network *network);

static inline size_t layer_panels(const Layer *layer) {
    return layer->blocks * layer->shape.gates;
}

static inline LayerPart layer_part_count(const Layer *layer) {
    return layer->shape.recurrent ? PART_COUNT : STATE_WEIGHTS;
}

// In PyTorch a part is [part_rows, part_columns]; a bias has one column.
static inline size_t part_rows(const Layer *layer) {
    return layer->shape.gates * layer->width;
}

static inline size_t part_columns(const Layer *layer, LayerPart part) {
    return part == INPUT_WEIGHTS ? layer->inputs : part == STATE_WEIGHTS ? layer->width : 1;
}

static inline Matrix part_matrix(const Layer *layer, LayerPart part, float *packed) {
    return (Matrix){packed + layer->offset[part], part_columns(layer, part) * PANEL};
}

static inline ConstMatrix part_const_matrix(const Layer *layer, LayerPart part,
                                            const float *packed) {
    return (ConstMatrix){packed + layer->offset[part], part_columns(layer, part) * PANEL};
}

// Between PyTorch's layout and an array laid out like the parameters.
void part_pack(const Layer *layer, LayerPart part, const float *plain, float *packed);
void part_unpack(const Layer *layer, LayerPart part, const float *packed, float *plain);

#endif
