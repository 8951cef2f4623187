// Checkpoints of unfinished training.
// Seeds: tests/golden/format1/*.checkpoint
#include "tests/fuzz/harness.h"
#include "train/checkpoint.h"

bool read_file(const char *path, Arena *arena, Error *error) {
    Checkpoint checkpoint;
    return checkpoint_read(&checkpoint, arena, path, error);
}
