#include "nn/layer.h"

enum {
    MOST_TILE_ROWS = 192,
    TILE_LINES = 256, // of input sums, and as many recurrent: 32 KiB together
    LEAST_TILE_BLOCKS = 2,
};

static Matrix optional_part(Matrix m, size_t row, size_t panel) {
    return m.data ? matrix_from(m, row, panel) : m;
}

CellTile tile_part(const CellTile *tile, size_t gates, Range rows, Range blocks) {
    const size_t row = rows.begin, block = blocks.begin;
    return (CellTile){.rows = range_size(rows),
                      .blocks = range_size(blocks),
                      .gates = optional_part(tile->gates, row, block * gates),
                      .recurrent = optional_part(tile->recurrent, row, block * gates),
                      .hidden_before = optional_part(tile->hidden_before, row, block),
                      .memory_before = optional_part(tile->memory_before, row, block),
                      .hidden = matrix_from(tile->hidden, row, block),
                      .memory = optional_part(tile->memory, row, block)};
}

size_t layer_scratch_size(const Layer *layer, size_t rows) {
    const size_t least = size_min(rows, MOST_TILE_ROWS) * LEAST_TILE_BLOCKS * layer->shape.gates;
    return 2 * size_min(size_max(least, TILE_LINES), rows * layer_panels(layer)) * PANEL;
}

// sums = input W + b, for the panels from `panel` on.
static Product affine(const Layer *layer, const float *parameters, LayerPiece weights, size_t panel,
                      Matrix sums, ConstMatrix input, const CellTile *tile) {
    return (Product){
        .c = sums,
        .a = input,
        .b = const_matrix_from(piece_const_matrix(layer, weights, parameters), 0, panel),
        .rows = tile->rows,
        .depth = piece_columns(layer, weights),
        .panels = tile->blocks * layer->shape.gates,
        .bias = parameters + layer->offset[weights + 1] + panel * PANEL};
}

static void forward_tile(Kernels kernels, const Layer *layer, const float *parameters,
                         const LayerStep *step, Range rows, Range blocks, float *scratch) {
    const size_t gates = layer->shape.gates, panel = blocks.begin * gates;
    CellTile tile = tile_part(&step->tile, gates, rows, blocks);
    const size_t stride = tile.rows * PANEL;
    if (!tile.gates.data) tile.gates = (Matrix){scratch, stride};
    if (!tile.recurrent.data)
        tile.recurrent = (Matrix){scratch + tile.blocks * gates * stride, stride};

    const Product from_input = affine(layer, parameters, INPUT_WEIGHTS, panel, tile.gates,
                                      const_matrix_from(step->input, rows.begin, 0), &tile);
    kernels.matrix->multiply(&from_input);
    if (layer->shape.recurrent) {
        const size_t fresh = size_clamp(step->fresh_rows, rows.begin, rows.end) - rows.begin;
        const Matrix state = matrix_from(step->tile.hidden_before, rows.begin + fresh, 0);
        Product from_state =
            affine(layer, parameters, STATE_WEIGHTS, panel, matrix_from(tile.recurrent, fresh, 0),
                   matrix_const(state), &tile);
        from_state.rows -= fresh;
        kernels.matrix->multiply(&from_state);
        if (fresh) {
            from_state.c = tile.recurrent;
            from_state.rows = fresh;
            from_state.depth = 0;
            kernels.matrix->multiply(&from_state);
        }
    }
    kernels.cell->cells[layer->kind].forward(&tile);
}

void layer_forward(Kernels kernels, const Layer *layer, const float *parameters,
                   const LayerStep *step, Range blocks, float *scratch) {
    const size_t all_rows = step->tile.rows, tile_rows = even_piece(all_rows, MOST_TILE_ROWS);
    const size_t fitting = TILE_LINES / (tile_rows * layer->shape.gates);
    const size_t tile_blocks = size_max(fitting - fitting % 4, LEAST_TILE_BLOCKS);
    for (size_t row = 0; row < all_rows; row += tile_rows)
        for (size_t block = blocks.begin; block < blocks.end; block += tile_blocks)
            forward_tile(kernels, layer, parameters, step,
                         (Range){row, size_min(row + tile_rows, all_rows)},
                         (Range){block, size_min(block + tile_blocks, blocks.end)}, scratch);
}
