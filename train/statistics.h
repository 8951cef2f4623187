// The mean, spread and range of each column in the training part, and the scaling that follows.
#ifndef TRAIN_STATISTICS_H
#define TRAIN_STATISTICS_H

#include "data/model_file.h"

// For the targets, over all real particles together, then for the controls. A column that never
// varies gets the deviation 1. The part must not be empty.
const ColumnStatistics *statistics_of(Arena *arena, const Part *part, Error *error);

// A model with no network and no linear path, which knows its inputs' bounds. If `scaled`, it
// brings inputs and outputs to zero mean and unit spread.
bool model_from_statistics(Model *model, Arena *arena, const Schema *schema,
                           const ColumnStatistics *columns, bool scaled, Error *error);

#endif
