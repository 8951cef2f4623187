#include "infer/export/export.h"
#include "cli/command.h"
#include "cli/console.h"
#include "data/file.h"
#include "data/model_file.h"
#include "eval/json.h"

static const Flag flags[] = {
    {"output", "NAME.c", FLAG_TEXT, OPTION(output), "the source to write, with NAME.h beside it",
     .letter = 'o', .required = true},
    {0},
};

static bool run(const Options *options, Arena *arena, Error *error) {
    const char *const *input = options->arguments.items;
    ExportNames names;
    ModelFile file;
    if (!export_names(&names, arena, options->output, error) ||
        !output_check_distinct(names.source_path, input, 1, error) ||
        !output_check_distinct(names.header_path, input, 1, error) ||
        !model_file_read_as(&file, arena, *input, precision_of(options), console_notices(options),
                            error))
        return false;
    // The plain kernels give the self-test the same outputs whichever machine exports.
    const eddy_model model = eddy_borrow(&file.model, ISA_SCALAR);
    const ExportSizes sizes = export_sizes(&model);
    return export_write(&model, &names, arena, error) &&
           console_print(options,
                         json_pack("{ss so so so}", "prefix", names.prefix, "weight_bytes",
                                   json_count(sizes.weights), "stream_bytes",
                                   json_count(sizes.stream), "least_stream_bytes",
                                   json_count(sizes.least_stream)),
                         error);
}

const Command export_command = {
    .name = "export",
    .arguments = "MODEL -o NAME.c",
    .summary = "Write a model as two C files that need no library.\n"
               "The header opens with an example. Build it with: cc -O2 app.c NAME.c -lm",
    .example = "eddy export clouds.safetensors -o cloud.c --precision f16",
    .least_arguments = 1,
    .most_arguments = 1,
    .flags = {flags, precision_flags},
    .run = run,
};
