/* eddy: runs trained recurrent models from C or C++.
 *
 *     eddy_error error;
 *     eddy_model *model = eddy_load("model.safetensors", &error);
 *     eddy_stream *stream = eddy_stream_create(model, eddy_default_stream_options(), &error);
 *     eddy_stream_step(stream, inputs, outputs);    once for each row
 *
 * All values are in the data's own units. A model is read-only, and threads may share it. A stream
 * belongs to one thread at a time, and allocates nothing after it is created.
 */
#ifndef EDDY_H
#define EDDY_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define EDDY_API __attribute__((visibility("default")))
#else
#define EDDY_API
#endif

#define EDDY_VERSION "0.1.0"

typedef struct eddy_model eddy_model;
typedef struct eddy_stream eddy_stream;

/* A function that returns NULL says why here, in one line. The pointer to it may be NULL. */
typedef struct {
    char message[1024];
} eddy_error;

/* What a call met, as bits; 0 if all is well. */
typedef unsigned eddy_status;
enum {
    EDDY_NOT_FINITE = 1,   /* NaN or infinity: reset that run. The others are unharmed. */
    EDDY_OUT_OF_RANGE = 2, /* an input far outside those of the training data */
};

typedef struct {
    size_t targets;    /* predicted columns, or the components of a particle's velocity */
    size_t controls;   /* known inputs */
    size_t particles;  /* the most in a run, unless `per_particle`; 0 for a series model */
    size_t inputs;     /* of a step: the targets of each particle if fed back, then the controls */
    size_t outputs;    /* of a step: the targets of each particle */
    size_t window;     /* 0 for a streaming model */
    bool feedback;     /* the output estimates the next row's targets, not this row's */
    bool per_particle; /* it takes any number of particles, and needs their positions */
    double dt;         /* the time from row to row; 0 if unknown */
    /* The targets' names, then the controls'. NULL if the file has none. Lives with the model. */
    const char *const *names;
} eddy_model_info;

EDDY_API eddy_model *eddy_load(const char *path, eddy_error *error);
EDDY_API void eddy_model_free(eddy_model *model); /* after its streams; NULL is fine */
EDDY_API eddy_model_info eddy_info(const eddy_model *model);

enum { EDDY_MODEL_WINDOW = -1 };

typedef struct {
    size_t runs;    /* independent runs, stepped as one batch */
    size_t threads; /* 1 starts no thread and takes no lock */
    /* 0 carries the state on. N gives what a run from a zero state over the last N rows gives. */
    long window;
    /* Draws the particles' predicted x velocities to their mean: v' = mean + d (v - mean). It acts
     * on what you read and on the positions, not on what is fed back. 1 changes nothing. */
    double dispersion;
    size_t particles; /* the most in a run, for a per-particle model; 0 for as many as it was
                         trained with */
} eddy_stream_options;

/* One run, one thread, the model's own mode. */
EDDY_API eddy_stream_options eddy_default_stream_options(void);

EDDY_API eddy_stream *eddy_stream_create(const eddy_model *model, eddy_stream_options options,
                                         eddy_error *error);
EDDY_API void eddy_stream_free(eddy_stream *stream); /* NULL is fine */

/* Starts one run afresh, with this many real particles: at least 1, at most the stream's. */
EDDY_API void eddy_stream_reset(eddy_stream *stream, size_t run, size_t particles);

/* Open loop: reads [runs, inputs] and writes [runs, outputs]. */
EDDY_API eddy_status eddy_stream_step(eddy_stream *stream, const float *inputs, float *outputs);

/* Closed loop, and double precision for data with large offsets.
 *
 * Each run holds a current row. eddy_stream_advance reads it, and replaces its targets with the
 * model's output, so advancing again forecasts. Before that, you may put in what you know. The
 * controls stay until they are set again. Positions, which may be NULL, move by dt * velocity. */
EDDY_API eddy_status eddy_stream_observe(eddy_stream *stream, size_t run, const double *targets,
                                         const double *positions);
EDDY_API eddy_status eddy_stream_control(eddy_stream *stream, size_t run, const double *controls);
EDDY_API eddy_status eddy_stream_advance(eddy_stream *stream);

/* The current row's `outputs` values. The pointers stay valid for the stream's life. */
EDDY_API const double *eddy_stream_targets(const eddy_stream *stream, size_t run);
EDDY_API const double *eddy_stream_positions(const eddy_stream *stream, size_t run);

#ifdef __cplusplus
}
#endif

#endif
