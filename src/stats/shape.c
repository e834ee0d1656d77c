#include "stats/shape.h"

#include <math.h>

enum { LEAST_SAMPLES = 30 };

bool find_drift(const sample_list *samples, double tick_ns, struct drift *drift)
{
    size_t third = samples->count / 3;
    if (samples->count < LEAST_SAMPLES)
        return false;
    struct summary first = summarise(samples->items, third, tick_ns);
    struct summary last = summarise(samples->items + samples->count - third, third, tick_ns);
    *drift = (struct drift){first.estimate_ns, last.estimate_ns};
    bool apart = first.ci_high_ns < last.ci_low_ns || last.ci_high_ns < first.ci_low_ns;
    return apart && fabs(last.estimate_ns - first.estimate_ns) > 0.02 * first.estimate_ns;
}

/* The split of sorted values that best separates their means (Otsu's), away from both ends. */
static size_t best_split(const double *sorted, size_t count)
{
    double total = 0, below = 0, best_score = -1;
    size_t best = count / 2;
    for (size_t i = 0; i < count; i++)
        total += sorted[i];
    for (size_t split = 1; split < count; split++) {
        below += sorted[split - 1];
        double low = (double)split, high = (double)(count - split);
        double gap = (total - below) / high - below / low, score = low * high * gap * gap;
        if (score > best_score && MIN(split, count - split) >= count / 12) {
            best_score = score;
            best = split;
        }
    }
    return best;
}

static size_t count_near(const double *sorted, size_t count, double centre, double radius)
{
    size_t near = 0;
    for (size_t i = 0; i < count; i++)
        near += fabs(sorted[i] - centre) <= radius;
    return near;
}

bool find_two_modes(const sample_list *samples, double tick_ns, struct modes *modes)
{
    if (samples->count < LEAST_SAMPLES)
        return false;
    AUTO(free) double *sorted = samples_sorted(samples->items, samples->count);
    size_t count = samples->count - samples->count / 50; /* outliers would pull the split */
    size_t split = best_split(sorted, count);
    *modes = (struct modes){percentile(sorted, split, 0.5),
                            percentile(sorted + split, count - split, 0.5),
                            (double)(samples->count - split) / (double)samples->count};
    double gap = modes->high_ns - modes->low_ns;
    if (gap < 0.05 * modes->low_ns || gap < 6 * tick_ns)
        return false;
    size_t smaller = MIN(count_near(sorted, count, modes->low_ns, gap / 6),
                         count_near(sorted, count, modes->high_ns, gap / 6));
    size_t between = count_near(sorted, count, modes->low_ns + gap / 2, gap / 6);
    return smaller >= MAX(count / 10, 8) && between * 5 < smaller;
}
