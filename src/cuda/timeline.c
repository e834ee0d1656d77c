#include "cuda/timeline.h"

#include <math.h>

/* The longest gap that launching explains, in gaps between empty kernels. On an H100, a graph takes
 * 3 of them to start, and a hand-over to a copy engine up to 6. */
enum { GAP_LIMIT = 4, HAND_OVER_GAP_LIMIT = 10 };

int activity_compare_starts(const void *left, const void *right)
{
    const struct activity *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* The driver does large memsets and copies within the GPU by kernels of its own, which the trace
 * lengthens like any other. The small ones take less time than a traced kernel can. */
double activity_duration_ns(const struct activity *activity, const struct trace_costs *costs)
{
    double traced_ns = (double)(activity->end_ns - activity->start_ns);
    bool is_kernel = activity->kind == LAUNCH_KERNEL ||
                     (!activity->is_transfer && traced_ns >= 0.9 * costs->empty_ns);
    return is_kernel ? traced_ns - costs->overhead_ns : traced_ns;
}

static void add_gap(struct timeline *timeline, const struct activity *before,
                    const struct activity *after, const struct trace_costs *costs)
{
    double gap_ns = fmax((double)(int64_t)(after->start_ns - before->end_ns), 0);
    bool hands_over = before->kind != LAUNCH_KERNEL || after->kind != LAUNCH_KERNEL ||
                      before->stream != after->stream;
    bool is_idle = gap_ns <= (hands_over ? HAND_OVER_GAP_LIMIT : GAP_LIMIT) * costs->gap_ns;
    timeline->idle_ns += is_idle ? gap_ns : costs->gap_ns;
    timeline->unseen_ns += is_idle ? 0 : gap_ns - costs->gap_ns;
}

struct timeline timeline_read(struct activity *first_mark, const struct activity *last_mark,
                              const struct trace_costs *costs)
{
    struct timeline timeline = {0};
    struct activity *work = first_mark + 1;
    const struct activity *latest = first_mark; /* the launch that ends last, of those so far */
    qsort(work, last_mark - work, sizeof(*work), activity_compare_starts);
    for (const struct activity *launch = work; launch < last_mark; launch++) {
        bool is_first = launch == work;
        uint64_t start_ns = is_first ? launch->start_ns : MAX(launch->start_ns, latest->end_ns);
        add_gap(&timeline, latest, launch, costs);
        timeline.concurrent |=
            start_ns > launch->start_ns || launch->stream != work->stream || launch->in_graph;
        timeline.overhead_ns +=
            (double)(launch->end_ns - launch->start_ns) - activity_duration_ns(launch, costs);
        if (launch->end_ns >= start_ns) {
            timeline.busy_ns += (double)(launch->end_ns - start_ns);
            latest = launch;
        }
    }
    add_gap(&timeline, latest, last_mark, costs);
    timeline.busy_ns -= timeline.overhead_ns;
    return timeline;
}
