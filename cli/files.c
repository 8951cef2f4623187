#include "cli/files.h"

#include "cli/console.h"
#include "eval/chart.h"

#include <string.h>

DataFiles data_files(const Options *options, size_t first) {
    return (DataFiles){.paths = options->arguments.items + first,
                       .path_count = options->arguments.count - first,
                       .group = options->group,
                       .dt = isnan(options->dt) ? 0 : options->dt,
                       .notices = console_notices(options)};
}

static bool check_output(const Options *options, const char *path, Error *error) {
    const char *const flagged[] = {options->initial, options->validation, options->test};
    Arena trial = {0};
    const bool usable =
        output_check_distinct(path, options->arguments.items, options->arguments.count, error) &&
        output_check_distinct(path, flagged, COUNT_OF(flagged), error) &&
        output_create(&trial, path, error);
    arena_free(&trial);
    return usable;
}

bool check_outputs(const Options *options, Error *error) {
    if (options->output && !check_output(options, options->output, error)) return false;
    if (!options->plot) return true;
    if (options->output && strcmp(options->output, options->plot) == 0)
        return FAIL_WRONG_CALL(error, "%s is both the output and the chart", options->plot);
    return chart_check_path(options->plot, error) && check_output(options, options->plot, error);
}

bool open_model_and_data(const Options *options, ModelFile *file, Precision precision,
                         Dataset *data, Arena *arena, Error *error) {
    const DataFiles files = data_files(options, 1);
    return check_outputs(options, error) &&
           model_file_read_as(file, arena, options->arguments.items[0], precision, files.notices,
                              error) &&
           dataset_open_in_roles(data, arena, &files, &options->roles, &file->model.schema, error);
}
