/* What a job counts, and in how many passes. All its points collect the same metrics, so a worker
 * makes one plan. */
#pragma once

#include "analysis/figures.h"
#include "worker/gpu/gpu.h"

struct counter_plan {
    struct chip_metrics chip;
    legend legend;
    string_list metrics;
    int64_t passes;
};

/* Variants with a few kernels share one session of this size. */
enum { SHARED_SESSION_RANGES = 8 };

/* Whether a session may be open while kernels are timed. */
bool may_time_in_session(const struct device *device);

/* Begins making it, and opening that session, on a thread. Nothing else may use CUPTI until it has
 * been awaited. */
void counter_plan_start(const struct gpu *gpu, const struct job *job);
void counter_plan_await(void);

/* Makes it, unless that has been tried. */
int counter_plan_get(const struct gpu *gpu, const struct job *job, const struct counter_plan **plan,
                     struct error *err);
