#include "train/warmup.h"

enum { HORIZON = 32, LEAST_FORECASTS = 4, MOST_FORECASTS = 32, MOST_ROWS_TRIED = 32 };
// Much worse is over twice the RMSE, and over a twentieth of the column's deviation, at any
// horizon.
static const double MOST_SQUARED_RATIO = 4, NEGLIGIBLE_SHARE = 0.05 * 0.05;

static bool is_about_as_good(const Exam *exam, const Scores *shorter, const Scores *full) {
    const size_t targets = exam->data->schema.targets;
    for (size_t i = 0; i < targets; i++) {
        double own = 0, allowed = 0;
        for (size_t step = 0; exam->weights[i] > 0 && step < exam->options.horizon; step++) {
            own += shorter->by_step[step * targets + i];
            allowed += MOST_SQUARED_RATIO * full->by_step[step * targets + i] +
                       NEGLIGIBLE_SHARE / exam->weights[i];
            if (!(own < allowed)) return false;
        }
    }
    return !shorter->diverged;
}

// `exam->forecast_count` is 0 if the part has too little room.
static bool score_from(size_t known_rows, Exam *exam, Scores *scores, Arena *arena,
                       const eddy_model *model, const Part *part, size_t threads, Error *error) {
    ExamOptions options = exam->options;
    options.forecast_context = known_rows;
    if (!exam_create(exam, arena, part, exam->statistics, options, error)) return false;
    exam->one_step_count = 0;
    if (exam->forecast_count < LEAST_FORECASTS) exam->forecast_count = 0;
    return !exam->forecast_count || exam_take(scores, arena, exam, model, threads, error);
}

bool warmup_validate(uint16_t *least_rows, const eddy_model *model, const Part *part,
                     const Exam *like, size_t threads, Error *error) {
    const size_t rows = size_max(model->model.linear.rows, 1);
    *least_rows = (uint16_t)rows;
    if (!model->model.schema.feedback || rows == 1 || rows > MOST_ROWS_TRIED) return true;
    Exam exam = *like;
    exam.options = (ExamOptions){.warmup = rows,
                                 .horizon = size_clamp(part_longest(part) / 4, 1, HORIZON),
                                 .most_forecasts = MOST_FORECASTS,
                                 .ranks = like->options.ranks,
                                 .one_row_model = like->options.one_row_model};
    Arena arena = {0};
    Scores full, shorter;
    bool taken = score_from(rows, &exam, &full, &arena, model, part, threads, error);
    for (size_t known = rows - 1; taken && exam.forecast_count && known > 0; known--) {
        taken = score_from(known, &exam, &shorter, &arena, model, part, threads, error);
        if (!taken || !is_about_as_good(&exam, &shorter, &full)) break;
        *least_rows = (uint16_t)known;
    }
    arena_free(&arena);
    return taken;
}
