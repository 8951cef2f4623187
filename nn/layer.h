// One step of one layer: its two products and its cell, a tile at a time, so that the sums are
// still in the cache when the gates read them. Training and inference both come through here.
#ifndef NN_LAYER_H
#define NN_LAYER_H

#include "nn/network.h"

typedef struct {
    const MatrixKernels *matrix;
    const CellKernels *cell;
} Kernels;

static inline Kernels kernels_for(Isa isa) {
    return (Kernels){matrix_kernels(isa), cell_kernels(isa)};
}

typedef struct {
    ConstMatrix input;
    // All of the layer's blocks. `gates` and `recurrent` may be NULL if no backward pass follows.
    CellTile tile;
    size_t fresh_rows; // this many rows at the start have a zero state, which spares a product
} LayerStep;

// The floats of scratch memory that each thread needs for steps of up to this many rows.
size_t layer_scratch_size(const Layer *layer, size_t rows);

// Computes these blocks of units, from all of the input and all of the state before.
void layer_forward(Kernels kernels, const Layer *layer, const float *parameters,
                   const LayerStep *step, Range blocks, float *scratch);

// These rows and blocks of a tile. Matrices that are NULL stay so.
CellTile tile_part(const CellTile *tile, size_t gates, Range rows, Range blocks);

#endif
