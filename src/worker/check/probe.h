/* Measures how far rounding can move each element of the truth. */
#pragma once

#include "worker/program/workload.h"

/* Sets the workload's probes for one set of inputs. It runs the reference on the workload's
 * buffers, and afterwards puts back the inputs and outputs that `program` had there. A reference
 * that is too slow, or refuses the inputs, leaves the sensitivities empty, which is no failure. */
int probe_reference(struct workload *workload, enum input_set set, struct program *program,
                    struct error *err);
