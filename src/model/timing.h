/* What a result's samples on one clock come to. It is stored, so a field is never renamed or
 * removed, and a new one is optional. */
#pragma once

#include "base/codec.h"
#include "stats/summary.h"

enum clock_kind { CLOCK_KIND_NONE, CLOCK_KIND_GPU, CLOCK_KIND_WALL };
enum cache_mode { CACHE_COLD, CACHE_HOT };

extern const char *const clock_kind_names[], *const cache_mode_names[];

struct timing {
    struct summary summary;
    double floor_ns; /* the same clock's reading of an empty kernel */
    int64_t warmup;  /* launches before the first sample */
};

/* Each is NULL where that clock was not used. */
struct timings {
    struct timing *gpu, *wall;
};

extern const struct codec timing_codec, timings_codec;

#define DURATION NUMBER_IN(0, 1e18)
