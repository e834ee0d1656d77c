/* Spelling out a plan's sweeps. Points of one problem and size are neighbours, since they share
 * inputs, and GPU variants come first among them, since the CPU's are slow. */
#include "model/expr.h"
#include "plan/planner.h"

/* Every combination is held to the constraints while the request waits, so their number is bounded. */
enum { SWEPT_COMBINATION_LIMIT = 1 << 18 };

void planned_tunables(const struct planned_kernel *planned, param_list *params)
{
    params_set_all(params, &planned->kernel.variant->params);
    if (planned->baseline.variant)
        params_set_all(params, &planned->baseline.variant->params);
}

static size_t count_tunings(const sweep_list *sweeps, const struct planned_kernel *planned)
{
    SCOPED(params_clear) param_list tunables = {0};
    planned_tunables(planned, &tunables);
    return sweeps_count(sweeps, &tunables);
}

/* Adds a variant's own parameters: a swept one has the same value on both sides of a gate, and any
 * other has the variant's default. */
static void add_tuning(const sweep_list *sweeps, const struct planned_kernel *planned,
                       const struct variant *variant, size_t index, param_list *values)
{
    SCOPED(params_clear) param_list tunables = {0}, tuning = {0};
    planned_tunables(planned, &tunables);
    sweeps_add_combination(sweeps, &tunables, index, &tuning);
    LIST_EACH(param, variant->params)
        params_set(
            values, param->name,
            (sweeps_find(sweeps, param->name) ? params_find(&tuning, param->name) : param)->value);
}

static size_t count_points(const struct plan *plan)
{
    const sweep_list *sweeps = &plan->request->params;
    size_t total = 0;
    LIST_EACH(planned, plan->kernels)
        total += MIN(sweeps_count(sweeps, &planned->kernel.problem->params) *
                         count_tunings(sweeps, planned),
                     UINT32_MAX);
    return total;
}

static int check_size(const struct plan *plan, const struct job *job, struct error *err)
{
    if (job->points.count > POINT_LIMIT)
        return error_set(err, ERROR_INVALID,
                         "params: the sweep is over the limit of %d points a run, counting every "
                         "kernel; split it into several runs, or search it with kgauge tune",
                         POINT_LIMIT);
    if (plan->request->profile.lines && job->points.count > LINE_PROFILE_POINT_LIMIT)
        return error_set(err, ERROR_INVALID,
                         "lines: that is %zu points, over the limit of %d for a profile with lines",
                         job->points.count, LINE_PROFILE_POINT_LIMIT);
    return job->points.count
               ? 0
               : error_set(err, ERROR_INVALID, "params: the constraints exclude every point");
}

/* Returns a copy of the plugin's id. */
static char *use_plugin(struct job *job, const struct plugin *plugin)
{
    if (!job_plugin(job, plugin->id))
        *LIST_ADD(job->plugins) = (struct job_plugin){.id = xstrdup(plugin->id),
                                                      .format = plugin->format,
                                                      .filename = xstrdup(plugin->filename),
                                                      .manifest = xstrdup(plugin->manifest_text),
                                                      .ours = plugin->origin <= ORIGIN_LIBRARY,
                                                      .proposed = plugin->proposer};
    return xstrdup(plugin->id);
}

static void use_device(struct job *job, const struct device_info *device)
{
    if (!job_device(job, device->kind))
        codec_copy(&device_codec, LIST_ADD(job->devices), device);
}

/* An expression that cannot be evaluated is left for the worker to report. */
static bool excludes(const string_list *constraints, const param_list *names)
{
    const char *unmet;
    struct error ignored;
    return expr_first_unmet(constraints, names, &unmet, &ignored) == 0 && unmet;
}

static bool may_run(const struct variant *variant, const param_list *sizes,
                    const struct device_info *gpu)
{
    SCOPED(params_clear) param_list names = {0};
    device_facts(gpu, &names);
    params_set_all(&names, sizes);
    params_set_all(&names, &variant->params);
    return !excludes(&variant->constraints, &names);
}

static bool needs_gpu(const struct plan *plan, const struct planned_kernel *planned,
                      const param_list *params)
{
    if (planned->skip || !plan->gpu)
        return false;
    if (planned->device == plan->gpu)
        return true;
    LIST_EACH(reference, planned->references)
        if (may_run(reference->variant, params, plan->gpu))
            return reference->variant->runs_on == RUNS_ON_GPU;
    return false;
}

/* `side` is the planned kernel itself, or its baseline. */
static struct point make_point(const struct plan *plan, const struct planned_kernel *planned,
                               const struct kernel *side, size_t size_index, size_t tuning_index,
                               struct job *job)
{
    const struct problem *problem = planned->kernel.problem;
    /* A promotion checks slow variants too. A slow reference is checked whenever it gives the truth. */
    bool must_run =
        plan->request->promotes_to && !string_list_has(&problem->reference, side->variant->name);
    struct point point = {.problem = xstrdup(problem->name),
                          .problem_plugin = use_plugin(job, planned->kernel.definer),
                          .variant = xstrdup(side->variant->name),
                          .plugin = use_plugin(job, side->plugin),
                          .device = planned->device ? xstrdup(planned->device->id) : NULL,
                          .named = planned->named || must_run,
                          .skip = xstrdup(planned->skip)};
    sweeps_add_combination(&plan->request->params, &problem->params, size_index, &point.params);
    add_tuning(&plan->request->params, planned, side->variant, tuning_index, &point.params);
    return point;
}

