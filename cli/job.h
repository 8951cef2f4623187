// What a checkpoint records of the call that made it, so that --resume can refuse another.
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "cli/options.h"

// As JSON: the flags that shape the model, hashes of the data, and the machine.
const char *job_describe(Arena *arena, const Options *options, const Split *split, Error *error);

// Fails, naming what differs, unless `now` may go on from `before`. Another machine gets a notice.
bool job_check(const char *before, const char *now, Notices notices, Error *error);

#endif
