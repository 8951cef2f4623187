// A team of threads that all run one function. Without OpenMP, every team has one member.
#ifndef BASE_TEAM_H
#define BASE_TEAM_H

#include "base/sizes.h"

typedef struct {
    size_t rank, size;
} Team;

#define TEAM_OF_ONE ((Team){0, 1})

// The processors that this program may use, or OMP_NUM_THREADS.
size_t team_default_size(void);

// Calls `work` on at most `threads` threads, with denormals flushed to zero in each, and restores
// their settings. For one thread it starts none and takes no lock.
void team_run(size_t threads, void (*work)(void *context, Team team), void *context);

// Waits for every thread of the enclosing team_run, unless `team` has one member.
static inline void team_wait(Team team) {
    if (team.size > 1) {
#ifdef _OPENMP
#pragma omp barrier
#endif
    }
}

static inline Range team_share(Team team, size_t count) {
    return team.size <= 1 ? (Range){0, count} : range_share(count, team.rank, team.size);
}

#endif
