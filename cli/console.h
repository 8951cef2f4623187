// The terminal: results on standard output; progress and notices on standard error.
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "cli/options.h"

#include <jansson.h>

void console_say(void *unused, const char *message);

static inline Notices console_notices(const Options *options) {
    return (Notices){options->quiet ? NULL : console_say, NULL};
}

// A bar that is redrawn on a terminal, and a plain line now and then elsewhere.
typedef struct {
    bool quiet, terminal, drawn;
    double next_time;
} Meter;

Meter meter_create(const Options *options);

// Whether it is time to show progress again.
bool meter_is_due(const Meter *meter);

void meter_show(Meter *meter, const char *stage, double done, double seconds, const char *detail);
void meter_finish(Meter *meter);

// As JSON with --json, or else as lines and tables. Takes the value over; NULL is an error.
bool console_print(const Options *options, json_t *result, Error *error);

#endif
