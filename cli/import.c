#include "data/import/import.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/files.h"
#include "data/table.h"
#include "eval/json.h"

static const Flag flags[] = {
    {"output", "MODEL", FLAG_TEXT, OPTION(output), "the model file to write", .letter = 'o',
     .required = true},
    {"order", "MODULES", FLAG_TEXT, OPTION(wiring.order),
     .help = "a state_dict's modules as they run, with any functions: rnn,relu,fc"},
    {"activation", "LIST", FLAG_TEXT, OPTION(wiring.activations),
     .help = "after each of its dense layers: relu, tanh, sigmoid or identity"},
    {"elman", "tanh|relu", FLAG_CHOICE, OPTION(wiring.elman), .help = "its nn.RNN's nonlinearity"},
    {"residual", NULL, FLAG_SWITCH, OPTION(wiring.residual),
     .help = "its first inputs are added to its outputs"},
    {"window", "N", FLAG_COUNT, OPTION(window),
     "it was trained on N rows from a zero state; 0 to carry the state on", .high = MAX_WINDOW},
    {"targets", "NAMES", FLAG_TEXT, OPTION(roles.targets), .help = "for the outputs"},
    {"controls", "NAMES", FLAG_TEXT, OPTION(roles.controls),
     .help = "for the inputs, after any targets that are fed back"},
    {"no-feedback", NULL, FLAG_SWITCH, OPTION(roles.no_feedback),
     .help = "the outputs do not estimate the next row's inputs"},
    {0},
};

static json_t *findings_json(const Imported *imported) {
    const Model *model = &imported->model;
    json_t *layers = json_array();
    for (size_t l = 0; l < imported->found.count; l++) {
        const PlainLayer *layer = &imported->found.layers[l];
        json_array_append_new(layers, json_pack("{ss so so ss?}", "kind", cell_name(layer->kind),
                                                "inputs", json_count(layer->inputs), "width",
                                                json_count(layer->width), "from",
                                                is_utf8(layer->name) ? layer->name : NULL));
    }
    return json_pack("{so so so ss so sb}", "layers", layers, "parameters",
                     json_count(network_parameter_count(&model->network)), "linear_rows",
                     json_count(model->linear.rows), "mode",
                     model->window ? "windowed" : "streaming", "window", json_count(model->window),
                     "feedback", model->schema.feedback);
}

static bool run(const Options *options, Arena *arena, Error *error) {
    const ImportRequest request = {options->wiring, options->roles, console_notices(options)};
    Imported imported;
    if (!check_outputs(options, error) ||
        !import_model(&imported, arena, options->arguments.items[0], &request, error))
        return false;
    imported.model.window = or_else(options->window, imported.model.window);
    return model_file_write(&(ModelFile){.model = imported.model}, options->output, error) &&
           console_print(options, findings_json(&imported), error);
}

const Command import_command = {
    .name = "import",
    .arguments = "FILE -o MODEL",
    .summary = "Make a model from ONNX or a PyTorch state_dict.\n"
               "A state_dict may be safetensors or JSON. Flags tell what it does not record.",
    .example = "eddy import net.safetensors -o model.safetensors --activation relu",
    .least_arguments = 1,
    .most_arguments = 1,
    .flags = {flags},
    .run = run,
};
