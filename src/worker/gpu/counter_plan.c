#include "worker/gpu/counter_plan.h"

#include "cuda/profiler.h"

#include <pthread.h>

struct counter_planner {
    bool under_way; /* on `thread`, which has all the rest to itself */
    pthread_t thread;
    const struct gpu *gpu;
    const struct job *job;
    bool ready;
    struct error failure;
    struct counter_plan plan;
};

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
        string_list_add_once(&plan->metrics, *name);
    return profiler_schedule(&plan->metrics, &plan->passes, err);
}

/* An open session leaves an H100's times alone. It may keep a GPU from saving power, and so change
 * those of a Jetson, whose clock follows its load. */
bool may_time_in_session(const struct device *device)
{
    return !device->info.integrated;
}

static void *make_on_thread(void *context)
{
    struct counter_planner *planner = context;
    struct error ignored; /* the first result tries again, and reports it */
    driver.cuCtxSetCurrent(planner->gpu->context);
    planner->ready = make_plan(planner->gpu, planner->job, &planner->plan, &planner->failure) == 0;
    if (planner->ready && may_time_in_session(&planner->gpu->device) &&
        profiler_begin(SHARED_SESSION_RANGES, &ignored) < 0)
        profiler_end();
    return NULL;
}

struct counter_planner *counter_planner_start(const struct gpu *gpu, const struct job *job)
{
    struct counter_planner *planner = NEW(struct counter_planner);
    *planner = (struct counter_planner){.gpu = gpu, .job = job};
    planner->under_way = pthread_create(&planner->thread, NULL, make_on_thread, planner) == 0;
    if (!planner->under_way)
        make_on_thread(planner);
    return planner;
}

void counter_planner_await(struct counter_planner *planner)
{
    if (!planner || !planner->under_way)
        return;
    pthread_join(planner->thread, NULL);
    planner->under_way = false;
}

void counter_planner_free(struct counter_planner *planner)
{
    if (!planner)
        return;
    counter_planner_await(planner);
    profiler_end();
    chip_metrics_clear(&planner->plan.chip);
    codec_clear(&legend_codec, &planner->plan.legend);
    string_list_clear(&planner->plan.metrics);
    free(planner);
}

int counter_planner_get(struct counter_planner *planner, const struct counter_plan **plan,
                        struct error *err)
{
    counter_planner_await(planner);
    *plan = &planner->plan;
    *err = planner->failure;
    return planner->ready ? 0 : -1;
}
