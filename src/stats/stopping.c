#include "stats/stopping.h"

#include <math.h>

enum {
    LEAST_SAMPLES = 3,    /* even when the sampling time has run out */
    TRUSTED_SAMPLES = 30, /* before an interval is believed */
    BRIEF_SAMPLES = 10,   /* one for each of an interval's batches */
    LEAST_WARM_UP = 8,
};

/* Launches longer than this are not worth taking more of than the rule asks for. */
static const double slow_launch_s = 1e-3;

/* A brief rule's few samples must have taken this long. */
static const double brief_s = 0.01;

/* Looking seldom keeps the rule from stopping at a lucky dip in the interval's width. */
static size_t next_batch(const struct stopping_rule *rule, size_t least, size_t count,
                         double elapsed_s)
{
    if (count == 0)
        return 1;
    double each_s = elapsed_s / (double)count;
    double affordable = ceil((rule->budget_s - elapsed_s) / each_s);
    size_t wanted = elapsed_s < rule->least_s / 2 ? count : count / 2 + 1;
    if (each_s > slow_launch_s && count < least)
        wanted = MIN(wanted, least - count);
    return MIN((size_t)fmax(1, fmin((double)wanted, affordable)), rule->limit - count);
}

static bool is_precise(const struct stopping_rule *rule, const sample_list *samples)
{
    struct summary summary = summarise(samples->items, samples->count, rule->tick_ns);
    summary_widen(&summary, rule->shared_error_ns);
    /* Where the timer's own errors are nearly all of the interval, more samples cannot help. */
    return summary_precision(&summary) <= rule->precision ||
           summary.ci_high_ns - summary.estimate_ns <=
               1.1 * hypot(least_error_ns(rule->tick_ns), rule->shared_error_ns);
}

size_t sampling_wanted(const struct stopping_rule *rule, const sample_list *samples,
                       double elapsed_s)
{
    if (samples->count >= LEAST_SAMPLES && elapsed_s >= rule->budget_s)
        return 0;
    size_t least = rule->is_brief && elapsed_s >= brief_s ? BRIEF_SAMPLES : TRUSTED_SAMPLES;
    if (samples->count >= least && elapsed_s >= rule->least_s && is_precise(rule, samples))
        return 0;
    return next_batch(rule, least, samples->count, elapsed_s);
}

/* Compares the last quarter with the one before, so that a slow ramp shows as the window grows. */
static bool has_settled(const struct stopping_rule *rule, const sample_list *samples)
{
    size_t quarter = samples->count / 4;
    const int64_t *last = samples->items + samples->count - quarter;
    double later = trimmed_mean(last, quarter, rule->tick_ns);
    double earlier = trimmed_mean(last - quarter, quarter, rule->tick_ns);
    return earlier - later <= 0.01 * later + rule->tick_ns / 4;
}

size_t warm_up_wanted(const struct stopping_rule *rule, const sample_list *samples,
                      double elapsed_s)
{
    if (samples->count > 0 && elapsed_s >= rule->budget_s)
        return 0;
    if (samples->count >= LEAST_WARM_UP && elapsed_s >= rule->least_s && has_settled(rule, samples))
        return 0;
    return next_batch(rule, LEAST_WARM_UP, samples->count, elapsed_s);
}
