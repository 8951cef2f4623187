#include "train/backend.h"

Backend *backend_create(Arena *arena, const Network *network, BackendOptions options,
                        Error *error) {
    return backend_create_cpu(arena, network, options, error);
}

bool training_state_create(TrainingState *state, Arena *arena, const Network *network,
                           size_t batch_size, Error *error) {
    *state =
        (TrainingState){.mean = ARENA_ARRAY(arena, network->size, float),
                        .variance = ARENA_ARRAY(arena, network->size, float),
                        .carried = ARENA_ARRAY(arena, batch_size * carried_size(network), float)};
    return arena_check(arena, error);
}
