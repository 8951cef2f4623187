// A stream's own threads. They spin for some microseconds, and then sleep.
//
// OpenMP's spin for milliseconds, which only the program's environment can change. A library cannot
// use those: where another program holds a core, each wait would cost a time slice.
#ifndef BASE_THREAD_POOL_H
#define BASE_THREAD_POOL_H

#include "base/arena.h"
#include "base/team.h"

typedef struct ThreadPool ThreadPool;

// Starts `threads` - 1, or as many as the system allows. They end with the arena.
ThreadPool *thread_pool_create(Arena *arena, size_t threads, Error *error);

// As team_run, on those threads and the caller's.
void thread_pool_run(ThreadPool *pool, void (*work)(void *context, Team team), void *context);

#endif
