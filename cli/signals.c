#include "cli/signals.h"

#include "base/clock.h"
#include "data/file.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *path; // NULL ends a list
    const char *message;
    struct stat status;
} WatchedFile;

static const WatchedFile *watched;
static atomic_uint continuations;

// Reading a mapped page beyond a file's new end raises SIGBUS, in any number of threads at once.
static void report_lost_input(int number) {
    (void)number;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        pause();
    const WatchedFile *file = watched;
    while (file->path && !file_was_rewritten(file->path, &file->status))
        file++;
    (void)!write(STDERR_FILENO, file->message, strlen(file->message));
    _exit(EXIT_FAILURE);
}

static void count_continuation(int number) {
    (void)number;
    continuations++;
}

bool signals_install(const Options *options, Arena *arena, Error *error) {
    const TextList inputs = options->inputs;
    WatchedFile *file = ARENA_ARRAY(arena, inputs.count + 1, WatchedFile);
    watched = file;
    for (size_t i = 0; file && i <= inputs.count; i++) {
        file->path = i < inputs.count ? inputs.items[i] : NULL;
        file->message = arena_printf(arena, "eddy: %s" REWRITTEN_MESSAGE "\n",
                                     file->path ? file->path : "an input");
        if (file->path && stat(file->path, &file->status) == 0) file++;
    }
    if (!arena_check(arena, error)) return false;
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = report_lost_input}, NULL);
    signal(SIGCONT, count_continuation);
    return true;
}

// Nothing tells when a stop began, so an interval with one counts only as long as this thread ran.
double running_seconds(void) {
    static struct {
        double wall, processor, stopped;
        unsigned continuations;
    } last;
    double wall, processor;
    unsigned seen;
    do {
        seen = continuations;
        wall = clock_seconds();
        processor = clock_read(CLOCK_THREAD_CPUTIME_ID);
    } while (seen != continuations);
    if (seen != last.continuations)
        last.stopped += fmax(wall - last.wall - (processor - last.processor), 0);
    last.wall = wall;
    last.processor = processor;
    last.continuations = seen;
    return wall - last.stopped;
}

bool finish_standard_output(Error *error) {
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    if (errno == EPIPE) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
    }
    return FAIL(error, "standard output: %s", strerror(errno));
}
