/* What a series of timings comes to. Like all of stats/, these are pure functions. */
#pragma once

#include "base/memory.h"

/* Nanoseconds, in the order measured. */
typedef LIST(int64_t) sample_list;

/* An estimate drops one sample from each end for every this many. */
enum { SAMPLES_TO_TRIM_ONE = 10 };

struct summary {
    int64_t count;
    double estimate_ns;           /* the mean of the middle 80% */
    double ci_low_ns, ci_high_ns; /* its 95% interval; NaN for a single sample */
    double mean_ns, stddev_ns, min_ns, p50_ns, p95_ns, p99_ns, max_ns;
};

/* `count` is at least 1. `tick_ns` is the step of the timer that read the samples, or 0 if that is
 * not known.
 *
 * A timer reads the tick below the truth or the one above it, in such shares that the mean of many
 * readings is right. Trimming would spoil that: of a launch of 5.05 ticks, it would drop all the
 * readings of 6. So where the middle 80% spans at most two ticks, the samples within a tick of it
 * are kept too. */
struct summary summarise(const int64_t *samples, size_t count, double tick_ns);

/* The least error of an estimate by a timer with this tick, however many samples it has. */
double least_error_ns(double tick_ns);

/* Widens the interval by an error that all the samples share, such as a correction's. */
void summary_widen(struct summary *summary, double error_ns);

/* Half the interval's width, over the estimate; infinite when there is no interval. */
double summary_precision(const struct summary *summary);

void values_sort(double *values, size_t count);

/* A sorted copy, which the caller frees. */
double *samples_sorted(const int64_t *samples, size_t count);

/* Interpolates linearly, as NumPy does. `fraction` is 0 to 1. */
double percentile(const double *sorted, size_t count, double fraction);

/* The estimate that summarise() would give. */
double trimmed_mean(const int64_t *samples, size_t count, double tick_ns);

/* The step of the timer that gave these readings of many different spans: the largest number that
 * divides at least three quarters of them. */
double find_tick_ns(const int64_t *readings, size_t count);

/* Removes the readings of an empty kernel during which another process had the GPU. Taken for the
 * timer's cost, they would make every kernel read short. None may be left. */
void drop_interrupted(sample_list *readings, double tick_ns);

/* The factor of a two-sided 95% interval. */
double student_t95(size_t degrees_of_freedom);
