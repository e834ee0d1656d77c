/* kgauge complete WORD...: what can stand for the last word of a command line, for the shell's
 * completion. It asks no daemon, so Tab never hangs. Where it prints nothing, files are offered. */
#include "cli/help.h"

#include <ctype.h>

static void offer(const char *start, const char *word, size_t length)
{
    if (length >= strlen(start) && strncmp(word, start, strlen(start)) == 0)
        printf("%.*s\n", (int)length, word);
}

/* Offers the first word of each part of `list`. A word in capitals, such as RUN, is a
 * placeholder and is not offered. */
static void offer_each(const char *start, const char *list, const char *separators)
{
    for (const char *at = list; at && *at; at += strspn(at, separators)) {
        if (islower((unsigned char)*at))
            offer(start, at, MIN(strcspn(at, separators), strcspn(at, " ")));
        at += strcspn(at, separators);
    }
}

static void offer_arguments(const struct command *command, int argc, char **argv)
{
    SCOPED(flag_list_clear) flag_list flags = command_flags(command);
    const char *start = argv[argc - 1];
    /* Bash makes three words of --cache=co, and two of --cache=. */
    const char *before = argv[argc - 2 - string_equal(argv[argc - 2], "=")];
    LIST_EACH(flag, flags)
        if (flag->value && string_starts(before, "--") && string_equal(before + 2, flag->name)) {
            offer_each(start + string_equal(start, "="), flag->value, "|");
            return;
        }
    if (*start != '-') {
        offer_each(start, argc == 2 ? command->operands : NULL, "\n");
        return;
    }
    LIST_EACH(flag, flags) {
        AUTO(free) char *spelled = xasprintf("--%s", flag->name);
        offer(start, spelled, strlen(spelled));
    }
    offer(start, "--help", strlen("--help"));
}

void completions_print(const struct command *const *commands, int argc, char **argv)
{
    if (argc == 2 && *argv[1] == '-') {
        offer(argv[1], "--help", strlen("--help"));
        offer(argv[1], "--version", strlen("--version"));
    }
    for (const struct command *const *command = commands; *command && argc > 1; command++) {
        if (!(*command)->summary)
            continue;
        if (argc == 2 || (argc == 3 && string_equal(argv[1], "help")))
            offer(argv[argc - 1], (*command)->name, strlen((*command)->name));
        else if (string_equal(argv[1], (*command)->name))
            offer_arguments(*command, argc - 1, argv + 1);
    }
}
