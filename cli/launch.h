// Joins the other ranks of a job that `mpirun` has started.
#ifndef CLI_LAUNCH_H
#define CLI_LAUNCH_H

#include "base/ranks.h"
#include "cli/options.h"

// What libeddy-mpi.so exports, as "eddy_launcher".
typedef struct {
    const Ranks *(*join)(void);
} Launcher;

// Gives NULL, at no cost, unless `mpirun` has started several ranks. Fails if another
// launcher has.
bool launch_join(const Ranks **ranks, Error *error);

// Gives this rank its share of the machine's cores and cards, and checks its card. All but the
// first become quiet.
bool launch_configure(Options *options, const Ranks *ranks, Arena *arena, Error *error);

#endif
