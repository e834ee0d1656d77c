/* How one program is timed on a GPU, and what its samples show beside their times. The device fills
 * these in. On the cpu they stay zero. */
#pragma once

#include "cuda/timeline.h"

/* What a program has been seen to do, at any call. */
enum trait {
    TRAIT_WAITS = 1,        /* for the GPU, so its stream cannot be held */
    TRAIT_SIDE_STREAM = 2,  /* works on a stream that the timer's does not wait for */
    TRAIT_CONCURRENT = 4,   /* see struct timeline; or it has work that CUPTI cannot time */
    TRAIT_POWER_HUNGRY = 8, /* reaches the GPU's power limit in spite of the usual rests */
};

/* One piece of GPU work, through the traced samples. */
struct traced_launch {
    struct activity first;
    sample_list durations;
};

struct trace_notes {
    LIST(struct traced_launch) launches;
    sample_list busy, overhead, idle, unseen; /* each sample's; see struct timeline */
};

struct sample_notes {
    size_t count;
    size_t late_count;      /* in which the hold ran out before the steps were queued */
    size_t side_count;      /* in which another stream ended well after the timer's */
    sample_list host_calls; /* the host's time in the steps */
    struct trace_notes trace;
};

struct timing_plan {
    unsigned traits;
    unsigned planned_traits;   /* those that were known when the rest was decided */
    enum timing_method method; /* METHOD_NONE if there is only `wall` */
    enum pace pace;
    double launch_ns;           /* one reading of its wall time */
    double correction_ns;       /* METHOD_EVENTS takes this off each reading */
    double floor_ns;            /* an empty kernel's `gpu` time */
    double correction_error_ns; /* half the 95% interval of what any method takes off */
    double host_launch_ns;      /* what launching an empty kernel costs the host */
    struct trace_notes trace;   /* for METHOD_EVENTS, which traces only beforehand */
};

void trace_notes_clear(struct trace_notes *notes);
void sample_notes_clear(struct sample_notes *notes);

/* The host's usual time in a call, or its mean time if some calls keep taking far longer. */
double noted_host_call_ns(const struct sample_notes *notes);

/* The trimmed mean of one of those lists; 0 if it is empty. */
double noted_ns(const sample_list *values, double tick_ns);
