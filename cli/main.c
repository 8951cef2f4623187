#include "cli/command.h"
#include "cli/console.h"
#include "cli/launch.h"
#include "cli/manual.h"
#include "cli/signals.h"

#include <string.h>

enum { STATUS_SUCCESS, STATUS_FAILURE, STATUS_WRONG_CALL };

static const Command *const commands[] = {
    &simulate_command, &train_command,  &eval_command,   &compare_command, &predict_command,
    &forecast_command, &import_command, &export_command, &info_command,    &bench_command};

static const Program program = {"eddy",
                                "trains recurrent networks to stand in for simulations and series",
                                commands, COUNT_OF(commands)};

static void print_overview(FILE *out) {
    fprintf(out, "usage: eddy COMMAND [ARGUMENT]...\n\neddy %s.\n\n", program.summary);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *summary = commands[i]->summary;
        fprintf(out, "  %-10s%.*s\n", commands[i]->name, (int)strcspn(summary, "\n"), summary);
    }
    fputs("\n\"eddy COMMAND --help\" gives a command's flags and an example.\n", out);
}

static bool dispatch(int argc, char **argv, const Ranks **ranks, Arena *arena, Error *error) {
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return true;
    }
    if (program_describe(&program, name)) return true;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) != 0) continue;
        Options options;
        bool wants_help = false;
        if ((commands[i]->shares_work && !launch_join(ranks, error)) ||
            !command_parse(commands[i], argc, argv, &options, &wants_help, arena, error) ||
            (!wants_help && !launch_configure(&options, *ranks, arena, error)))
            return false;
        if (wants_help && ranks_is_first(*ranks)) command_print_help(commands[i], stdout);
        return wants_help || (signals_install(&options, arena, error) &&
                              commands[i]->run(&options, arena, error));
    }
    return FAIL_WRONG_CALL(error, "there is no command \"%s\" (see eddy --help)", name);
}

static void report(void *error) {
    console_say(NULL, ((const Error *)error)->message);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_WRONG_CALL;
    }
    const Ranks *ranks = NULL;
    Arena arena = {0};
    Error error;
    const bool done =
        dispatch(argc - 1, argv + 1, &ranks, &arena, &error) && finish_standard_output(&error);
    arena_free(&arena);
    const int status = done               ? STATUS_SUCCESS
                       : error.wrong_call ? STATUS_WRONG_CALL
                                          : STATUS_FAILURE;
    if (ranks)
        ranks->leave(status, report, &error);
    else if (!done)
        report(&error);
    return status;
}
