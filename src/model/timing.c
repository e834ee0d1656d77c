#include "model/timing.h"

const char *const clock_kind_names[] = {"none", "gpu", "wall", NULL};
const char *const cache_mode_names[] = {"cold", "hot", NULL};
const char *const timing_method_names[] = {
    "none", "serial_trace", "events", "concurrent_trace", "events_alone", NULL};
const char *const pace_names[] = {"auto", "burst", "sustained", NULL};

static bool is_calibrated(enum timing_method method)
{
    return method == METHOD_SERIAL_TRACE || method == METHOD_EVENTS;
}

bool timing_methods_agree(enum timing_method a, enum timing_method b)
{
    return a == b || (is_calibrated(a) && is_calibrated(b));
}

#define SUMMARY(member, ...)                                          \
    {                                                                 \
#member, offsetof(struct timing, summary.member), __VA_ARGS__ \
    }
static const struct field timing_fields[] = {
    SUMMARY(count, &codec_optional, REQUIRED),
    SUMMARY(estimate_ns, DURATION, REQUIRED),
    SUMMARY(ci_low_ns, DURATION),
    SUMMARY(ci_high_ns, DURATION),
    SUMMARY(mean_ns, DURATION),
    SUMMARY(stddev_ns, DURATION),
    SUMMARY(min_ns, DURATION),
    SUMMARY(p50_ns, DURATION),
    SUMMARY(p95_ns, DURATION),
    SUMMARY(p99_ns, DURATION),
    SUMMARY(max_ns, DURATION),
    FIELD(struct timing, floor_ns, DURATION),
    FIELD(struct timing, warmup, &codec_optional),
    FIELD(struct timing, method, ENUM_OF(timing_method_names), OMIT_ZERO),
    FIELD(struct timing, correction_ns, DURATION),
    FIELD(struct timing, tick_ns, DURATION),
    {0},
};
const struct codec timing_codec = {RECORD(struct timing, timing_fields)};

static const struct field timings_fields[] = {
    FIELD(struct timings, gpu, POINTER_TO(&timing_codec)),
    FIELD(struct timings, wall, POINTER_TO(&timing_codec)),
    {0},
};
const struct codec timings_codec = {RECORD(struct timings, timings_fields)};
