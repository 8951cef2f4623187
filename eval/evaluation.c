#include "eval/evaluation.h"

#include "train/train.h"

enum {
    SERIES_HORIZON = 50,
    SIMULATION_HORIZON = 200,
    STREAMING_CONTEXT = 2000,
    FORECAST_CONTEXT = 200,
    MOST_FORECASTS = 200, // beyond one for each run
};
static const double FORECAST_WORK = 2e11; // multiply-adds

// Whole runs of a simulation are forecast from their start, as `eddy forecast` would do it.
static bool is_simulation(const Part *part) {
    for (size_t i = 0; i < part->count; i++)
        if (part->spans[i].rows.begin > 0) return false;
    return part->data->run_count > 1 || part->data->schema.particles;
}

// Many forecasts along one run give steadier figures, but a large network makes each one slow.
static size_t affordable_forecasts(const Model *model, const ExamOptions *options) {
    const double work = (double)(model->network.size * size_max(model->window, 1) + 1) *
                        (double)(options->forecast_context + options->horizon);
    return size_clamp((size_t)(FORECAST_WORK / work), 1, MOST_FORECASTS);
}

static ExamOptions exam_options(const ModelFile *file, const Part *part,
                                EvaluationOptions options) {
    const Model *model = &file->model;
    const size_t history =
        size_max(size_max(model->linear.rows, model->window), file->baseline.linear.rows);
    const size_t warmup = options.warmup ? options.warmup : usual_warmup(part, history);
    const bool simulation = is_simulation(part);
    const size_t horizon = simulation || model->schema.particles
                               ? SIMULATION_HORIZON
                               : size_clamp(part_longest(part) / 2, 1, SERIES_HORIZON);
    ExamOptions exam = {.warmup = warmup,
                        .horizon = options.horizon ? options.horizon : horizon,
                        .most_context = model->window ? history : STREAMING_CONTEXT,
                        .forecast_context = options.warmup || model->window
                                                ? warmup
                                                : size_max(warmup, FORECAST_CONTEXT),
                        .forecast_from_start = simulation};
    exam.most_forecasts = size_max(part->count, affordable_forecasts(model, &exam));
    return exam;
}

bool evaluate(Evaluation *evaluation, Arena *arena, const ModelFile *file, const Part *part,
              EvaluationOptions options, Error *error) {
    if (!part->count)
        return FAIL(error, "%s has no row to score that the model was not trained or validated on",
                    part->data->runs[0].path);
    Exam *exam = &evaluation->exam;
    Model persistence;
    if (!exam_create(exam, arena, part, file->targets, exam_options(file, part, options), error) ||
        !model_create_persistence(&persistence, arena, &file->model.schema,
                                  file->baseline.output_scaling, error))
        return false;
    if (!exam->scored_rows)
        return FAIL(error, "%s is too short: no row is left to score after a warm-up of %zu",
                    part->data->runs[0].path, exam->options.warmup);
    const char *const names[] = {"network", "linear", "persistence"};
    const Model *const models[] = {&file->model, &file->baseline, &persistence};
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++) {
        Contender *contender = &evaluation->contenders[id];
        *contender = (Contender){.name = names[id], .model = eddy_borrow(models[id], options.isa)};
        if (!exam_take(&contender->scores, arena, exam, &contender->model, options.threads, error))
            return false;
    }
    return true;
}

double evaluation_error_at(const Evaluation *evaluation, ContenderId id, size_t step) {
    const Schema *schema = &evaluation->exam.data->schema;
    const Scores *scores = &evaluation->contenders[id].scores;
    return schema->particles
               ? sqrt(scores->position[step - 1])
               : exam_relative(&evaluation->exam, scores->by_step + (step - 1) * schema->targets);
}
