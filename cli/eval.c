#include "cli/command.h"
#include "cli/console.h"
#include "cli/files.h"
#include "cli/scoring.h"
#include "eval/plots.h"
#include "train/train.h"

static const Flag flags[] = {
    {"plot", "FILE", FLAG_TEXT, OPTION(plot),
     .help = "draw the errors and a forecast: PNG, SVG or PDF"},
    {0},
};

// A model from elsewhere has no baseline, so one is fitted here, on rows that are then left out.
static bool rows_to_score(const Options *options, ModelFile *file, const Dataset *data, Part *part,
                          Arena *arena, Error *error) {
    if (!part_create(part, arena, data, NULL, 0, error)) return false;
    if (!part->count)
        return FAIL(error, "%s has no row with all of the model's targets and controls",
                    data->runs[0].path);
    if (file->targets) return part_keep_unseen(part, arena, file->seen, error);
    Split split;
    if (!split_create(&split, arena, data, NULL, NULL, error) ||
        !train_baseline(file, arena, &split, options->train.isa, options->train.threads, error))
        return false;
    notice(console_notices(options),
           "%s does not record its training data; fitting the linear model here, and scoring the "
           "tenth that it has not seen",
           options->arguments.items[0]);
    *part = split.test;
    return true;
}

static bool run(const Options *options, Arena *arena, Error *error) {
    ModelFile file;
    Dataset data;
    Part part;
    Evaluation evaluation;
    const EvaluationOptions choices = evaluation_options(options);
    if (!open_model_and_data(options, &file, &data, arena, error) ||
        !rows_to_score(options, &file, &data, &part, arena, error) ||
        !evaluate(&evaluation, arena, &file, &part, choices, error))
        return false;
    const Notices notices = console_notices(options);
    remarks_report(&evaluation.contenders[NETWORK].scores.remarks, &file.model, &data, notices);
    notice_short_horizon(options, &evaluation.exam);
    if (options->plot && !plot_evaluation(options->plot, &evaluation, error)) return false;
    if (options->json) return console_print(options, evaluation_json(&evaluation), error);
    evaluation_print(&evaluation, stdout);
    return true;
}

const Command eval_command = {
    .name = "eval",
    .arguments = "MODEL DATA...",
    .summary = "Score a model, beside persistence and a linear model.\n"
               "Rows that it was trained or validated on are recognised and left out.",
    .example = "eddy eval weather.safetensors weather.csv --horizon 24 --plot errors.png",
    .least_arguments = 2,
    .most_arguments = SIZE_MAX,
    .flags = {exam_flags, flags, file_flags},
    .run = run,
};
