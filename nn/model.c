#include "nn/model.h"

#include "nn/features.h"

bool model_create(Model *model, Arena *arena, const Schema *schema, Error *error) {
    const size_t inputs = schema_item_inputs(schema);
    *model = (Model){.schema = *schema,
                     .input_scaling = ARENA_ARRAY(arena, inputs, Scaling),
                     .input_bounds = ARENA_ARRAY(arena, inputs, Bounds),
                     .output_scaling = ARENA_ARRAY(arena, schema->targets, Scaling),
                     .neighbour_reach = 1,
                     .feature_scaling = ARENA_ARRAY(arena, feature_count(schema), Scaling)};
    if (!arena_check(arena, error)) return false;
    for (size_t i = 0; i < inputs; i++) {
        model->input_scaling[i].scale = 1;
        model->input_bounds[i] = (Bounds){-INFINITY, INFINITY};
    }
    for (size_t i = 0; i < schema->targets; i++)
        model->output_scaling[i].scale = 1;
    for (size_t i = 0; i < feature_count(schema); i++)
        model->feature_scaling[i].scale = 1;
    return true;
}

bool linear_path_create(LinearPath *path, Arena *arena, const Schema *schema, size_t rows,
                        Error *error) {
    const size_t stride = round_up(rows * schema_item_inputs(schema), PANEL);
    *path = (LinearPath){rows, stride, ARENA_ARRAY(arena, schema->targets * stride, float)};
    return path->weights || FAIL_NO_MEMORY(error);
}

bool linear_path_create_diagonal(LinearPath *path, Arena *arena, const Schema *schema,
                                 Error *error) {
    *path = (LinearPath){1, round_up(schema_item_inputs(schema), PANEL),
                         ARENA_ARRAY(arena, schema->targets, float), true};
    return path->weights || FAIL_NO_MEMORY(error);
}

bool model_create_persistence(Model *model, Arena *arena, const Schema *schema,
                              const Scaling *target_scaling, Error *error) {
    Schema fed_back = *schema;
    fed_back.feedback = true;
    if (!model_create(model, arena, &fed_back, error) ||
        !linear_path_create_diagonal(&model->linear, arena, &fed_back, error))
        return false;
    for (size_t i = 0; i < schema->targets; i++) {
        model->input_scaling[i].offset = model->output_scaling[i].offset = target_scaling[i].offset;
        model->linear.weights[i] = 1;
    }
    return true;
}
