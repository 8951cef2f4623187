// The only part of the runtime that reads files.
#include "data/model_file.h"
#include "infer/runtime.h"

eddy_model *eddy_load(const char *path, eddy_error *error) {
    Arena arena = {0};
    Error cause;
    ModelFile file;
    eddy_model *model = ARENA_NEW(&arena, eddy_model);
    if (!arena_check(&arena, &cause) || !isa_select(&model->isa, &cause) ||
        !model_file_read(&file, &arena, path, (Notices){0}, &cause))
        return eddy_give_up(&arena, &cause, error);
    model->model = file.model;
    model->arena = arena;
    return model;
}
