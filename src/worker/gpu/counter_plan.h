/* What a job counts, and in how many passes. All its points collect the same metrics, so a job
 * has one plan. */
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

/* Makes one job's plan. */
struct counter_planner;

/* Begins making the plan, and opening that session, on a thread. Nothing else may use CUPTI until it
 * has been awaited. The GPU and the job are borrowed. */
struct counter_planner *counter_planner_start(const struct gpu *gpu, const struct job *job);

/* These two take NULL. */
void counter_planner_await(struct counter_planner *planner);
void counter_planner_free(struct counter_planner *planner);

/* Waits for the plan. A failure is remembered, and not retried. */
int counter_planner_get(struct counter_planner *planner, const struct counter_plan **plan,
                        struct error *err);
