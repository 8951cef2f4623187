// An evaluation as text for people, and as JSON.
#include "eval/evaluation.h"
#include "eval/json.h"

enum { MOST_COLUMNS_SHOWN = 12, MOST_RUNS_SHOWN = 3, LABEL_WIDTH = 30 };
static const double TIE = 0.005; // errors closer than this share count as equal

static double one_step_relative(const Evaluation *evaluation, ContenderId id) {
    return exam_relative(&evaluation->exam, evaluation->contenders[id].scores.one_step);
}

static double one_step_mean(const Evaluation *evaluation, ContenderId id) {
    return scores_mse(&evaluation->exam, &evaluation->contenders[id].scores);
}

static size_t trusted(const Evaluation *evaluation, ContenderId id) {
    return trusted_steps(&evaluation->trust, &evaluation->exam, &evaluation->contenders[id].scores);
}

static double final_error(const Evaluation *evaluation, ContenderId id) {
    return evaluation_error_at(evaluation, id, evaluation->exam.options.horizon);
}

typedef struct {
    char text[160];
} Verdict;

static Verdict verdict(const Evaluation *evaluation,
                       double (*measure)(const Evaluation *, ContenderId)) {
    const double own = measure(evaluation, NETWORK);
    const ContenderId rival =
        measure(evaluation, LINEAR) <= measure(evaluation, PERSISTENCE) ? LINEAR : PERSISTENCE;
    const double theirs = measure(evaluation, rival);
    const char *name = rival == LINEAR ? "the linear model" : "persistence";
    Verdict v;
    if (own == theirs || fabs(own / theirs - 1) < TIE)
        snprintf(v.text, sizeof v.text, "the network is no better than %s", name);
    else if (own < theirs)
        snprintf(v.text, sizeof v.text, "the network beats both, with %.2g times the error of %s",
                 own / theirs, name);
    else if (!isfinite(own / theirs))
        snprintf(v.text, sizeof v.text, "the network loses to %s", name);
    else
        snprintf(v.text, sizeof v.text, "the network loses to %s, with %.3g times its error", name,
                 own / theirs);
    return v;
}

// The scored rows of the run whose passages start at `*index`, which moves on to the next run.
static Range run_rows(const Exam *exam, size_t *index) {
    const Passage *first = &exam->one_step[*index];
    while (*index < exam->one_step_count && exam->one_step[*index].run == first->run)
        ++*index;
    return (Range){first->first_wanted, exam->one_step[*index - 1].end};
}

static void print_scored_rows(const Exam *exam, FILE *out) {
    fprintf(out, "Scored %zu rows, counted from 0:\n", exam->scored_rows);
    size_t runs = 0;
    for (size_t index = 0; index < exam->one_step_count; runs++) {
        const Run *run = &exam->data->runs[exam->one_step[index].run];
        const Range rows = run_rows(exam, &index);
        if (runs < MOST_RUNS_SHOWN)
            fprintf(out, "  %s: rows %zu to %zu\n", run->label, rows.begin, rows.end - 1);
    }
    if (runs > MOST_RUNS_SHOWN) fprintf(out, "  and %zu more runs\n", runs - MOST_RUNS_SHOWN);
}

static void print_heading(const Evaluation *evaluation, const char *title, FILE *out) {
    fprintf(out, "\n%-*s", LABEL_WIDTH + 2, title);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        fprintf(out, "%13s", evaluation->contenders[id].name);
    fputc('\n', out);
}

static void print_row(const char *label, const double values[CONTENDER_COUNT], FILE *out) {
    fprintf(out, "  %-*s", LABEL_WIDTH, label);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        fprintf(out, "%13.4g", values[id]);
    fputc('\n', out);
}

static void print_one_step(const Evaluation *evaluation, FILE *out) {
    const Schema *schema = &evaluation->exam.data->schema;
    double values[CONTENDER_COUNT];
    print_heading(evaluation, "One step: mean square error", out);
    for (size_t i = 0; i < size_min(schema->targets, MOST_COLUMNS_SHOWN); i++) {
        for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
            values[id] = evaluation->contenders[id].scores.one_step[i];
        print_row(column_name(schema, i, (char[24]){0}), values, out);
    }
    if (schema->targets > MOST_COLUMNS_SHOWN)
        fprintf(out, "  (%zu more columns with --json)\n", schema->targets - MOST_COLUMNS_SHOWN);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        values[id] = one_step_mean(evaluation, id);
    if (schema->particles) print_row("all components", values, out);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        values[id] = one_step_relative(evaluation, id);
    print_row("as a share of the variance", values, out);
}

