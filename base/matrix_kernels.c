// The matrix product: one register tile, specialised by the compiler for each shape that fits.
#include "base/matrix.h"
#include "base/vec.h"

enum {
    PANEL_VECS = PANEL / VEC_LANES,
    MAX_TILE_ROWS = 12,
    MAX_TILE_PANELS = 4,
    // A block of `a` stays in the second-level cache while the panels of `b` pass by.
    BLOCK_ROWS = 192,
    BLOCK_DEPTH = 384,
};

// A tile needs registers for its sums, one row of `b`, and one value of `a`.
ALWAYS_INLINE bool tile_fits(size_t rows, size_t panels) {
    return rows * panels == 1 || (rows + 1) * panels * PANEL_VECS + 1 <= VEC_REGISTERS;
}

// Where a row's v-th vector lies.
ALWAYS_INLINE size_t vec_offset(size_t stride, size_t v) {
    return v / PANEL_VECS * stride + v % PANEL_VECS * VEC_LANES;
}

// While a tile works, it fetches its share of the panels of `b` that come next, which hides the
// wait for weights that are not in the cache. Both figures are in bytes; `start` is from `b`.
typedef struct {
    size_t start, step;
} Lookahead;

// `rows`, `panels` and `transposed` are constants wherever this is inlined.
ALWAYS_INLINE void tile(const Product *p, Lookahead ahead, size_t rows, size_t panels,
                        bool transposed) {
    if (!tile_fits(rows, panels)) __builtin_unreachable();
    const size_t vecs = panels * PANEL_VECS;
    const Matrix c = p->c;
    vec sums[MAX_TILE_ROWS][MAX_TILE_PANELS * PANEL_VECS];
#pragma GCC unroll 16
    for (size_t v = 0; v < vecs; v++) {
        const vec bias = p->bias ? vec_load(p->bias + v * VEC_LANES) : vec_splat(0);
#pragma GCC unroll 16
        for (size_t r = 0; r < rows; r++)
            sums[r][v] =
                p->accumulate ? vec_load(c.data + r * PANEL + vec_offset(c.stride, v)) : bias;
    }

    const size_t run = transposed ? p->depth : PANEL; // the depth over which `a` steps evenly
    const float *b = p->b.data;
    const char *next = (const char *)b + ahead.start;
    for (size_t done = 0; done < p->depth; done += run) {
        const float *a = p->a.data + done / PANEL * p->a.stride;
        const float *const b_end = b + size_min(run, p->depth - done) * PANEL;
        for (; b != b_end; b += PANEL, a += transposed ? PANEL : 1) {
#pragma GCC unroll 4
            for (size_t panel = 0; panel < panels; panel++)
                __builtin_prefetch(next + panel * p->b.stride * sizeof(float), 0, 2);
            next += ahead.step;
            vec b_row[MAX_TILE_PANELS * PANEL_VECS];
#pragma GCC unroll 16
            for (size_t v = 0; v < vecs; v++)
                b_row[v] = vec_load(b + vec_offset(p->b.stride, v));
#pragma GCC unroll 16
            for (size_t r = 0; r < rows; r++) {
                const vec value = vec_splat(a[transposed ? r : r * PANEL]);
#pragma GCC unroll 16
                for (size_t v = 0; v < vecs; v++)
                    sums[r][v] = vec_fma(value, b_row[v], sums[r][v]);
            }
        }
    }

#pragma GCC unroll 16
    for (size_t v = 0; v < vecs; v++)
#pragma GCC unroll 16
        for (size_t r = 0; r < rows; r++)
            vec_store(c.data + r * PANEL + vec_offset(c.stride, v), sums[r][v]);
}

ALWAYS_INLINE void tile_with_rows(const Product *p, Lookahead ahead, size_t rows, bool transposed) {
    switch (p->panels) {
    case 1: tile(p, ahead, rows, 1, transposed); break;
    case 2: tile(p, ahead, rows, 2, transposed); break;
    case 3: tile(p, ahead, rows, 3, transposed); break;
    default: tile(p, ahead, rows, 4, transposed); break;
    }
}

ALWAYS_INLINE void tile_of_any_shape(const Product *p, Lookahead ahead, bool transposed) {
    switch (p->rows) {
    case 1: tile_with_rows(p, ahead, 1, transposed); break;
    case 2: tile_with_rows(p, ahead, 2, transposed); break;
    case 3: tile_with_rows(p, ahead, 3, transposed); break;
    case 4: tile_with_rows(p, ahead, 4, transposed); break;
    case 5: tile_with_rows(p, ahead, 5, transposed); break;
    case 6: tile_with_rows(p, ahead, 6, transposed); break;
    case 7: tile_with_rows(p, ahead, 7, transposed); break;
    case 8: tile_with_rows(p, ahead, 8, transposed); break;
    case 9: tile_with_rows(p, ahead, 9, transposed); break;
    case 10: tile_with_rows(p, ahead, 10, transposed); break;
    case 11: tile_with_rows(p, ahead, 11, transposed); break;
    default: tile_with_rows(p, ahead, 12, transposed); break;
    }
}

__attribute__((noinline)) static void plain_tile(const Product *p, Lookahead ahead) {
    tile_of_any_shape(p, ahead, false);
}

