// The inside of a stream, which stream.c sets up and step.c advances.
#ifndef INFER_STREAM_H
#define INFER_STREAM_H

#include "infer/runtime.h"
#include "infer/stack.h"
#include "nn/features.h"
#include "nn/track.h"

// One run.
typedef struct {
    Track track;
    double *row;       // what the model reads next
    double *shown;     // its targets after dispersion; the row itself if there is none
    double *positions; // of particles
    float *input, *linear, *output;
    bool finite;
} Lane;

// One thread.
typedef struct {
    float *scratch;
    FeatureBench features;
} Worker;

struct eddy_stream {
    Model model; // a copy, with the stream's window and number of particles
    eddy_stream_options options;
    // One whose sequences are the runs; or, per particle, one for each run; or none.
    size_t stack_count;
    Stack *stacks;
    Lane *lanes;
    Worker *workers;
    Arena arena; // empty in a caller's arena
};

static inline size_t lane_real_targets(const Lane *lane) {
    return lane->track.items * lane->track.model->schema.targets;
}

// What the network read in the last step, for a run or for one of its particles.
void stream_network_input(const eddy_stream *stream, size_t run, size_t particle, float *input);

#endif
