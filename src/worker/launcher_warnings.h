/* The warnings that a GPU program's way of launching calls for. */
#pragma once

#include "worker/program/program.h"

/* The result has its timings, clock, launches and `host_call_ns`. */
void add_launcher_warnings(const struct program *program, struct result *result);
