/* When to stop warming up, and when to stop sampling. */
#pragma once

#include "stats/summary.h"

struct stopping_rule {
    double precision; /* the goal: half the 95% interval's width, over the estimate */
    double tick_ns;   /* the timer's step */
    double least_s;   /* an interval from a moment's samples knows nothing of slower noise */
    double budget_s;
    size_t limit;
    double shared_error_ns; /* see summary_widen() */
    bool is_brief; /* no final ranking rests on these samples, so a slow launch needs fewer */
};

/* How many more to take before asking again; 0 to stop. `elapsed_s` is the time so far. */
size_t sampling_wanted(const struct stopping_rule *rule, const sample_list *samples,
                       double elapsed_s);

/* The same for warm-up launches, which stop when their timings are no longer falling. */
size_t warm_up_wanted(const struct stopping_rule *rule, const sample_list *samples,
                      double elapsed_s);
