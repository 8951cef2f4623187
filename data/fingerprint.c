#include "data/fingerprint.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { STRETCH = 32, MOST_STRETCHES = 512 };
static const uint64_t MULTIPLIER = 0x9e3779b97f4a7c15U;

// prefix[n] is a polynomial hash of a run's first n rows, from which any stretch's follows.
typedef struct {
    size_t rows;
    const uint64_t *prefix;
} RunHashes;

static uint64_t hash_values(uint64_t hash, const double *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = isnan(values[i]) ? NAN : (float)values[i] + 0.0F; // one NaN, one zero
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        sum += hash_word(i, bits);
    }
    return hash_word(hash, sum);
}

static bool hash_run(RunHashes *hashes, Arena *arena, const Dataset *data, size_t run, size_t rows,
                     Error *error) {
    const Schema *schema = &data->schema;
    uint64_t *prefix = ARENA_ARRAY(arena, rows + 1, uint64_t);
    double *values = ARENA_ARRAY(arena, schema_row_size(schema), double);
    if (!arena_check(arena, error)) return false;
    for (size_t row = 0; row < rows; row++) {
        dataset_read(data, run, row, values);
        const uint64_t targets = hash_values(0, values, data->runs[run].items * schema->targets);
        prefix[row + 1] = prefix[row] * MULTIPLIER +
                          hash_values(targets, values + schema_outputs(schema), schema->controls);
    }
    *hashes = (RunHashes){rows, prefix};
    return true;
}

static uint64_t stretch_ending_at(RunHashes hashes, size_t end) {
    uint64_t power = MULTIPLIER;
    for (size_t reached = 1; reached < STRETCH; reached *= 2)
        power *= power;
    return hash_word(0, hashes.prefix[end] - hashes.prefix[end - STRETCH] * power);
}

static int by_hash(const void *a, const void *b) {
    const uint64_t first = ((const Fingerprint *)a)->hash, second = ((const Fingerprint *)b)->hash;
    return (first > second) - (first < second);
}

static const Fingerprint *find(Fingerprints seen, uint64_t hash) {
    if (!seen.count) return NULL;
    return bsearch(&(Fingerprint){.hash = hash}, seen.items, seen.count, sizeof *seen.items,
                   by_hash);
}

// Hashes each run that the parts touch. Returns how many that is, in `count`.
static bool hash_parts(RunHashes *runs, size_t *count, Arena *arena, const Part *const parts[2],
                       Error *error) {
    for (size_t p = 0; p < 2; p++) {
        const Dataset *data = parts[p]->data;
        if (p == 1 && data == parts[0]->data) break;
        size_t *ends = ARENA_ARRAY(arena, data->run_count, size_t);
        if (!ends) return FAIL_NO_MEMORY(error);
        for (size_t q = p; q < 2; q++)
            for (size_t i = 0; parts[q]->data == data && i < parts[q]->count; i++) {
                const Span *span = &parts[q]->spans[i];
                ends[span->run] = size_max(ends[span->run], span->rows.end);
            }
        for (size_t run = 0; run < data->run_count; run++)
            if (ends[run] && !hash_run(&runs[(*count)++], arena, data, run, ends[run], error))
                return false;
    }
    return true;
}

// Evenly spaced stretches, less those that recur: periodic or constant data proves nothing.
static size_t pick_stretches(const RunHashes *runs, size_t run_count, Fingerprint *picked) {
    size_t rows = 0, count = 0, passed = 0, kept = 0;
    for (size_t run = 0; run < run_count; run++)
        rows += runs[run].rows;
    const size_t spacing = size_max(divide_up(rows, MOST_STRETCHES), STRETCH / 2);
    for (size_t run = 0; run < run_count; run++)
        for (size_t end = runs[run].rows; end >= STRETCH; end--)
            if (passed++ % spacing == 0)
                picked[count++] =
                    (Fingerprint){stretch_ending_at(runs[run], end), 0, runs[run].rows - end};
    qsort(picked, count, sizeof *picked, by_hash);

    size_t hits[MOST_STRETCHES] = {0};
    for (size_t run = 0; run < run_count; run++)
        for (size_t end = STRETCH; end <= runs[run].rows; end++) {
            const Fingerprint *hit =
                find((Fingerprints){count, picked}, stretch_ending_at(runs[run], end));
            if (hit) hits[hit - picked]++;
        }
    for (size_t i = 0; i < count; i++)
        if (hits[i] == 1) picked[kept++] = picked[i];
    return kept;
}

bool fingerprints_add(Fingerprints *seen, Arena *arena, const Part *training,
                      const Part *validation, Error *error) {
    Arena scratch = {0};
    const size_t most_runs = training->data->run_count + validation->data->run_count;
    Fingerprint *items = ARENA_ARRAY(arena, seen->count + most_runs + MOST_STRETCHES, Fingerprint);
    RunHashes *runs = ARENA_ARRAY(&scratch, most_runs, RunHashes);
    size_t run_count = 0;
    const bool hashed =
        arena_check(arena, error) && arena_check(&scratch, error) &&
        hash_parts(runs, &run_count, &scratch, (const Part *const[]){training, validation}, error);
    if (hashed) {
        size_t count = pick_stretches(runs, run_count, items);
        for (size_t run = 0; run < run_count; run++)
            items[count++] = (Fingerprint){runs[run].prefix[runs[run].rows], runs[run].rows, 0};
        for (size_t i = 0; i < seen->count; i++)
            items[count++] = seen->items[i];
        qsort(items, count, sizeof *items, by_hash);
        *seen = (Fingerprints){count, items};
    }
    arena_free(&scratch);
    return hashed;
}

static size_t rows_seen(RunHashes hashes, Fingerprints seen) {
    size_t rows = 0;
    for (size_t end = 1; end <= hashes.rows; end++) {
        const Fingerprint *start = find(seen, hashes.prefix[end]);
        if (start && start->rows == end) rows = size_max(rows, end);
        const Fingerprint *stretch =
            end >= STRETCH ? find(seen, stretch_ending_at(hashes, end)) : NULL;
        if (stretch) rows = size_max(rows, end + size_min(stretch->rows_after, hashes.rows - end));
    }
    return rows;
}

bool part_keep_unseen(Part *part, Arena *arena, Fingerprints seen, Error *error) {
    Span *kept = ARENA_ARRAY(arena, part->count, Span);
    if (!kept) return FAIL_NO_MEMORY(error);
    size_t count = 0, first_unseen = 0;
    for (size_t i = 0; i < part->count; i++) {
        Span span = part->spans[i];
        if (i == 0 || span.run != part->spans[i - 1].run) {
            Arena scratch = {0};
            RunHashes hashes;
            const bool hashed = hash_run(&hashes, &scratch, part->data, span.run,
                                         part->data->runs[span.run].rows, error);
            if (hashed) first_unseen = rows_seen(hashes, seen);
            arena_free(&scratch);
            if (!hashed) return false;
        }
        span.rows.begin = size_max(span.rows.begin, first_unseen);
        if (span.rows.begin < span.rows.end) kept[count++] = span;
    }
    *part = (Part){part->data, count, kept};
    return true;
}
