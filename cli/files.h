// The files that a command's arguments name.
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include "cli/options.h"
#include "data/model_file.h"

// The arguments from `first` on.
DataFiles data_files(const Options *options, size_t first);

// Before any long work: the outputs can be written, and none is an input or the other output.
bool check_outputs(const Options *options, Error *error);

// The first argument as a model, and the rest as data for it.
bool open_model_and_data(const Options *options, ModelFile *file, Precision precision,
                         Dataset *data, Arena *arena, Error *error);

#endif
