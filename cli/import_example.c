#include "cli/import_example.h"

#include "infer/runtime.h"

#include <math.h>

// As shares of the largest output. The first leaves room for an example from a GPU, whose products
// have 11 bits. Below the second, an error is rounding, and cannot rule a reading out.
static const double LARGEST_MISS = 2e-3, ROUNDING = 1e-5;
enum { CLEAR_LEAD = 10 }; // the factor by which any other reading must be further off

typedef struct {
    Dataset inputs, outputs;
    bool last_only; // the outputs have one row for each run
    double *row;
    double largest, miss;
} Example;

// As bare numbers, in the file's order.
static bool open_array(Dataset *array, Arena *arena, const char *const *path, size_t columns,
                       Error *error) {
    const Schema schema = {.targets = columns, .feedback = true, .dt_unit = ""};
    return dataset_open_as(array, arena, &(DataFiles){path, 1}, &schema, error);
}

static bool open_example(Example *example, Arena *arena, const Options *options,
                         const Schema *schema, Error *error) {
    const Dataset *x = &example->inputs, *y = &example->outputs;
    *example = (Example){.row = ARENA_ARRAY(arena, schema_row_size(schema), double)};
    if (!arena_check(arena, error) ||
        !open_array(&example->inputs, arena, &options->example[0], schema_inputs(schema), error) ||
        !open_array(&example->outputs, arena, &options->example[1], schema_outputs(schema), error))
        return false;
    example->last_only = y->run_count == 1 && y->runs->rows == x->run_count;
    bool same_shape = x->run_count == y->run_count;
    for (size_t run = 0; same_shape && run < x->run_count; run++)
        same_shape = x->runs[run].rows == y->runs[run].rows;
    return same_shape || example->last_only ||
           FAIL(error, "%s has outputs neither for each row of %s, nor for the last of each run",
                options->example[1], options->example[0]);
}

static void compare_row(Example *example, size_t run, size_t row, const double *given) {
    if (example->last_only && row + 1 < example->inputs.runs[run].rows) return;
    dataset_read(&example->outputs, example->last_only ? 0 : run, example->last_only ? run : row,
                 example->row);
    for (size_t i = 0; i < example->outputs.schema.targets; i++) {
        const double miss = fabs(given[i] - example->row[i]);
        example->miss = fmax(example->miss, isnan(miss) ? INFINITY : miss);
        example->largest = fmax(example->largest, fabs(example->row[i]));
    }
}

// Sets the example's `miss`. Each run goes through the model whole, as it does in PyTorch.
static bool run_example(Example *example, const Model *model, Isa isa, Arena *arena, Error *error) {
    const eddy_model handle = eddy_borrow(model, isa);
    eddy_stream_options options = eddy_default_stream_options();
    options.window = 0;
    eddy_stream *stream = stream_create(arena, &handle, options, error);
    const Schema *schema = &model->schema;
    example->miss = 0;
    for (size_t run = 0; stream && run < example->inputs.run_count; run++) {
        eddy_stream_reset(stream, 0);
        eddy_group_add(stream, schema->particles, NULL, NULL);
        for (size_t row = 0; row < example->inputs.runs[run].rows; row++) {
            dataset_read(&example->inputs, run, row, example->row);
            if (schema->feedback) eddy_stream_observe_f64(stream, 0, example->row, NULL);
            eddy_stream_control_f64(stream, 0,
                                    example->row + schema_inputs(schema) - schema->controls);
            eddy_stream_advance(stream);
            compare_row(example, run, row, eddy_stream_targets_f64(stream, 0));
        }
    }
    return stream != NULL;
}

bool import_by_example(Imported *imported, double *miss, Arena *arena, const Options *options,
                       Error *error) {
    const char *path = options->arguments.items[0];
    const int open_functions = imported->assumed_tanh, open_sums = imported->assumed_no_residual;
    Example example;
    if (!open_example(&example, arena, options, &imported->model.schema, error) ||
        !run_example(&example, &imported->model, options->train.isa, arena, error))
        return false;
    *miss = example.miss;
    double next_best = INFINITY;
    for (int relu = 0; relu <= open_functions; relu++)
        for (int residual = !relu; residual <= open_sums; residual++) {
            ImportRequest request = {options->wiring, options->roles};
            if (relu) request.wiring.elman = "relu";
            request.wiring.residual |= residual;
            Imported other;
            if (!import_model(&other, arena, path, &request, error) ||
                !run_example(&example, &other.model, options->train.isa, arena, error))
                return false;
            next_best = fmin(next_best, fmax(*miss, example.miss));
            if (example.miss < *miss) *imported = other;
            *miss = fmin(*miss, example.miss);
        }
    if (!(*miss <= LARGEST_MISS * example.largest))
        return FAIL(error,
                    "%s does not give the outputs in %s, but is off by %.3g at best. The example "
                    "must be [steps, features] or [runs, steps, features], from a zero state%s",
                    path, options->example[1], *miss,
                    open_functions || open_sums ? "; check --order and --activation too" : "");
    return next_best > fmax(CLEAR_LEAD * *miss, ROUNDING * example.largest) ||
           FAIL(error, "%s fits more than one formula; give an example with more varied inputs",
                options->example[0]);
}
