/* The energy of a launch. A power sensor is far slower than a kernel, so the program runs back to
 * back for a second or so, and the mean power is divided by the rate of launches. */
#pragma once

#include "worker/program/program.h"

/* For a result that has its timings, bytes and flops. Without a sensor, it adds a warning. */
int measure_energy(struct program *program, const struct options *options, struct result *result,
                   struct error *err);
