/* Checks launches among the timed ones, so that a variant that works only now and then fails. */
#pragma once

#include "worker/check/inspect.h"

/* Those of one variant at one point. Start with all zeros. */
struct spot_checks {
    size_t count;
    double spent_s;
};

/* Whether to make another now. Before the `last` batch of samples, that is left to chance. */
bool spot_check_is_due(const struct spot_checks *checks, bool last);

/* Spoils a random part of each output, takes one sample as `batch` would, and compares that part. If
 * it looks wrong, the whole outputs are inspected. The inputs must be in place. */
int spot_check(struct spot_checks *checks, const struct inspection *inspection,
               const struct batch *batch, struct finding *finding, struct error *err);