static void print_closed_loop(const Evaluation *evaluation, FILE *out) {
    static const size_t marks[] = {1, 10, 50, 100, 500, 1000, 5000, 10000, SIZE_MAX};
    const Exam *exam = &evaluation->exam;
    const bool particles = exam->data->schema.particles;
    double values[CONTENDER_COUNT];
    char label[64];
    print_heading(evaluation,
                  particles ? "Closed loop: RMS distance" : "Closed loop: share of variance", out);
    for (size_t i = 0, step = 0; step < exam->options.horizon; i++) {
        step = size_min(marks[i], exam->options.horizon);
        for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
            values[id] = evaluation_error_at(evaluation, id, step);
        snprintf(label, sizeof label, "at step %zu", step);
        print_row(label, values, out);
    }
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        values[id] = sqrt(evaluation->contenders[id].scores.shape[exam->options.horizon - 1]);
    if (particles) print_row("the same, of the shape alone", values, out);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        values[id] = 100 * scores_diverged_share(exam, &evaluation->contenders[id].scores);
    snprintf(label, sizeof label, "%% of %zu forecasts diverged", exam->forecast_count);
    print_row(label, values, out);
    fprintf(out, "  %-*s", LABEL_WIDTH, "steps that can be trusted");
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++) {
        const size_t steps = trusted(evaluation, id);
        snprintf(label, sizeof label, steps < exam->options.horizon ? "%zu" : "all %zu", steps);
        fprintf(out, "%13s", label);
    }
    fputc('\n', out);
}

void trust_print(const Trust *trust, FILE *out) {
    fprintf(out, "A forecast is trusted until its RMS error passes %.3g %% of %s.\n",
            100 * trust->share, trust->meaning);
}

void evaluation_print(const Evaluation *evaluation, FILE *out) {
    const ExamOptions *options = &evaluation->exam.options;
    print_scored_rows(&evaluation->exam, out);
    print_one_step(evaluation, out);
    if (options->horizon) print_closed_loop(evaluation, out);
    fprintf(out, "\nThe linear model reads %zu rows. The warm-up is %zu rows.\n",
            evaluation->contenders[LINEAR].model.model.linear.rows, options->warmup);
    if (options->horizon) trust_print(&evaluation->trust, out);
    fprintf(out, "One step ahead, %s.\n", verdict(evaluation, one_step_relative).text);
    if (options->horizon)
        fprintf(out, "At step %zu, %s.\n", options->horizon, verdict(evaluation, final_error).text);
}

static json_t *scored_rows_json(const Exam *exam) {
    json_t *runs = json_array();
    for (size_t index = 0; index < exam->one_step_count;) {
        const size_t run = exam->one_step[index].run;
        const Range rows = run_rows(exam, &index);
        json_array_append_new(runs, json_pack("{so so so so}", "run", json_count(run), "label",
                                              json_string(exam->data->runs[run].label), "first_row",
                                              json_count(rows.begin), "last_row",
                                              json_count(rows.end - 1)));
    }
    return runs;
}

json_t *exam_json(const Exam *exam, const Trust *trust) {
    return json_pack("{so so so so so s{sf so ss}}", "scored_rows", json_count(exam->scored_rows),
                     "scored", scored_rows_json(exam), "warmup", json_count(exam->options.warmup),
                     "horizon", json_count(exam->options.horizon), "forecasts",
                     json_count(exam->forecast_count), "trust", "share", trust->share, "spread",
                     json_number(trust->spread), "of", trust->meaning);
}

static json_t *contender_json(const Evaluation *evaluation, ContenderId id) {
    const Exam *exam = &evaluation->exam;
    const Schema *schema = &exam->data->schema;
    const Scores *scores = &evaluation->contenders[id].scores;
    json_t *columns = json_object();
    for (size_t i = 0; i < schema->targets; i++)
        json_object_set_new(columns, column_name(schema, i, (char[24]){0}),
                            json_number(scores->one_step[i]));
    json_t *result = json_pack(
        "{s{so so so}}", "one_step", "mse", json_number(one_step_mean(evaluation, id)),
        "relative_mse", json_number(one_step_relative(evaluation, id)), "mse_by_column", columns);
    if (!exam->options.horizon) return result;

    json_t *relative = json_array(), *position = json_array(), *shape = json_array();
    for (size_t step = 0; step < exam->options.horizon; step++) {
        json_array_append_new(
            relative, json_number(exam_relative(exam, scores->by_step + step * schema->targets)));
        json_array_append_new(position, json_number(sqrt(scores->position[step])));
        json_array_append_new(shape, json_number(sqrt(scores->shape[step])));
    }
    json_t *loop =
        json_pack("{so so so so so so}", "trusted_steps", json_count(trusted(evaluation, id)),
                  "diverged", json_count(scores->diverged), "diverged_share",
                  json_number(scores_diverged_share(exam, scores)), "relative_mse", relative,
                  "position", position, "shape", shape);
    if (!schema->particles) {
        json_object_del(loop, "position");
        json_object_del(loop, "shape");
    }
    json_object_set_new(result, "closed_loop", loop);
    return result;
}

json_t *evaluation_json(const Evaluation *evaluation) {
    const Exam *exam = &evaluation->exam;
    json_t *verdicts = json_pack("{ss}", "one_step", verdict(evaluation, one_step_relative).text);
    if (exam->options.horizon)
        json_object_set_new(verdicts, "closed_loop",
                            json_string(verdict(evaluation, final_error).text));
    json_t *report = exam_json(exam, &evaluation->trust);
    json_object_set_new(report, "linear_rows",
                        json_count(evaluation->contenders[LINEAR].model.model.linear.rows));
    json_object_set_new(report, "verdict", verdicts);
    for (ContenderId id = 0; id < CONTENDER_COUNT; id++)
        json_object_set_new(report, evaluation->contenders[id].name,
                            contender_json(evaluation, id));
    return report;
}
