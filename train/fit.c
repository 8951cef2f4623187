#include "train/fit.h"

#include "base/clock.h"
#include "train/backend.h"
#include "train/order.h"

#include <string.h>

enum { MOST_HISTORY = 2048 };
// With no decay given, the rate rises at first, holds, and then falls exponentially.
static const double WARM_UP = 0.02, HOLD = 0.3, FALL = 0.01;

typedef struct {
    const Fit *fit;
    FitOutcome *outcome;
    Backend *backend;
    Sequence *batch;
    float *best_parameters;
    size_t epochs, most_steps, history_spacing;
    double started, time_limit;
} Loop;

bool fit_validate(EpochRecord *record, const Exam *exam, const Model *model,
                  const TrainSettings *settings, Error *error) {
    Arena arena = {0};
    Scores scores;
    const eddy_model handle = eddy_borrow(model, settings->isa);
    const bool taken = exam_take(&scores, &arena, exam, &handle, settings->threads, error);
    if (taken) {
        record->validation_loss = 0;
        for (size_t i = 0; i < model->schema.targets; i++)
            record->validation_loss += scores.one_step[i] / pow(model->output_scaling[i].scale, 2) /
                                       (double)model->schema.targets;
        record->relative = exam_relative(exam, scores.one_step);
        record->closed_loop = scores.typical;
    }
    arena_free(&arena);
    return taken;
}

double record_score(const EpochRecord *record) {
    return isnan(record->closed_loop) ? record->relative : record->closed_loop;
}

static double stopping_score(const EpochRecord *record) {
    return isnan(record->closed_loop) ? record->validation_loss : record->closed_loop;
}

// The share of the run that is over, by whichever limit is nearest.
static double share_done(const Loop *loop, size_t epoch, double within_epoch) {
    const double by_epochs = ((double)epoch + within_epoch) / (double)loop->epochs;
    const double by_steps = (double)loop->outcome->steps / (double)loop->most_steps;
    const double by_time = (clock_seconds() - loop->started) / loop->time_limit;
    // The clock only counts once it is clearly ahead, so that a generous limit changes nothing.
    return fmax(fmax(by_epochs, by_steps), by_time > 0.1 ? by_time : 0);
}

static double learning_rate(const TrainSettings *settings, size_t epoch, double done) {
    if (!isnan(settings->decay)) return settings->rate * pow(settings->decay, (double)epoch);
    const double rise = fmin(0.1 + done / WARM_UP, 1);
    return settings->rate * rise * pow(FALL, fmax(done - HOLD, 0) / (1 - HOLD));
}

static bool may_go_on(Loop *loop) {
    if (clock_seconds() - loop->started >= loop->time_limit) loop->outcome->end = FIT_OUT_OF_TIME;
    return loop->outcome->end == FIT_COMPLETE && loop->outcome->steps < loop->most_steps;
}

static void take_tally(const Loop *loop, const Tally *tally, EpochRecord *record) {
    record->loss = loss_mean(tally->total);
    if (!tally->diverged) return;
    loop->outcome->end = FIT_DIVERGED;
    loop->outcome->steps = tally->steps;
}

// `within_epoch` is the share of the epoch that is over.
static bool run_step(Loop *loop, double within_epoch, EpochRecord *record, Error *error) {
    const Fit *fit = loop->fit;
    const TrainSettings *settings = fit->settings;
    FitOutcome *outcome = loop->outcome;
    Backend *backend = loop->backend;
    backend->learn(backend, fit->examples, loop->batch, outcome->steps);
    const size_t epoch = record->epoch - 1;
    const double done = share_done(loop, epoch, within_epoch);
    record->rate = learning_rate(settings, epoch, done);
    backend->update(backend, (Update){record->rate, settings->clip, settings->weight_decay});
    record->steps = ++outcome->steps;
    Tally tally;
    if (!backend->glance(backend, &tally, error)) return false;
    take_tally(loop, &tally, record);
    if (fit->observer.receive && !tally.diverged)
        fit->observer.receive(fit->observer.context,
                              &(Progress){fit->stage, done, clock_seconds() - loop->started,
                                          record->loss, epoch ? &outcome->last : NULL});
    return true;
}

// Waits for the back end, after which the model has its weights.
static bool settle(const Loop *loop, EpochRecord *record, Error *error) {
    Tally tally;
    if (!loop->backend->settle(loop->backend, &tally, error)) return false;
    take_tally(loop, &tally, record);
    return true;
}

static bool run_round(Loop *loop, size_t round, EpochRecord *record, Error *error) {
    const TrainSettings *settings = loop->fit->settings;
    Examples *examples = loop->fit->examples;
    Arena arena = {0};
    Order order;
    bool ran =
        (!examples->next_round || examples->next_round(examples, error)) &&
        order_create(&order, &arena, examples, settings->window, !loop->fit->model->window, error);
    if (ran) {
        order_shuffle(&order, settings->seed, (record->epoch - 1) * examples->rounds + round);
        const size_t batches = order_batch_count(&order, settings->batch);
        for (size_t index = 0; ran && index < batches && (index == 0 || may_go_on(loop)); index++) {
            order_batch(&order, index, loop->batch, settings->batch);
            const double rounds_done = (double)round + (double)index / (double)batches;
            ran = run_step(loop, rounds_done / (double)examples->rounds, record, error);
        }
    }
    arena_free(&arena);
    return ran && settle(loop, record, error);
}

