/* kgauge manual: the manual page, in roff. The build installs what it prints. */
#include "cli/help.h"

static const char opening[] =
    ".TH KGAUGE 1 \"\" \"kgauge " KGAUGE_VERSION "\"\n.nh\n.ad l\n"
    ".SH NAME\nkgauge \\- check, time and rank GPU kernels\n"
    ".SH SYNOPSIS\n.B kgauge\n.I COMMAND\n.RI [ OPTION ]...\n"
    ".SH DESCRIPTION\nkgauge tells whether a kernel is right, how fast it is, why, and whether it "
    "got slower.\nOne program is both the daemon on the GPU's machine and its client, which needs "
    "no "
    "CUDA.\n.SH COMMANDS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B KGAUGE_URL\nThe daemon. Without it, the one on this machine is used.\n"
    ".TP\n.B KGAUGE_TOKEN\nIts token. That of a daemon on this machine is found in its data "
    "folder.\n"
    ".TP\n.B KGAUGE_CACERT\nThe certificate to trust for an https URL.\n"
    ".TP\n.B NO_COLOR\nTurns colour off.\n"
    ".SH FILES\n"
    ".TP\n.I ~/.local/state/kgauge\nThe daemon's data folder, under XDG_STATE_HOME if that is "
    "set.\n"
    ".TP\n.I ~/.local/state/kgauge\\-local\nThat of \\-\\-local.\n"
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess; a gate passed.\n"
    ".TP\n1\nThe job was done, and a result or a gate failed.\n"
    ".TP\n2\nBad usage, or an error.\n"
    ".TP\n3\nA gate was inconclusive.\n";

/* Prints the text escaped for roff, with `before` at the start of each line. */
static void print_lines(const char *before, const char *text)
{
    for (const char *c = text; *c; c++) {
        if (c == text || c[-1] == '\n')
            printf("\\&%s", before);
        const char *escape = *c == '-'    ? "\\-"
                             : *c == '\\' ? "\\e"
                             : *c == '\'' ? "\\(aq"
                             : *c == '^'  ? "\\(ha"
                             : *c == '~'  ? "\\(ti"
                                          : NULL;
        fputs(escape ?: (char[]){*c, '\0'}, stdout);
    }
    putchar('\n');
}

static void print_command(const struct command *command)
{
    SCOPED(flag_list_clear) flag_list flags = command_flags(command);
    AUTO(free) char *start = xasprintf("\\fBkgauge %s\\fR ", command->name);
    AUTO(free) char *about = xasprintf("%s. %s", command->summary, command->details ?: "");
    printf(".SS %s\n.nf\n", command->name);
    print_lines(start, command->operands ?: "[OPTION]...");
    puts(".fi\n.PP");
    print_lines("", about);
    LIST_EACH(flag, flags) {
        AUTO(free)
        char *form = xasprintf("%s%s%s", flag->name, flag->value ? " " : "", flag->value ?: "");
        puts(".TP");
        print_lines("\\fB\\-\\-", form);
        print_lines("\\fR", flag->help);
    }
    puts(".PP\n.EX");
    print_lines("", command->example);
    puts(".EE");
}

void manual_print(const struct command *const *commands)
{
    fputs(opening, stdout);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            print_command(*command);
    fputs(closing, stdout);
}
