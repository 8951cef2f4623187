#include "cli/command.h"
#include "cli/console.h"
#include "infer/eddy.h"

#include <errno.h>
#include <string.h>

enum { STATUS_SUCCESS, STATUS_FAILURE, STATUS_WRONG_CALL };

static const Command *const commands[] = {
    &simulate_command, &train_command,  &eval_command,   &compare_command, &predict_command,
    &forecast_command, &import_command, &export_command, &info_command,    &bench_command};

static void print_overview(FILE *out) {
    fputs("usage: eddy COMMAND [ARGUMENT]...\n\n"
          "Trains recurrent networks to stand in for simulations and series.\n\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *summary = commands[i]->summary;
        fprintf(out, "  %-10s%.*s\n", commands[i]->name, (int)strcspn(summary, "\n"), summary);
    }
    fputs("\n\"eddy COMMAND --help\" gives a command's flags and an example.\n", out);
}

static bool dispatch(int argc, char **argv, Arena *arena, Error *error) {
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return true;
    }
    if (strcmp(name, "--version") == 0) return puts("eddy " EDDY_VERSION), true;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i]->name) != 0) continue;
        Options options;
        bool wants_help = false;
        if (!command_parse(commands[i], argc, argv, &options, &wants_help, arena, error))
            return false;
        if (wants_help) command_print_help(commands[i], stdout);
        return wants_help || commands[i]->run(&options, arena, error);
    }
    return FAIL_WRONG_CALL(error, "there is no command \"%s\" (see eddy --help)", name);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return STATUS_WRONG_CALL;
    }
    Arena arena = {0};
    Error error;
    const bool done = dispatch(argc - 1, argv + 1, &arena, &error) &&
                      (fflush(stdout) == 0 || FAIL(&error, "standard output: %s", strerror(errno)));
    arena_free(&arena);
    if (done) return STATUS_SUCCESS;
    console_say(NULL, error.message);
    return error.wrong_call ? STATUS_WRONG_CALL : STATUS_FAILURE;
}
