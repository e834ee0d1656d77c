/* From what a worker measured to the verdict of one case. */
#pragma once

#include "model/job.h"

struct evidence {
    const struct result *candidate;
    const struct result *baseline;       /* NULL if the worker did not get as far */
    const struct comparison *comparison; /* likewise */
};

/* Fills in a case that codec_init() has begun. Returns whether it failed by its timings alone,
 * which a fresh worker must confirm. */
bool judge_case(const struct gate_rule *rule, const struct point *point,
                const struct evidence *evidence, struct gate_case *judged);
