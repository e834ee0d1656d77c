#include "worker/gpu/counter_plan.h"

#include "cuda/profiler.h"

#include <pthread.h>

static struct {
    bool under_way; /* on `thread`, which has all the rest to itself */
    pthread_t thread;
    const struct gpu *gpu;
    const struct job *job;
    bool tried, ready;
    struct error failure;
    struct counter_plan plan;
} maker;

/* A MIG instance lacks some of its chip's counters. What a Jetson lacks is not known. */
static bool is_known_whole(const struct device_info *surveyed)
{
    const struct feature *counters = feature_find(&surveyed->features, "counters");
    return counters && counters->available && !surveyed->integrated &&
           !strstr(surveyed->name, "MIG");
}

static int make_plan(const struct gpu *gpu, const struct job *job, struct counter_plan *plan,
                     struct error *err)
{
    const struct profile_options *options = &job->profile;
    const struct device_info *surveyed = job_device(job, RUNS_ON_GPU);
    const char *chip;
    TRY(profiler_open(options->counter_api, surveyed->chip, driver.version, err));
    TRY(profiler_attach(gpu->handle, gpu->context, is_known_whole(surveyed), &chip, err));
    TRY(profiler_list(chip, false, &plan->chip, err));
    TRY(chip_check_metrics(&plan->chip, &options->metrics, err));
    figures_choose(&plan->chip, profile_set(options), &plan->legend, &plan->metrics);
    LIST_EACH(name, options->metrics)
        if (!string_list_has(&plan->metrics, *name))
            *LIST_ADD(plan->metrics) = xstrdup(*name);
    return profiler_schedule(&plan->metrics, &plan->passes, err);
}

static void try_once(const struct gpu *gpu, const struct job *job)
{
    if (!maker.tried)
        maker.ready = make_plan(gpu, job, &maker.plan, &maker.failure) == 0;
    maker.tried = true;
}

/* An open session leaves an H100's times alone. It may keep a GPU from saving power, and so change
 * those of a Jetson, whose clock follows its load. */
bool may_time_in_session(const struct device *device)
{
    return !device->info.integrated;
}

static void *make_on_thread(void *unused)
{
    struct error met_again_by_a_result;
    driver.cuCtxSetCurrent(maker.gpu->context);
    try_once(maker.gpu, maker.job);
    if (maker.ready && may_time_in_session(&maker.gpu->device) &&
        profiler_begin(SHARED_SESSION_RANGES, &met_again_by_a_result) < 0)
        profiler_end();
    return NULL;
}

/* If there is no thread to be had, the first result makes the plan. */
void counter_plan_start(const struct gpu *gpu, const struct job *job)
{
    maker.gpu = gpu;
    maker.job = job;
    maker.under_way = pthread_create(&maker.thread, NULL, make_on_thread, NULL) == 0;
}

void counter_plan_await(void)
{
    if (maker.under_way)
        pthread_join(maker.thread, NULL);
    maker.under_way = false;
}

int counter_plan_get(const struct gpu *gpu, const struct job *job, const struct counter_plan **plan,
                     struct error *err)
{
    counter_plan_await();
    try_once(gpu, job);
    *plan = &maker.plan;
    *err = maker.failure;
    return maker.ready ? 0 : -1;
}