static void add_point(const struct plan *plan, const struct planned_kernel *planned,
                      size_t size_index, size_t tuning_index, struct job *job)
{
    struct point point = make_point(plan, planned, &planned->kernel, size_index, tuning_index, job);
    LIST_EACH(reference, planned->references)
        *LIST_ADD(point.references) = (struct variant_ref){use_plugin(job, reference->plugin),
                                                           xstrdup(reference->variant->name)};
    if (planned->baseline.variant) {
        point.baseline = NEW(struct point);
        *point.baseline =
            make_point(plan, planned, &planned->baseline, size_index, tuning_index, job);
    }
    if (run_kinds[job->kind].has_verdict)
        plan_gate_point(plan, planned, &point);
    if (needs_gpu(plan, planned, &point.params))
        use_device(job, plan->gpu);
    *LIST_ADD(job->points) = point;
}

/* `names` has the device's facts and the sizes. In a gate, both sides must exclude it. */
static bool is_excluded(const struct plan *plan, const struct planned_kernel *planned,
                        size_t tuning_index, param_list *names)
{
    const struct variant *const sides[] = {planned->kernel.variant, planned->baseline.variant};
    if (excludes(&planned->kernel.problem->constraints, names))
        return true;
    for (size_t i = 0; i < ARRAY_SIZE(sides) && sides[i]; i++) {
        add_tuning(&plan->request->params, planned, sides[i], tuning_index, names);
        if (!excludes(&sides[i]->constraints, names))
            return false;
    }
    return true;
}

/* Excluded points are listed as skipped, unless they would take the sweep over its limit. */
static void add_size(const struct plan *plan, const struct problem *problem, size_t size_index,
                     enum runs_on runs_on, bool lists_excluded, struct job *job)
{
    SCOPED(params_clear) param_list names = {0};
    device_facts(plan->gpu ?: plan->cpu, &names);
    params_set(&names, "cpu_count", plan->cpu->cpu_count);
    sweeps_add_combination(&plan->request->params, &problem->params, size_index, &names);
    LIST_EACH(planned, plan->kernels) {
        const struct variant *variant = planned->kernel.variant;
        if (planned->kernel.problem != problem || variant->runs_on != runs_on)
            continue;
        size_t tunings = count_tunings(&plan->request->params, planned);
        for (size_t tuning = 0; tuning < tunings && job->points.count <= POINT_LIMIT; tuning++)
            if (lists_excluded || !is_excluded(plan, planned, tuning, &names))
                add_point(plan, planned, size_index, tuning, job);
            else
                job->excluded++;
    }
}

static bool is_first_of_its_problem(const struct plan *plan, const struct planned_kernel *planned)
{
    const struct planned_kernel *first = plan->kernels.items;
    while (first->kernel.problem != planned->kernel.problem)
        first++;
    return first == planned;
}

static void order_gate(const struct plan *plan, struct job *job)
{
    job->gate = NEW(struct gate_order);
    job->gate->rule = plan->request->gate.rule;
    codec_copy(LIST_OF(&codec_string), &job->gate->uncovered, &plan->uncovered);
    LIST_EACH(point, job->points)
        job->gate->cases += point->baseline && !point->skip;
    job->options.precision = PRECISION_LIMIT; /* so that no timing warns of its precision */
}

int plan_points(const struct plan *plan, struct job *job, struct error *err)
{
    size_t total = count_points(plan);
    if (total > SWEPT_COMBINATION_LIMIT)
        return error_set(
            err, ERROR_INVALID,
            "params: the sweep is over the limit of %d points a run, and of %d combinations "
            "before constraints; split it into several runs, or search it with kgauge tune",
            POINT_LIMIT, SWEPT_COMBINATION_LIMIT);
    use_device(job, plan->cpu);
    LIST_EACH(planned, plan->kernels) {
        if (!is_first_of_its_problem(plan, planned))
            continue;
        const struct problem *problem = planned->kernel.problem;
        size_t sizes = sweeps_count(&plan->request->params, &problem->params);
        for (size_t size = 0; size < sizes && job->points.count <= POINT_LIMIT; size++) {
            add_size(plan, problem, size, RUNS_ON_GPU, total <= POINT_LIMIT, job);
            add_size(plan, problem, size, RUNS_ON_CPU, total <= POINT_LIMIT, job);
        }
    }
    TRY(check_size(plan, job, err));
    if (run_kinds[job->kind].has_verdict)
        order_gate(plan, job);
    return 0;
}
