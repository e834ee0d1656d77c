#include "cli/help.h"

enum { WIDTH = 100, FLAG_WIDTH = 28 };

void help_print_overview(const struct command *const *commands, FILE *out)
{
    fputs("Usage: kgauge COMMAND [OPTION]...\n\n"
          "Checks, times and ranks GPU kernels.\n\nCommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        if ((*command)->summary)
            fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\nkgauge COMMAND --help describes a command, and kgauge --version gives the version.\n",
          out);
}

/* Wraps the text between `margin` and the right edge. The caller has indented the first line. */
static void print_wrapped(const char *text, int margin, FILE *out)
{
    for (int column = margin; *text; text += strspn(text, " ")) {
        int length = (int)strcspn(text, " ");
        if (column > margin && column + 1 + length > WIDTH)
            column = fprintf(out, "\n%*s", margin, "") - 1;
        column += fprintf(out, "%s%.*s", column > margin ? " " : "", length, text);
        text += length;
    }
    fputc('\n', out);
}

static void print_flag(const struct flag *flag, FILE *out)
{
    int used = fprintf(out, "  --%s %s", flag->name, flag->value ?: "");
    if (used >= FLAG_WIDTH)
        fprintf(out, "\n%*s", FLAG_WIDTH, "");
    else
        fprintf(out, "%*s", FLAG_WIDTH - used, "");
    print_wrapped(flag->help, FLAG_WIDTH, out);
}

static void print_usage(const struct command *command, FILE *out)
{
    AUTO(free) char *forms = xstrdup(command->operands ?: "");
    for (char *rest = forms, *form; (form = strsep(&rest, "\n"));)
        fprintf(out, "%6s kgauge %s %s%s[OPTION]...\n",
                form == forms ? "Usage:" : "or:", command->name, form, *form ? " " : "");
}

void help_print_command(const struct command *command, FILE *out)
{
    SCOPED(flag_list_clear) flag_list flags = command_flags(command);
    AUTO(free) char *examples = xstrdup(command->example);
    print_usage(command, out);
    fprintf(out, "\n%s.\n\n", command->summary);
    if (command->details) {
        print_wrapped(command->details, 0, out);
        fputc('\n', out);
    }
    fputs("Options:\n", out);
    LIST_EACH(flag, flags)
        print_flag(flag, out);
    print_flag(&(struct flag){"help", .help = "Show this help"}, out);
    fprintf(out, "\nExample%s:\n", strchr(examples, '\n') ? "s" : "");
    for (char *rest = examples, *example; (example = strsep(&rest, "\n"));)
        fprintf(out, "  %s\n", example);
}
