#include "cli/launch.h"

#include "infer/drill.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

bool launch_join(const Ranks **ranks, Error *error) {
    *ranks = NULL;
    const char *size = getenv("OMPI_COMM_WORLD_SIZE");
    const long count = size ? strtol(size, NULL, 10) : 1;
    if (count <= 1) return true;
    if (count > MOST_RANKS) return FAIL_WRONG_CALL(error, "the limit is %d ranks", MOST_RANKS);
    // Global, since Open MPI's own modules look for its symbols.
    void *library = dlopen("libeddy-mpi.so", RTLD_NOW | RTLD_GLOBAL);
    const Launcher *launcher = library ? dlsym(library, "eddy_launcher") : NULL;
    if (!launcher)
        return FAIL(error, "mpirun needs an eddy that was built with Open MPI: %s", dlerror());
    *ranks = launcher->join();
    return true;
}

static bool share_machine(Options *options, const Ranks *ranks, Arena *arena, Error *error) {
    options->train.ranks = ranks;
    if (!ranks) return true;
    options->quiet |= !ranks_is_first(ranks);
    const size_t cores = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    if (!options->threads_given)
        options->train.threads = size_clamp(cores / ranks->local_size, 1, options->train.threads);
    if (!options->train.device || strchr(options->device, ':')) return true;
    Device *own = ARENA_NEW(arena, Device);
    if (!own) return FAIL_NO_MEMORY(error);
    *own = *options->train.device;
    own->card = (int)ranks->local_rank % own->card_count;
    options->train.device = own;
    return true;
}

bool launch_configure(Options *options, const Ranks *ranks, Arena *arena, Error *error) {
    return share_machine(options, ranks, arena, error) &&
           device_check(options->train.device, error);
}
