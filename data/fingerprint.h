// Fingerprints of the rows that a model has learnt from, so that it is never scored on them.
// They follow the values, at f32 precision, and so survive renaming, conversion and cutting.
#ifndef DATA_FINGERPRINT_H
#define DATA_FINGERPRINT_H

#include "data/split.h"

typedef struct {
    uint64_t hash;
    // The hash is of a run's first rows, or of a short stretch that occurs only once in the data.
    // Where it is met, so many rows before and after the end of those rows count as seen.
    uint64_t rows_before, rows_after;
} Fingerprint;

typedef struct {
    size_t count;
    const Fingerprint *items; // sorted by hash
} Fingerprints;

// Adds each run in the parts, from its start to the last row that they hold.
bool fingerprints_add(Fingerprints *seen, Arena *arena, const Part *training,
                      const Part *validation, Error *error);

// Takes the seen rows out of a part. They may still be read as context.
bool part_keep_unseen(Part *part, Arena *arena, Fingerprints seen, Error *error);

#endif
