#ifndef TESTS_INFER_PARTICLES_H
#define TESTS_INFER_PARTICLES_H

#include "infer/runtime.h"

// A per-particle model in 3-D with one control, a time step of 0.5 and random weights.
eddy_model particle_model(void);

#endif
