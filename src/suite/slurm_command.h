/* Running one of Slurm's commands, with no shell. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Gives it `input`, which may be NULL, and adds what it prints to `output`. If it fails, the error
 * is what it said; otherwise that is passed on to standard error. A job that Slurm does not know is
 * ERROR_NOT_FOUND. */
int slurm_command_run(const string_list *arguments, const char *input, struct text *output,
                      struct error *err);
