/* Seeing a tune through. Each of its job's points begins a search (tune_search.c). The leaders are then measured again
 * in turns (tune_finals.c). */
#pragma once

#include "queue/supervise/supervise.h"

/* The observer gets each point that a search tries, and any leader that fails later. */
int supervise_tune(struct worker_slot *slot, const struct job *job, const struct observer *observer,
                   struct error *err);

/* The rest is shared by those files. */

struct tried_point {
    const struct point *start; /* the job's point, which has the variant's defaults */
    param_list params;
    double time_ns; /* NaN if it failed */
    bool is_lent;   /* it is measured again at every size */
};

struct tune {
    struct worker_slot *slot;
    const struct job *job;
    const struct observer *observer;
    size_t size_of[SEARCH_LIMIT]; /* for each of the job's points, an index into the run's sizes */
    LIST(struct tried_point) tried;
    bool paused;
};

int tune_search(struct tune *tune, const struct point *start, struct error *err);
int tune_finals(struct tune *tune, struct error *err);

static inline struct tuned_size *tune_size(const struct tune *tune, const struct point *start)
{
    return &tune->observer->run->tuning->sizes
                .items[tune->size_of[start - tune->job->points.items]];
}

/* Whether the run must give way to one of a higher priority. It begins again later, from its stored results. */
static inline bool tune_pauses(struct tune *tune)
{
    return tune->paused = tune->observer->should_pause(tune->observer->context);
}

/* `params` are all of a point's. */
void tune_describe(const struct tune *tune, const struct point *start, const param_list *params,
                   struct setting *setting);

/* NaN unless it is right, and was timed. */
double tune_time_of(const struct result *result);

/* A constraint that cannot be evaluated, as with a division by zero, excludes the point. */
bool tune_allows(const struct tune *tune, const struct point *start, const param_list *names);
