// A fuzz target is one file, NAME_fuzz.c, which defines read_file. Its line "// Seeds:" lists the
// files to start from, as shell patterns.
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "nn/model.h"

// Reads the file as the program would. It may refuse it, with a message, and may do nothing worse.
bool read_file(const char *path, Arena *arena, Error *error);

// For the targets that read data: opens it, and looks at all of it.
bool read_dataset(const char *path, const char *group, Arena *arena, Error *error);

// For those that read a model: runs a step of it, unless that would take much memory.
bool run_model(const Model *model, Arena *arena, Error *error);

#endif
