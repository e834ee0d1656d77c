/* One case of a gate: both sides are checked, timed in turns on the same buffers, and checked again. */
#pragma once

#include "worker/program/session.h"

/* As benchmark_point(), for the candidate. The baseline's result is sent from here. */
bool gate_case_run(struct session *session, const struct point *point, struct result *result,
                   struct samples *samples);
