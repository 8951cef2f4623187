#include "cli/manual.h"

#include "infer/eddy.h"

#include <stdlib.h>

// As troff's plain text: no line may start with a request, and a hyphen is to be typed.
static void print_plain(const char *text) {
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\'')) fputs("\\&", stdout);
        if (*c == '-' || *c == '\\') putchar('\\');
        putchar(*c == '\\' ? 'e' : *c);
    }
}

static void print_line(const char *before, const char *text) {
    fputs(before, stdout);
    print_plain(text);
    putchar('\n');
}

static void print_flag(const Flag *flag) {
    fputs(".TP\n\\fB", stdout);
    if (flag->letter) printf("\\-%c, ", flag->letter);
    fputs("\\-\\-", stdout);
    print_plain(flag->name);
    print_line("\\fR ", flag->value ? flag->value : "");
    print_line("", flag->help);
}

static void print_more_help(const Command *command) {
    char *text = NULL;
    size_t size;
    FILE *memory = open_memstream(&text, &size);
    if (!memory) return;
    command->more_help(memory);
    if (fclose(memory) == 0) print_line(".PP\n.nf", text);
    puts(".fi");
    free(text);
}

static void print_section(const Command *command) {
    printf(".SS eddy%s%s ", command->own_program ? "\\-" : " ", command->name);
    print_line("", command->arguments);
    print_line("", command->summary);
    const FlagList list = command_flags(command);
    for (size_t i = 0; i < list.count; i++)
        print_flag(list.flags[i]);
    if (command->more_help) print_more_help(command);
    print_line(".PP\nExample:\n.EX\n", command->example);
    puts(".EE");
}

static void print_manual(const Program *program) {
    printf(".TH %s 1 \"\" \"eddy %s\"\n.nh\n.ad l\n.SH NAME\n", program->name, EDDY_VERSION);
    print_plain(program->name);
    print_line(" \\- ", program->summary);
    puts(".SH USAGE");
    for (size_t i = 0; i < program->command_count; i++)
        print_section(program->commands[i]);
    puts(".SH EXIT STATUS\n0, 1 for a failure, or 2 for a wrong call.\n"
         ".SH ENVIRONMENT\n.TP\n.B EDDY_ISA\n"
         "forces an instruction set: scalar, sse2, avx2, avx512 or neon.\n"
         ".TP\n.B EDDY_ALONE\nlets each task of srun, or of an MPI other than Open MPI, do its own "
         "job.\n"
         ".SH SEE ALSO\nThe full manual is in share/doc/eddy, under the same prefix as this page.");
}

// One arm of the `case` on the command: its flags, and the choices of the flag just typed.
static void print_completion_arm(const Command *command) {
    const FlagList list = command_flags(command);
    printf("    %s)\n        flags='--help", command->own_program ? "*" : command->name);
    for (size_t i = 0; i < list.count; i++)
        printf(" --%s", list.flags[i]->name);
    puts("'");
    for (size_t i = 0; i < list.count; i++)
        if (list.flags[i]->type == FLAG_CHOICE)
            printf("        [[ $3 == --%s ]] && words='%s'\n", list.flags[i]->name,
                   list.flags[i]->value);
    puts("        ;;");
}

// With no words to offer, bash completes file names.
static void print_completion(const Program *program) {
    printf("_%s() {\n    local flags='--help --version' words=\n    case ${COMP_WORDS[1]} in\n",
           program->name);
    for (size_t i = 0; i < program->command_count; i++)
        print_completion_arm(program->commands[i]);
    puts("    esac");
    if (!program->commands[0]->own_program) {
        fputs("    ((COMP_CWORD == 1)) && words='", stdout);
        for (size_t i = 0; i < program->command_count; i++)
            printf("%s%s", i ? " " : "", program->commands[i]->name);
        puts("'");
    }
    printf("    [[ $2 == -* ]] && words=$flags\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$2\")\n"
           "}\ncomplete -o default -F _%s %s\n",
           program->name, program->name);
}

bool program_describe(const Program *program, const char *word) {
    if (strcmp(word, "--version") == 0)
        printf("%s %s\n", program->name, EDDY_VERSION);
    else if (strcmp(word, "--manual") == 0)
        print_manual(program);
    else if (strcmp(word, "--completion") == 0)
        print_completion(program);
    else
        return false;
    return true;
}
