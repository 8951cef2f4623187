#include "infer/runtime.h"

#include <string.h>

_Static_assert(sizeof(eddy_error) == MESSAGE_SIZE, "the public message holds any other");

void *eddy_give_up(Arena *arena, const Error *cause, eddy_error *error) {
    arena_free(arena);
    if (error) memcpy(error->message, cause->message, MESSAGE_SIZE);
    return NULL;
}

void eddy_model_free(eddy_model *model) {
    if (model) arena_free(&model->arena);
}

eddy_model_info eddy_info(const eddy_model *model) {
    const Schema *schema = &model->model.schema;
    return (eddy_model_info){.targets = schema->targets,
                             .controls = schema->controls,
                             .particles = schema->particles,
                             .inputs = schema_inputs(schema),
                             .outputs = schema_outputs(schema),
                             .window = model->model.window,
                             .feedback = schema->feedback,
                             .per_particle = schema->per_particle,
                             .dt = schema->dt,
                             .names = schema->names};
}
