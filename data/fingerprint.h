// Fingerprints of the rows that a model has learnt from, so that it is never scored on them.
// They follow the values, at f32 precision, and so survive renaming, conversion and appending.
#ifndef DATA_FINGERPRINT_H
#define DATA_FINGERPRINT_H

#include "data/split.h"

typedef struct {
    uint64_t hash;
    // Of a run's first `rows` rows. If `rows` is 0, the hash is of a short stretch that occurs only
    // once in the data, and `rows_after` more were seen after it. Those find excerpts.
    uint64_t rows, rows_after;
} Fingerprint;

typedef struct {
    size_t count;
    const Fingerprint *items; // sorted by hash
} Fingerprints;

// Adds each run in the parts, from its start to the last row that they hold.
bool fingerprints_add(Fingerprints *seen, Arena *arena, const Part *training,
                      const Part *validation, Error *error);

// Leaves in a part only the rows that come after all that was seen of their run.
bool part_keep_unseen(Part *part, Arena *arena, Fingerprints seen, Error *error);

#endif