static bool run_epoch(Loop *loop, EpochRecord *record, Error *error) {
    const double started = clock_seconds();
    loop->backend->clear_total(loop->backend);
    for (size_t round = 0; round < loop->fit->examples->rounds && (round == 0 || may_go_on(loop));
         round++)
        if (!run_round(loop, round, record, error)) return false;
    loop->outcome->step_seconds += clock_seconds() - started;
    return true;
}

static void remember(Loop *loop, const EpochRecord *record) {
    FitOutcome *outcome = loop->outcome;
    outcome->last = *record;
    if (outcome->history_size == MOST_HISTORY) {
        outcome->history_size /= 2;
        loop->history_spacing *= 2;
        for (size_t i = 0; i < outcome->history_size; i++)
            outcome->history[i] = outcome->history[2 * i + 1];
    }
    if (record->epoch % loop->history_spacing == 0)
        outcome->history[outcome->history_size++] = *record;
}

// The start is a candidate too. A new network beside a linear path enters with its last layer at
// zero, so the result is never worse than that path on the validation data.
static bool judge_start(Loop *loop, Error *error) {
    const Fit *fit = loop->fit;
    Model start = *fit->model;
    const Network *network = &start.network;
    memcpy(loop->best_parameters, network->parameters, network->size * sizeof(float));
    loop->outcome->best = (EpochRecord){
        .loss = NAN, .validation_loss = INFINITY, .relative = INFINITY, .closed_loop = NAN};
    if (!fit->pretrained && !start.linear.rows) return true;
    if (!fit->pretrained) {
        const size_t head = network->layers[network->layer_count - 1].offset[INPUT_WEIGHTS];
        memset(loop->best_parameters + head, 0, (network->size - head) * sizeof(float));
        start.network = (Network){0};
    }
    return fit_validate(&loop->outcome->best, fit->validation, &start, fit->settings, error);
}

static bool run_epochs(Loop *loop, Error *error) {
    const Fit *fit = loop->fit;
    const Network *network = &fit->model->network;
    FitOutcome *outcome = loop->outcome;
    for (size_t epoch = 0; epoch < loop->epochs && (epoch == 0 || may_go_on(loop)); epoch++) {
        EpochRecord record = {.epoch = epoch + 1};
        if (!run_epoch(loop, &record, error)) return false;
        if (outcome->end == FIT_DIVERGED) break;
        if (!fit_validate(&record, fit->validation, fit->model, fit->settings, error)) return false;
        remember(loop, &record);
        if (!isfinite(record.validation_loss)) {
            outcome->end = FIT_DIVERGED;
        } else if (stopping_score(&record) < stopping_score(&outcome->best) ||
                   isinf(stopping_score(&outcome->best))) {
            outcome->best = record;
            memcpy(loop->best_parameters, network->parameters, network->size * sizeof(float));
        } else if (record.epoch - outcome->best.epoch >= fit->settings->patience) {
            outcome->end = FIT_STOPPED_EARLY;
        }
    }
    memcpy(network->parameters, loop->best_parameters, network->size * sizeof(float));
    return true;
}

static size_t share_of(size_t count, double share) {
    return count == OPEN ? OPEN : (size_t)ceil((double)count * share);
}

bool fit_run(FitOutcome *outcome, Arena *arena, const Fit *fit, Error *error) {
    const TrainSettings *settings = fit->settings;
    *outcome = (FitOutcome){.history = ARENA_ARRAY(arena, MOST_HISTORY, EpochRecord)};
    const BackendOptions options = {.steps = settings->window,
                                    .batch_size = settings->batch,
                                    .last_step_only = strcmp(settings->loss, "last") == 0,
                                    .streaming = !fit->model->window,
                                    .dropout = (float)settings->dropout,
                                    .seed = settings->seed,
                                    .threads = settings->threads,
                                    .isa = settings->isa,
                                    .device = settings->device};
    Arena scratch = {0};
    Loop loop = {.fit = fit,
                 .outcome = outcome,
                 .started = clock_seconds(),
                 .backend = backend_create(&scratch, &fit->model->network, options, error),
                 .batch = ARENA_ARRAY(&scratch, settings->batch, Sequence),
                 .best_parameters = ARENA_ARRAY(&scratch, fit->model->network.size, float),
                 .epochs = share_of(settings->epochs, fit->share),
                 .most_steps = share_of(settings->max_steps, fit->share),
                 .history_spacing = 1,
                 .time_limit =
                     isnan(settings->time_limit) ? INFINITY : settings->time_limit * fit->share};
    const bool ran = loop.backend && arena_check(arena, error) && arena_check(&scratch, error) &&
                     judge_start(&loop, error) && run_epochs(&loop, error);
    arena_free(&scratch);
    return ran;
}
