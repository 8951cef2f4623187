#include "cli/scoring.h"
#include "cli/shelf.h"
#include "cli/training.h"

enum { USUAL_SEEDS = 3 };

// Those that train has too take lists here.
static const Flag flags[] = {
    {"output", "DIR", FLAG_TEXT, OPTION(output), "the folder for the models and the reports",
     .letter = 'o', .required = true},
    {"cells", "LIST", FLAG_TEXT, OPTION(compare.cells),
     .help = "of elman, elman-relu, lstm, gru (default: elman,lstm,gru)"},
    {"cell", "LIST", FLAG_TEXT, OPTION(compare.cells), .help = "the same"},
    {"seeds", "N", FLAG_COUNT, OPTION(compare.seeds),
     "trainings of each, from --seed on (default 3)", .low = 1, .high = 1000},
    {"match", "width|parameters", FLAG_CHOICE, OPTION(compare.match),
     .help = "what each cell shares with an LSTM of --hidden (default: width)"},
    {"layers", "LIST", FLAG_TEXT, OPTION(compare.layers), .help = "recurrent layers, as 1,2"},
    {"hidden", "LIST", FLAG_TEXT, OPTION(compare.hidden), .help = "their width, as 32,64"},
    {"window", "LIST", FLAG_TEXT, OPTION(compare.window),
     .help = "steps in a training sequence, as 1..50"},
    {"lr", "LIST", FLAG_TEXT, OPTION(compare.rate), .help = "Adam's learning rate, as 1e-3,1e-2"},
    {"trials", "N", FLAG_COUNT, OPTION(compare.trials),
     "combinations of those four to draw (default: all)", .low = 1, .high = 1e9},
    {"plot", "FILE", FLAG_TEXT, OPTION(plot), .help = "a copy of the charts: PNG, SVG or PDF"},
    {0},
};

static bool train_candidate(const Candidate *candidate, const Split *split, const Attempt *attempt,
                            Error *error) {
    const Options *options = &candidate->options;
    Arena arena = {0};
    ModelFile initial; // read afresh, since training changes it
    Meter meter = meter_create(options);
    TrainJob job = {split, options->train, options->initial ? &initial : NULL,
                    .observer = {show_progress, &meter}};
    job.settings.seed = attempt->seed;
    Trained trained;
    const bool saved = (!job.initial || open_initial(options, &initial, &arena, error)) &&
                       train_model(&trained, &arena, &job, error) &&
                       shelf_put(&trained, candidate, attempt->path, error);
    meter_finish(&meter);
    arena_free(&arena);
    return saved;
}

// Fills the comparison's networks from the shelf, training those that are not there yet.
static bool gather(const Options *options, const Candidates *candidates, const Split *split,
                   const Shelf *shelf, Comparison *comparison, Arena *arena, Error *error) {
    const size_t seeds = or_else(options->compare.seeds, USUAL_SEEDS);
    const size_t count = candidates->count * seeds;
    Attempt *attempts = ARENA_ARRAY(arena, count, Attempt);
    if (!attempts) return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        const Candidate *candidate = &candidates->items[i / seeds];
        Entry *entry = &comparison->entries[i / seeds];
        Attempt *attempt = &attempts[i];
        if (i % seeds == 0)
            *entry =
                (Entry){.flags = candidate->flags, .attempt_count = seeds, .attempts = attempt};
        attempt->seed = options->train.seed + i % seeds;
        if (!shelf_name(shelf, arena, candidate, attempt, error)) return false;
        const bool done = shelf_get(entry, attempt, arena, error);
        notice(console_notices(options), "%zu of %zu%s: %s --seed %zu", i + 1, count,
               done ? ", already trained" : "", candidate->flags, attempt->seed);
        if (!done && (!train_candidate(candidate, split, attempt, error) ||
                      !shelf_get(entry, attempt, arena, error)))
            return false;
    }
    return true;
}

static bool report(const Options *options, const Shelf *shelf, const Comparison *comparison,
                   Arena *arena, Error *error) {
    notice_short_horizon(options, &comparison->test);
    json_t *json = shelf_report(shelf, arena, comparison, console_notices(options), error);
    if (!json) return false;
    if (options->json) return console_print(options, json, error);
    json_decref(json);
    comparison_print(comparison, stdout);
    printf("\nWrote %s, .json and .png; the models are in %s/models.\n", shelf->csv, shelf->folder);
    return true;
}

static bool run(const Options *options, Arena *arena, Error *error) {
    Candidates candidates;
    ModelFile initial = {0};
    Split split;
    Shelf shelf;
    Comparison comparison;
    if (!candidates_list(&candidates, arena, options, error) ||
        (options->initial && !open_initial(&candidates.items[0].options, &initial, arena, error)) ||
        !open_split(options, options->initial ? &initial : NULL, &split, arena, error) ||
        !candidates_settle(&candidates, arena, &split, error) ||
        !comparison_create(&comparison, arena, &split, initial.seen, candidates.count,
                           evaluation_options(options), error) ||
        !shelf_open(&shelf, arena, options, &split, error))
        return false;
    // The published recipe looks no further than one step.
    if (settings_are_paper(&options->train)) comparison.by_closed_loop = false;
    return gather(options, &candidates, &split, &shelf, &comparison, arena, error) &&
           comparison_score(&comparison, arena, error) &&
           report(options, &shelf, &comparison, arena, error) &&
           (!options->plot || plot_comparison(options->plot, &comparison, error)) &&
           (!comparison.winner->failures ||
            FAIL(error, "no network came through without diverging; try a lower --lr"));
}

const Command compare_command = {
    .name = "compare",
    .arguments = "DATA... -o DIR",
    .summary = "Compare cells over several seeds, beside a linear model, ARIMA and persistence.\n"
               "Run again, it trains only what DIR lacks for the same data and settings.",
    .example = "eddy compare weather.csv -o cells --hidden 32,64 --window 8..64 --trials 4",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX,
    .flags = {flags, exam_flags, source_flags, role_flags, file_flags, network_flags, recipe_flags},
    .run = run,
};
