#include "eval/chart.h"
#include "eval/comparison.h"

enum { FIRST_BASELINE_COLOUR = CHART_INK + 1 - MOST_BASELINES, MOST_SEEDS_DRAWN = 5 };

// Each seed of each finalist gets a line, in the colour that its cell has in every chart.
static Chart chart_learning(const Comparison *c, Curve curve, const char *title,
                            const char *measure) {
    Chart chart = {title, "epoch", measure, .log_y = true};
    size_t colour = 0;
    for (const Entry *entry = c->entries; entry < c->entries + c->network_count; entry++) {
        if (!entry->finalist) continue;
        for (size_t i = 0; i < size_min(entry->attempt_count, MOST_SEEDS_DRAWN); i++) {
            const Attempt *attempt = &entry->attempts[i];
            chart_add(&chart,
                      (ChartLine){i ? NULL : entry->name, attempt->curves[CURVE_EPOCH],
                                  attempt->curves[curve], attempt->curve_length, colour, false});
        }
        colour++;
    }
    return chart;
}

static Chart chart_horizon(const Comparison *c, const double *steps) {
    Chart chart = {"Test error against horizon", "steps ahead", closed_loop_measure(&c->test),
                   .log_y = true};
    for (size_t i = 0, cells = 0; i < c->count; i++) {
        const Entry *entry = &c->entries[i];
        if (!entry->finalist) continue;
        const size_t colour = entry->flags ? cells++ : FIRST_BASELINE_COLOUR + i - c->network_count;
        chart_add(&chart, (ChartLine){entry->name, steps, entry->by_step, c->test.options.horizon,
                                      colour, !entry->flags});
    }
    return chart;
}

bool plot_comparison(const char *path, const Comparison *c, Error *error) {
    Arena arena = {0};
    const Attempt *sample = c->winner->attempts;
    Chart charts[4] = {
        chart_learning(c, CURVE_LOSS, "Training loss", "mean square error of the network"),
        chart_learning(c, CURVE_ONE_STEP, "Validation error, one step ahead",
                       "mean square error, as a share of the variance")};
    size_t count = 2;
    if (c->test.options.horizon)
        charts[count++] = chart_horizon(c, count_from(&arena, 1, c->test.options.horizon));
    if (sample->curve_length && !isnan(sample->curves[CURVE_CLOSED_LOOP][sample->curve_length - 1]))
        charts[count++] = chart_learning(c, CURVE_CLOSED_LOOP, "Validation error, in closed loop",
                                         "geometric mean of the square error");
    const bool saved = arena_check(&arena, error) && charts_save(path, charts, count, error);
    arena_free(&arena);
    return saved;
}
