#include "stats/summary.h"

#include <math.h>

/* Few, long batches: their means are near independent even when neighbouring samples are not. */
enum { BATCHES = 10 };

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void values_sort(double *values, size_t count)
{
    qsort(values, count, sizeof(double), compare_doubles);
}

double *samples_sorted(const int64_t *samples, size_t count)
{
    double *sorted = xcalloc(count, sizeof(double));
    for (size_t i = 0; i < count; i++)
        sorted[i] = (double)samples[i];
    values_sort(sorted, count);
    return sorted;
}

double percentile(const double *sorted, size_t count, double fraction)
{
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position, above = MIN(below + 1, count - 1);
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

static double mean(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double stddev(const double *values, size_t count)
{
    double centre = mean(values, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (values[i] - centre) * (values[i] - centre);
    return count > 1 ? sqrt(sum / (double)(count - 1)) : 0;
}

/* The sorted samples that an estimate is the mean of. */
struct middle {
    const double *first;
    size_t count;
};

static struct middle middle_of(const double *sorted, size_t count, double tick_ns)
{
    size_t start = count / SAMPLES_TO_TRIM_ONE, end = count - start;
    double low = sorted[start], high = sorted[end - 1];
    double reach = 1.25 * tick_ns; /* a reading may be rounded */
    if (tick_ns > 0 && high - low <= 2 * reach) {
        while (start > 0 && sorted[start - 1] >= low - reach)
            start--;
        while (end < count && sorted[end] <= high + reach)
            end++;
    }
    return (struct middle){sorted + start, end - start};
}

double trimmed_mean(const int64_t *samples, size_t count, double tick_ns)
{
    AUTO(free) double *sorted = samples_sorted(samples, count);
    struct middle middle = middle_of(sorted, count, tick_ns);
    return mean(middle.first, middle.count);
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

double find_tick_ns(const int64_t *readings, size_t count)
{
    int64_t tick_ns = 1;
    for (size_t i = 1; i < count; i++) {
        int64_t candidate = common_divisor(readings[i - 1], readings[i]);
        size_t divided = 0;
        if (candidate <= tick_ns)
            continue;
        for (size_t j = 0; j < count; j++)
            divided += readings[j] % candidate == 0;
        if (4 * divided >= 3 * count)
            tick_ns = candidate;
    }
    return (double)tick_ns;
}

void drop_interrupted(sample_list *readings, double tick_ns)
{
    double limit_ns = 100e3; /* far more than any timer costs, and less than a process's turn */
    size_t kept = 0;
    LIST_EACH(reading, *readings)
        limit_ns = fmin(limit_ns, 4 * ((double)*reading + tick_ns));
    LIST_EACH(reading, *readings)
        if ((double)*reading <= limit_ns)
            readings->items[kept++] = *reading;
    readings->count = kept;
}

double student_t95(size_t degrees_of_freedom)
{
    static const double table[] = {INFINITY, 12.706, 4.303, 3.182, 2.776,
                                   2.571,    2.447,  2.365, 2.306, 2.262};
    if (degrees_of_freedom < ARRAY_SIZE(table))
        return table[degrees_of_freedom];
    double inverse = 1 / (double)degrees_of_freedom;
    return 1.95996 + inverse * (2.37227 + inverse * (2.8225 + inverse * 2.556));
}

/* A trimmed mean varies as the mean of the samples clamped to its limits does, divided by the
 * share that it keeps. That mean's error is taken from the means of consecutive batches. */
static double standard_error(const int64_t *samples, size_t count, struct middle middle,
                             size_t batches)
{
    double low = middle.first[0], high = middle.first[middle.count - 1], means[BATCHES] = {0};
    for (size_t batch = 0; batch < batches; batch++) {
        size_t start = batch * count / batches, end = (batch + 1) * count / batches;
        for (size_t i = start; i < end; i++)
            means[batch] += fmin(fmax((double)samples[i], low), high);
        means[batch] /= (double)(end - start);
    }
    double kept = (double)middle.count / (double)count;
    return stddev(means, batches) / sqrt((double)batches) / kept;
}

double least_error_ns(double tick_ns)
{
    return fmin(tick_ns, 32) / 4;
}

static void set_interval(struct summary *summary, double margin_ns)
{
    summary->ci_low_ns = margin_ns > summary->estimate_ns ? 0 : summary->estimate_ns - margin_ns;
    summary->ci_high_ns = summary->estimate_ns + margin_ns;
}

void summary_widen(struct summary *summary, double error_ns)
{
    set_interval(summary, hypot(summary->ci_high_ns - summary->estimate_ns, error_ns));
}

struct summary summarise(const int64_t *samples, size_t count, double tick_ns)
{
    AUTO(free) double *sorted = samples_sorted(samples, count);
    struct middle middle = middle_of(sorted, count, tick_ns);
    size_t batches = MIN(count, BATCHES);
    struct summary summary = {
        .count = (int64_t)count,
        .estimate_ns = mean(middle.first, middle.count),
        .mean_ns = mean(sorted, count),
        .stddev_ns = stddev(sorted, count),
        .min_ns = sorted[0],
        .p50_ns = percentile(sorted, count, 0.5),
        .p95_ns = percentile(sorted, count, 0.95),
        .p99_ns = percentile(sorted, count, 0.99),
        .max_ns = sorted[count - 1],
    };
    /* Readings that all agree have no spread, yet up to 3 in `count` might have been a tick off. */
    double unseen_ticks_ns = 3 * tick_ns / (double)count;
    set_interval(&summary, count > 1 ? student_t95(batches - 1) *
                                           standard_error(samples, count, middle, batches)
                                     : NAN);
    summary_widen(&summary, hypot(least_error_ns(tick_ns), unseen_ticks_ns));
    return summary;
}

double summary_precision(const struct summary *summary)
{
    double precision = (summary->ci_high_ns - summary->estimate_ns) / summary->estimate_ns;
    return isnan(precision) ? INFINITY : precision;
}
