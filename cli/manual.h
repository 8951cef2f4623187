// The manual page and bash completion, made from the commands' own tables.
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "cli/command.h"

typedef struct {
    const char *name, *summary;
    const Command *const *commands; // just one, if that is a program of its own
    size_t command_count;
} Program;

// Answers --version, --manual and --completion on standard output. False for any other word.
bool program_describe(const Program *program, const char *word);

#endif
