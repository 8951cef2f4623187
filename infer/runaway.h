// Tells a forecast that runs away from one that drifts.
//
// A distance is measured from the middle of a quantity's range in training, in half-widths of that
// range. A forecast has run away once
//   - it is a whole range further out than its start and steady drift can explain; or
//   - its distance keeps doubling in no more time than the last doubling took. Steady drift takes
//     twice as long each time, and steady acceleration 1.4 times.
#ifndef INFER_RUNAWAY_H
#define INFER_RUNAWAY_H

#include "nn/model.h"

// What a run holds at one step.
typedef struct {
    const real *targets, *positions; // `positions` is NULL for a series
    size_t items;
} RunValues;

typedef struct {
    float start;                      // the largest distance of a known row, and at least 1
    uint32_t steps_outside;           // since all was last within its range
    uint32_t since_doubling, doubled; // in steps: since the last doubling, and what that took
    uint8_t doublings, quick_doublings;
} RunawayWatch;

// Begins a new forecast after a known row. A watch starts zeroed.
void runaway_restart(RunawayWatch *watch, const Model *model, RunValues known);

// Follows the forecast by a step. Returns whether that step shows it to have run away.
bool runaway_step(RunawayWatch *watch, const Model *model, RunValues forecast);

// The RMS distance of a group's particles from their middle, which goes into `middle`.
real group_radius(const real *positions, size_t items, size_t axes, real *middle);

#endif
