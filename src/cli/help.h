/* What the tables of commands and flags say: as help, as the manual page, and as completions. Each
 * list of commands ends with NULL. */
#pragma once

#include "cli/command.h"

void help_print_overview(const struct command *const *commands, FILE *out);
void help_print_command(const struct command *command, FILE *out);
void manual_print(const struct command *const *commands);
/* argv[0] is "complete", and the rest are the words typed so far. */
void completions_print(const struct command *const *commands, int argc, char **argv);
