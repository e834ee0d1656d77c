/* What one traced sample shows: how long the GPU worked, and what lay between its launches. These
 * are pure functions, and need no toolkit. */
#pragma once

#include "cuda/activity.h"

/* What a trace reads for empty kernels that are launched back to back. */
struct trace_costs {
    double empty_ns, gap_ns; /* for one of them, and between two */
    double overhead_ns;      /* of `empty_ns`, the part that the trace itself adds */
};

struct timeline {
    double busy_ns;     /* in which a launch ran; overlapping ones count once */
    double overhead_ns; /* what the trace added to the launches, which `busy_ns` leaves out */
    /* The gaps, those after the first mark and before the last included. A gap that is far longer
     * than launching explains is `unseen`: the stream was busy with something that has no record. */
    double idle_ns, unseen_ns;
    bool concurrent; /* launches overlapped, or might: they are on several streams, or in a graph */
};

/* A launch's duration, less what the trace adds to it. A coarse timer can make it negative. */
double activity_duration_ns(const struct activity *activity, const struct trace_costs *costs);

/* Reads the launches between two marks, and sorts them by their start. */
struct timeline timeline_read(struct activity *first_mark, const struct activity *last_mark,
                              const struct trace_costs *costs);

/* For qsort(). */
int activity_compare_starts(const void *left, const void *right);
