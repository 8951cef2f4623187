// Apart from the other timings, which read no files and so need no library but libc.
#include "eval/timing.h"

typedef struct {
    const char *path;
    eddy_load_options options;
    eddy_error error;
    bool failed;
} Launch;

static void launch(void *context) {
    Launch *self = context;
    eddy_model *model = eddy_load(self->path, self->options, &self->error);
    eddy_stream *stream =
        model ? eddy_stream_create(model, eddy_default_stream_options(), &self->error) : NULL;
    self->failed |= !stream;
    if (stream) {
        eddy_group_add(stream, eddy_info(model).particles, NULL, NULL);
        eddy_stream_advance(stream);
    }
    eddy_stream_free(stream);
    eddy_model_free(model);
}

bool time_loading(Timing *timing, const char *path, eddy_load_options options, double seconds,
                  Error *error) {
    Launch context = {path, options};
    return time_calls(timing, launch, &context, seconds, error) &&
           (!context.failed || FAIL(error, "%s", context.error.message));
}
