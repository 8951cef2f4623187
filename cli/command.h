// A command and its flags. Parsing and help both come from these tables.
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options.h"

#include <stdio.h>

// A pair takes two words, into an array of two texts.
typedef enum {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_PAIR,
    FLAG_CHOICE,
    FLAG_LIST,
    FLAG_COUNT,
    FLAG_REAL
} FlagType;

typedef struct {
    const char *name;  // NULL ends a table
    const char *value; // its name in the help; for a choice, the words with | between them
    FlagType type;
    size_t offset; // in Options
    const char *help;
    double low, high; // of a number
    char letter;
    bool required;
} Flag;

#define OPTION(field) offsetof(Options, field)

enum { MOST_FLAG_TABLES = 10, MOST_FLAGS = 64 };

typedef struct {
    const char *name, *arguments, *summary, *example;
    size_t least_arguments, most_arguments;
    const Flag *flags[MOST_FLAG_TABLES]; // besides the common ones; the first of a name counts
    void (*more_help)(FILE *out);        // or NULL
    bool (*run)(const Options *options, Arena *arena, Error *error);
    bool own_program; // as eddy-view is
    bool shares_work; // between the ranks, under mpirun
} Command;

extern const Command simulate_command, train_command, eval_command, compare_command,
    predict_command, forecast_command, import_command, export_command, info_command, bench_command;

// Tables that several commands share.
extern const Flag file_flags[], precision_flags[], role_flags[], matching_flags[], network_flags[];

typedef struct {
    const Flag *flags[MOST_FLAGS];
    size_t count;
} FlagList;

// Its own and the common ones.
FlagList command_flags(const Command *command);

// `argv[0]` is the command's name. Sets `wants_help` and stops at --help.
bool command_parse(const Command *command, int argc, char **argv, Options *options,
                   bool *wants_help, Arena *arena, Error *error);

// Sets one flag of a command, with the same checks as on the command line.
bool command_set(const Command *command, const char *name, const char *text, Options *options,
                 Error *error);

// The flag's value as it would be typed, or its `index`-th if it is a list; NULL if there is none.
const char *flag_value(Arena *arena, const Flag *flag, const Options *options, size_t index);

// `text`, and then those flags of a table that are set, as they would be typed.
const char *flags_describe(Arena *arena, const char *text, const Flag *table,
                           const Options *options);

void command_print_help(const Command *command, FILE *out);

#endif
