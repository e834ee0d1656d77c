/* What a result's samples on one clock come to. It is stored, so a field is never renamed or
 * removed, and a new one is optional. */
#pragma once

#include "base/codec.h"
#include "stats/summary.h"

enum clock_kind { CLOCK_KIND_NONE, CLOCK_KIND_GPU, CLOCK_KIND_WALL };
enum cache_mode { CACHE_COLD, CACHE_HOT };

/* What read a `gpu` timing; see docs/measuring.md. A timing that names none is an uncorrected
 * concurrent trace from kgauge 0.1, or was imported. */
enum timing_method {
    METHOD_NONE,
    METHOD_SERIAL_TRACE,
    METHOD_EVENTS,
    METHOD_CONCURRENT_TRACE,
    METHOD_EVENTS_ALONE
};

/* With fewer, the concurrent trace costs about a microsecond at most. */
enum { MANY_BLOCKS = 16384 };

/* In a burst the GPU rests between launches, and so stays below its power limit. */
enum pace { PACE_AUTO, PACE_BURST, PACE_SUSTAINED };

extern const char *const clock_kind_names[], *const cache_mode_names[];
extern const char *const timing_method_names[], *const pace_names[];

/* Whether two methods read the same work alike, so that a difference is the code's. */
bool timing_methods_agree(enum timing_method a, enum timing_method b);

struct timing {
    struct summary summary;
    double floor_ns; /* the same clock's reading of an empty kernel */
    int64_t warmup;  /* launches before the first sample */
    enum timing_method method;
    double correction_ns; /* the timer's own cost, which was taken off each sample */
    double tick_ns;       /* the timer's step */
};

/* Each is NULL where that clock was not used. */
struct timings {
    struct timing *gpu, *wall;
};

extern const struct codec timing_codec, timings_codec;

#define DURATION NUMBER_IN(0, 1e18)
