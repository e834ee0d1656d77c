#include "queue/supervise/tune.h"

#include "model/expr.h"

#include <math.h>

static void tune_clear(struct tune *tune)
{
    LIST_EACH(tried, tune->tried)
        params_clear(&tried->params);
    free(tune->tried.items);
}

/* Adds the values of the variant's own parameters, or else those of the problem's. */
static void add_params(const struct job *job, const struct point *start, const param_list *params,
                       bool own, param_list *chosen)
{
    const struct variant *variant = job_variant(job, start);
    LIST_EACH(param, *params)
        if ((variant && params_find(&variant->params, param->name)) == own)
            params_set(chosen, param->name, param->value);
}

void tune_describe(const struct tune *tune, const struct point *start, const param_list *params,
                   struct setting *setting)
{
    codec_init(&setting_codec, setting);
    setting->kernel = point_kernel(start);
    setting->plugin = xstrdup(start->plugin);
    setting->is_default = params_equal(params, &start->params);
    params_set_all(&setting->params, params);
    add_params(tune->job, start, params, true, &setting->variant_params);
}

double tune_time_of(const struct result *result)
{
    const struct timing *timing = result_timing(result);
    return timing ? fmax(result_counted(result, timing).estimate_ns, 1) : NAN;
}

bool tune_allows(const struct tune *tune, const struct point *start, const param_list *names)
{
    const struct problem *problem = job_problem(tune->job, start);
    const struct variant *variant = job_variant(tune->job, start);
    return problem && variant && expr_all_hold(&variant->constraints, names) &&
           expr_all_hold(&problem->constraints, names);
}

/* The points of one size are neighbours. */
static void list_sizes(struct tune *tune, struct tuning *tuning)
{
    LIST_EACH(start, tune->job->points) {
        SCOPED(params_clear) param_list sizes = {0};
        add_params(tune->job, start, &start->params, false, &sizes);
        if (!tuning->sizes.count ||
            !params_equal(&sizes, &tuning->sizes.items[tuning->sizes.count - 1].params)) {
            *LIST_ADD(tuning->sizes) = (struct tuned_size){xstrdup(start->problem), sizes};
            sizes = (param_list){0};
        }
        tune->size_of[start - tune->job->points.items] = tuning->sizes.count - 1;
    }
}

int supervise_tune(struct worker_slot *slot, const struct job *job, const struct observer *observer,
                   struct error *err)
{
    SCOPED(tune_clear) struct tune tune = {slot, job, observer};
    struct run *run = observer->run;
    codec_clear(POINTER_TO(&tuning_codec), &run->tuning);
    list_sizes(&tune, run->tuning = NEW(struct tuning));
    LIST_EACH(start, job->points)
        TRY(tune_search(&tune, start, err));
    return tune.paused ? 0 : tune_finals(&tune, err);
}
