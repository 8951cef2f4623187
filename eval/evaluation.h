// A model's errors on rows that it has not seen, beside those of persistence and a linear model.
#ifndef EVAL_EVALUATION_H
#define EVAL_EVALUATION_H

#include "train/exam.h"

#include <jansson.h>

typedef enum { NETWORK, LINEAR, PERSISTENCE, CONTENDER_COUNT } ContenderId;

typedef struct {
    const char *name;
    eddy_model model;
    Scores scores;
} Contender;

typedef struct {
    Exam exam;
    Contender contenders[CONTENDER_COUNT];
} Evaluation;

typedef struct {
    size_t warmup, horizon; // 0 for the usual ones
    size_t threads;
    Isa isa;
} EvaluationOptions;

// `file` must have its statistics and baseline.
bool evaluate(Evaluation *evaluation, Arena *arena, const ModelFile *file, const Part *part,
              EvaluationOptions options, Error *error);

// The closed-loop error after `step` steps, from 1: the RMS distance for trajectories, and the
// relative mean square error for series.
double evaluation_error_at(const Evaluation *evaluation, ContenderId id, size_t step);

// Both say plainly where the network loses.
void evaluation_print(const Evaluation *evaluation, FILE *out);
json_t *evaluation_json(const Evaluation *evaluation);

#endif
