#include "data/fingerprint.h"

#include "base/random.h"

#include <stdlib.h>
#include <string.h>

enum { STRETCH = 12, USUAL_STRETCHES = 4096 };
static const uint64_t MULTIPLIER = 0x9e3779b97f4a7c15U;

// prefix[n] is a polynomial hash of a run's first n rows, from which any stretch's follows.
typedef struct {
    size_t rows;
    const uint64_t *prefix;
} RunHashes;

static uint64_t hash_values(uint64_t hash, const double *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        // Rounded so that an f32 copy matches, unless that would lose what a large offset carries.
        const double rounded = fabs(values[i]) < 0x1p20 ? (double)(float)values[i] : values[i];
        const double value = isnan(rounded) ? NAN : rounded + 0.0; // one NaN, one zero
        uint64_t bits;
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
    uint64_t power = 1;
    for (size_t i = 0; i < STRETCH; i++)
        power *= MULTIPLIER;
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

// Evenly spaced stretches, at least one in each run, less those that recur: periodic or constant
// data proves nothing. Each vouches for the rows as far as its neighbours.
static size_t pick_stretches(const RunHashes *runs, size_t run_count, Fingerprint *picked,
                             unsigned char *hits) {
    size_t rows = 0, count = 0, kept = 0;
    for (size_t run = 0; run < run_count; run++)
        rows += runs[run].rows;
    const size_t spacing = size_max(divide_up(rows, USUAL_STRETCHES), STRETCH);
    for (const RunHashes *run = runs; run < runs + run_count; run++) {
        const size_t pieces = run->rows < STRETCH ? 0 : divide_up(run->rows, spacing);
        for (size_t piece = 0; piece < pieces; piece++) {
            const size_t end = STRETCH + (run->rows - STRETCH) * (2 * piece + 1) / (2 * pieces);
            picked[count++] =
                (Fingerprint){stretch_ending_at(*run, end), size_min(end, spacing + STRETCH),
                              size_min(run->rows - end, spacing + STRETCH)};
        }
    }
    qsort(picked, count, sizeof *picked, by_hash);

    for (size_t run = 0; run < run_count; run++)
        for (size_t end = STRETCH; end <= runs[run].rows; end++) {
            const Fingerprint *hit =
                find((Fingerprints){count, picked}, stretch_ending_at(runs[run], end));
            if (hit && hits[hit - picked] < 2) hits[hit - picked]++;
        }
    for (size_t i = 0; i < count; i++)
        if (hits[i] == 1) picked[kept++] = picked[i];
    return kept;
}

bool fingerprints_add(Fingerprints *seen, Arena *arena, const Part *training,
                      const Part *validation, Error *error) {
    Arena scratch = {0};
    const size_t most_runs = training->data->run_count + validation->data->run_count;
    const size_t most_stretches = USUAL_STRETCHES + most_runs;
    Fingerprint *items = ARENA_ARRAY(arena, seen->count + most_runs + most_stretches, Fingerprint);
    unsigned char *hits = ARENA_ARRAY(&scratch, most_stretches, unsigned char);
    RunHashes *runs = ARENA_ARRAY(&scratch, most_runs, RunHashes);
    size_t run_count = 0;
    const bool hashed =
        arena_check(arena, error) && arena_check(&scratch, error) &&
        hash_parts(runs, &run_count, &scratch, (const Part *const[]){training, validation}, error);
    if (hashed) {
        size_t count = pick_stretches(runs, run_count, items, hits);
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

static void mark(const Fingerprint *match, size_t end, size_t rows, size_t *seen_until) {
    if (!match) return;
    size_t *first = &seen_until[end - size_min(match->rows_before, end)];
    *first = size_max(*first, end + size_min(match->rows_after, rows - end));
}

// Sets a flag for each row of the run.
static bool mark_seen_rows(const Dataset *data, size_t run, Fingerprints seen, bool *flags,
                           Error *error) {
    const size_t rows = data->runs[run].rows;
    Arena scratch = {0};
    RunHashes hashes;
    size_t *seen_until = ARENA_ARRAY(&scratch, rows + 1, size_t); // by where a seen range starts
    const bool hashed =
        arena_check(&scratch, error) && hash_run(&hashes, &scratch, data, run, rows, error);
    for (size_t end = 1; hashed && end <= rows; end++) {
        const Fingerprint *start = find(seen, hashes.prefix[end]);
        if (start && start->rows_before == end) mark(start, end, rows, seen_until);
        if (end >= STRETCH) mark(find(seen, stretch_ending_at(hashes, end)), end, rows, seen_until);
    }
    for (size_t row = 0, until = 0; hashed && row < rows; row++) {
        until = size_max(until, seen_until[row]);
        flags[row] = row < until;
    }
    arena_free(&scratch);
    return hashed;
}

// Counts the unseen pieces of a span, and stores them unless `pieces` is NULL.
static size_t cut_span(Span span, const bool *seen, Span *pieces) {
    size_t count = 0;
    for (size_t row = span.rows.begin, begin = row; row <= span.rows.end; row++) {
        if (row < span.rows.end && !seen[row]) continue;
        if (begin < row && pieces) pieces[count] = (Span){span.run, span.context, {begin, row}};
        count += begin < row;
        begin = row + 1;
    }
    return count;
}

bool part_keep_unseen(Part *part, Arena *arena, Fingerprints seen, Error *error) {
    const Dataset *data = part->data;
    size_t *first_flag = ARENA_ARRAY(arena, data->run_count + 1, size_t), count = 0;
    for (size_t run = 0; first_flag && run < data->run_count; run++)
        first_flag[run + 1] = first_flag[run] + data->runs[run].rows;
    bool *flags = first_flag ? ARENA_ARRAY(arena, first_flag[data->run_count], bool) : NULL;
    if (!flags) return FAIL_NO_MEMORY(error);
    const Span *const end = part->spans + part->count;
    for (const Span *span = part->spans; span < end; span++) {
        bool *own = flags + first_flag[span->run];
        if ((span == part->spans || span->run != span[-1].run) &&
            !mark_seen_rows(data, span->run, seen, own, error))
            return false;
        count += cut_span(*span, own, NULL);
    }
    Span *kept = ARENA_ARRAY(arena, count, Span);
    if (!kept) return FAIL_NO_MEMORY(error);
    count = 0;
    for (const Span *span = part->spans; span < end; span++)
        count += cut_span(*span, flags + first_flag[span->run], kept + count);
    *part = (Part){data, count, kept};
    return true;
}
