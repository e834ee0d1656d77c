/* Signs that one estimate does not describe a series of timings. */
#pragma once

#include "stats/summary.h"

struct drift {
    double first_ns, last_ns; /* the estimates of the first and last thirds */
};

/* True if they differ by over 2%, and by more than their noise explains. */
bool find_drift(const sample_list *samples, double tick_ns, struct drift *drift);

struct modes {
    double low_ns, high_ns;
    double high_share;
};

/* True if the samples form two groups, each at least a tenth of them, that lie at least 5% and
 * several of the timer's ticks apart, with next to nothing between. */
bool find_two_modes(const sample_list *samples, double tick_ns, struct modes *modes);
