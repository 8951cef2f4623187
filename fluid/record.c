// Records whole runs, shared out among threads.
#include "base/team.h"
#include "fluid/grid.h"
#include "fluid/scene.h"

#include <string.h>

typedef struct {
    bool failed;
    Error error;
} Outcome;

typedef struct {
    const SceneSettings *settings;
    const Recording *recording;
    Isa isa;
    Outcome *outcomes; // by rank
} Job;

static void copy_padded(float *to, size_t size, const float *from, size_t count) {
    memcpy(to, from, count * sizeof *to);
    memset(to + count, 0, (size - count) * sizeof *to);
}

// `slot` is the run's index in the recording's arrays.
static bool record_run(const Job *job, Simulation *simulation, size_t slot, Error *error) {
    const Recording *r = job->recording;
    const size_t width = job->settings->most_spheres * AXES, controls = job->settings->controls;
    simulation_start(simulation, r->seed, r->runs.begin + slot);
    r->count[slot] = (int32_t)simulation_row(simulation).count;
    for (size_t step = 0; step < r->steps; step++) {
        if (step > 0 && !simulation_step(simulation, error)) return false;
        const SceneRow row = simulation_row(simulation);
        const size_t index = slot * r->steps + step;
        copy_padded(r->position + index * width, width, row.position, row.count * AXES);
        copy_padded(r->velocity + index * width, width, row.velocity, row.count * AXES);
        memcpy(r->control + index * controls, row.control, controls * sizeof *row.control);
    }
    return true;
}

static void record_share(void *context, Team team) {
    const Job *job = context;
    Outcome *outcome = &job->outcomes[team.rank];
    Arena arena = {0};
    Simulation *simulation = simulation_create(&arena, job->settings, job->isa, &outcome->error);
    outcome->failed = !simulation;
    const Range slots = team_share(team, range_size(job->recording->runs));
    for (size_t slot = slots.begin; slot < slots.end && !outcome->failed; slot++)
        outcome->failed = !record_run(job, simulation, slot, &outcome->error);
    arena_free(&arena);
}

bool scene_record(const SceneSettings *settings, const Recording *recording, Isa isa,
                  size_t threads, Error *error) {
    threads = size_max(1, size_min(threads, range_size(recording->runs)));
    Arena arena = {0};
    Job job = {settings, recording, isa, ARENA_ARRAY(&arena, threads, Outcome)};
    if (!job.outcomes) return FAIL_NO_MEMORY(error);
    team_run(threads, record_share, &job);

    // Shares are in order of rank, so this is the first run that failed, for any number of threads.
    size_t rank = 0;
    while (rank < threads && !job.outcomes[rank].failed)
        rank++;
    if (rank < threads) *error = job.outcomes[rank].error;
    arena_free(&arena);
    return rank == threads;
}