__attribute__((noinline)) static void transposed_tile(const Product *p, Lookahead ahead) {
    tile_of_any_shape(p, ahead, true);
}

// The product of these rows, panels and depths alone. `depth` starts on a multiple of 16.
ALWAYS_INLINE Product part_of(const Product *p, Range rows, Range panels, Range depth) {
    const size_t a_index = p->a_transposed ? matrix_index(p->a.stride, depth.begin, rows.begin)
                                           : matrix_index(p->a.stride, rows.begin, depth.begin);
    return (Product){.c = matrix_from(p->c, rows.begin, panels.begin),
                     .a = {p->a.data + a_index, p->a.stride},
                     .b = const_matrix_from(p->b, depth.begin, panels.begin),
                     .rows = range_size(rows),
                     .depth = range_size(depth),
                     .panels = range_size(panels),
                     .a_transposed = p->a_transposed,
                     .accumulate = p->accumulate || depth.begin > 0,
                     .bias = p->bias ? p->bias + panels.begin * PANEL : NULL};
}

static void multiply_block(const Product *p) {
    size_t most_rows = MAX_TILE_ROWS, tile_panels = MAX_TILE_PANELS;
    while (!tile_fits(most_rows, 1))
        most_rows--;
    // A tile must not straddle two panels of a transposed `a`.
    const size_t band = p->a_transposed ? size_min(PANEL, p->rows) : p->rows;
    const size_t tile_rows = even_piece(band, most_rows);
    while (!tile_fits(tile_rows, tile_panels))
        tile_panels--;

    // A lone tile reads `b` in one even sweep, which the processor foresees by itself.
    const size_t line = tile_rows < p->rows ? PANEL * sizeof(float) : 0;
    const size_t step = divide_up(line * tile_rows, p->rows);
    for (size_t panel = 0; panel < p->panels; panel += tile_panels) {
        Lookahead ahead = {tile_panels * p->b.stride / PANEL * line, step};
        const Range panels = {panel, size_min(panel + tile_panels, p->panels)};
        for (size_t first = 0; first < p->rows; first += band) {
            const size_t end = size_min(first + band, p->rows);
            for (size_t row = first; row < end; row += tile_rows) {
                const Range rows = {row, size_min(row + tile_rows, end)};
                const Product part = part_of(p, rows, panels, (Range){0, p->depth});
                (p->a_transposed ? transposed_tile : plain_tile)(&part, ahead);
                ahead.start += step * p->depth;
            }
        }
    }
}

static void multiply(const Product *p) {
    const size_t block_depth = round_up(even_piece(p->depth, BLOCK_DEPTH), PANEL);
    const size_t block_rows = round_up(even_piece(p->rows, BLOCK_ROWS), PANEL);
    for (size_t row = 0; row < p->rows; row += block_rows) {
        const Range rows = {row, size_min(row + block_rows, p->rows)};
        Range depth = {0, 0};
        do { // once even at no depth, to set c
            depth = (Range){depth.end, size_min(depth.end + block_depth, p->depth)};
            const Product block = part_of(p, rows, (Range){0, p->panels}, depth);
            multiply_block(&block);
        } while (depth.end < p->depth);
    }
}

static void transpose(Matrix to, ConstMatrix from, size_t rows, size_t panels) {
    for (size_t v = 0; v < panels * PANEL_VECS; v++) {
        const float *column = from.data + vec_offset(from.stride, v);
        for (size_t row = 0; row < round_up(rows, PANEL); row += VEC_LANES) {
            vec square[VEC_LANES];
#pragma GCC unroll 16
            for (size_t i = 0; i < VEC_LANES; i++)
                square[i] = row + i < rows ? vec_load(column + (row + i) * PANEL) : vec_splat(0);
            vec_transpose(square);
#pragma GCC unroll 16
            for (size_t i = 0; i < VEC_LANES; i++)
                vec_store(matrix_at(to, v * VEC_LANES + i, row), square[i]);
        }
    }
}

static void add_column_sums(float *sums, ConstMatrix m, size_t rows, size_t panels) {
    for (size_t v = 0; v < panels * PANEL_VECS; v++) {
        const float *column = m.data + vec_offset(m.stride, v);
        vec even = vec_load(sums + v * VEC_LANES), odd = vec_splat(0);
        for (size_t row = 0; row + 1 < rows; row += 2) {
            even += vec_load(column + row * PANEL);
            odd += vec_load(column + (row + 1) * PANEL);
        }
        if (rows % 2) even += vec_load(column + (rows - 1) * PANEL);
        vec_store(sums + v * VEC_LANES, even + odd);
    }
}

static void dot_rows(float *out, const float *a, size_t a_rows, const float *b, size_t b_rows,
                     size_t length) {
    if (length == 0) {
        memset(out, 0, a_rows * b_rows * sizeof(float));
        return;
    }
    for (size_t i = 0; i < a_rows; i++)
        for (size_t j = 0; j < b_rows; j++) {
            vec sum = vec_splat(0);
            for (size_t k = 0; k < length; k += VEC_LANES)
                sum = vec_fma(vec_load(a + i * length + k), vec_load(b + j * length + k), sum);
            out[i * b_rows + j] = vec_sum(sum);
        }
}

const MatrixKernels ISA_VARIANT(matrix_kernels) = {multiply, transpose, add_column_sums, dot_rows};
