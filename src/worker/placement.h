/* What a placement run does where a benchmark would time. */
#pragma once

#include "worker/benchmark.h"

/* As benchmark_point(). Between its checks, the program is mapped and its first threads traced. */
bool placement_point(struct session *session, const struct point *point, struct result *result,
                     struct samples *samples);
