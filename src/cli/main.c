#include "base/suggest.h"
#include "cli/help.h"
#include "client/interrupt.h"

#include <signal.h>

static int run_manual(int argc, char **argv);
static int run_complete(int argc, char **argv);

/* `complete` and `manual` describe the other commands, so they are defined beside the list. Help
 * shows neither. */
static const struct command manual_command = {"manual", .run = run_manual};
static const struct command complete_command = {"complete", .run = run_complete};

#define COMMAND_AS_ROW(name) &name##_command,
static const struct command *const commands[] = {&manual_command, &complete_command,
                                                 COMMANDS(COMMAND_AS_ROW) NULL};

static int run_manual(int argc, char **argv)
{
    manual_print(commands);
    return 0;
}

static int run_complete(int argc, char **argv)
{
    completions_print(commands, argc, argv);
    return 0;
}

static int find_command(const char *name, const struct command **found, struct error *err)
{
    struct suggestion suggestion = {.given = name};
    if (*name == '-')
        return error_set(err, ERROR_INVALID,
                         "a command must come before \"%s\"; see kgauge --help or --version", name);
    for (const struct command *const *command = commands; *command; command++) {
        if (string_equal((*command)->name, name)) {
            *found = *command;
            return 0;
        }
        if ((*command)->summary)
            suggest_offer(&suggestion, (*command)->name);
    }
    error_format(err, ERROR_INVALID, "unknown command \"%s\"", name);
    return suggest_explain(&suggestion, err);
}

static bool is_help(const char *argument)
{
    return string_equal(argument, "--help") || string_equal(argument, "-h");
}

static bool asks_for_help(char **arguments)
{
    for (; *arguments && !string_equal(*arguments, "--"); arguments++)
        if (is_help(*arguments))
            return true;
    return false;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        help_print_overview(commands, stderr);
        return EXIT_TROUBLE;
    }
    if (string_equal(argv[1], "--version")) {
        puts("kgauge " KGAUGE_VERSION);
        return 0;
    }
    bool help = is_help(argv[1]) || string_equal(argv[1], "help");
    if (help && argc == 2) {
        help_print_overview(commands, stdout);
        return 0;
    }
    const struct command *command = NULL;
    struct error err;
    if (find_command(argv[1 + help], &command, &err) < 0)
        return command_fail(&err);
    if (!command->summary || !(help || asks_for_help(argv + 2)))
        return command->run(argc - 1, argv + 1);
    help_print_command(command, stdout);
    return 0;
}

int main(int argc, char **argv)
{
    /* A parent may have left it ignored, and how a child ended would then be lost. */
    signal(SIGCHLD, SIG_DFL);
    int status = dispatch(argc, argv);
    struct error err;
    if (fflush(stdout) != 0 || ferror(stdout)) {
        error_format_errno(&err, "cannot write the output");
        status = command_fail(&err);
    }
    interrupt_pass_on();
    return status;
}
