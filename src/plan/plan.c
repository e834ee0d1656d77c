#include "base/suggest.h"
#include "plan/planner.h"

static void plan_clear(struct plan *plan)
{
    LIST_EACH(entry, plan->entries) {
        kernel_list_clear(&entry->references);
        free(entry->skip);
    }
    free(plan->entries.items);
}

char *plan_why_no_gpu(const device_list *devices)
{
    if (devices->count > 1)
        return NULL;
    const struct feature *cuda = feature_find(&devices->items[0].features, "cuda");
    if (!cuda || !cuda->reason)
        return xstrdup("there is no GPU");
    return xasprintf("there is no GPU: %s", cuda->reason);
}

/* The first GPU that works, or failing that the first, whose worker will say what is wrong. */
static const struct device_info *default_gpu(const device_list *devices)
{
    LIST_EACH(device, *devices)
        if (device->kind == RUNS_ON_GPU && feature_available(&device->features, "cuda"))
            return device;
    return devices->count > 1 ? &devices->items[1] : NULL;
}

static int choose_devices(struct plan *plan, struct error *err)
{
    const char *name = plan->request->device;
    plan->cpu = &plan->devices->items[0];
    plan->gpu = default_gpu(plan->devices);
    if (!name)
        return 0;
    struct suggestion suggestion = {.given = name};
    LIST_EACH(device, *plan->devices) {
        if (string_equal(device->id, name) || string_equal(device->uuid, name)) {
            plan->only = device;
            plan->gpu = device->kind == RUNS_ON_GPU ? device : plan->gpu;
            return 0;
        }
        suggest_offer(&suggestion, device->id);
    }
    AUTO(free) char *why = plan_why_no_gpu(plan->devices);
    error_format(err, ERROR_INVALID, "device: unknown device \"%s\"", name);
    suggest_format(&suggestion, err);
    return why ? error_suffix(err, " (%s)", why) : -1;
}

/* Why a kernel cannot be mapped, or NULL. */
static const char *why_no_map(const struct kernel *kernel)
{
    if (kernel->variant->runs_on == RUNS_ON_CPU)
        return "it runs on the cpu, which has no SMs to map";
    return plugin_formats[kernel->plugin->format].why_no_map;
}

void plan_place_entry(const struct plan *plan, struct planned_kernel *entry)
{
    enum runs_on runs_on = entry->kernel.variant->runs_on;
    if (run_kinds[plan->request->kind].has_maps && why_no_map(&entry->kernel))
        entry->skip = xstrdup(why_no_map(&entry->kernel));
    else if (plan->only && plan->only->kind != runs_on)
        entry->skip = xasprintf("it runs on the %s, and the request names the device %s",
                                runs_on_names[runs_on], plan->only->id);
    else if (runs_on == RUNS_ON_GPU && !plan->gpu)
        entry->skip = plan_why_no_gpu(plan->devices);
    else
        entry->device = runs_on == RUNS_ON_GPU ? plan->gpu : plan->cpu;
}

/* A kernel that cannot be bound fails a request that names it, and is skipped in any other. */
static int add_entry(struct plan *plan, const struct kernel *kernel, bool named, struct error *err)
{
    LIST_EACH(entry, plan->entries)
        if (entry->kernel.variant == kernel->variant) {
            entry->named |= named;
            return 0;
        }
    struct planned_kernel *entry = LIST_ADD(plan->entries);
    *entry = (struct planned_kernel){.kernel = *kernel, .named = named};
    plan_place_entry(plan, entry);
    if (catalog_bind(plan->catalog, &entry->kernel, err) == 0 &&
        catalog_references(plan->catalog, &entry->kernel, &entry->references, err) == 0)
        return 0;
    if (named || !entry->kernel.problem)
        return error_prefix(err, "%s/%s", kernel->variant->problem, kernel->variant->name);
    string_replace(&entry->skip, xstrdup(err->message));
    return 0;
}

static int select_kernels(struct plan *plan, const char *name, struct error *err)
{
    SCOPED(kernel_list_clear) kernel_list kernels = {0};
    TRY(catalog_find(plan->catalog, name, &kernels, err));
    bool named = name[strcspn(name, "/@")] == '/';
    LIST_EACH(kernel, kernels)
        if (named || !plan->only || plan->only->kind == kernel->variant->runs_on)
            TRY(add_entry(plan, kernel, named, err));
    return 0;
}

static int check_params(const struct plan *plan, struct error *err)
{
    SCOPED(params_clear) param_list known = {0};
    LIST_EACH(entry, plan->entries) {
        params_set_all(&known, &entry->kernel.problem->params);
        entry_tunables(entry, &known);
    }
    LIST_EACH(sweep, plan->request->params) {
        if (params_find(&known, sweep->name))
            continue;
        struct suggestion suggestion = {.given = sweep->name};
        LIST_EACH(param, known)
            suggest_offer(&suggestion, param->name);
        error_format(err, ERROR_INVALID, "params: unknown parameter \"%.80s\"", sweep->name);
        return suggest_explain(&suggestion, err);
    }
    return 0;
}

static int check_something_runs(const struct plan *plan, struct error *err)
{
    LIST_EACH(entry, plan->entries)
        if (!entry->skip)
            return 0;
    if (!plan->entries.count)
        return error_set(err, ERROR_INVALID, "device: no variant of %s runs on %s",
                         plan->request->kernel.items[0], plan->request->device);
    const struct planned_kernel *first = &plan->entries.items[0];
    /* What keeps a GPU's variant from a placement says more than that the cpu has no SMs. */
    LIST_EACH(entry, plan->entries)
        if (run_kinds[plan->request->kind].has_maps &&
            first->kernel.variant->runs_on == RUNS_ON_CPU &&
            entry->kernel.variant->runs_on == RUNS_ON_GPU)
            first = entry;
    return error_set(err, ERROR_INVALID, "kernel: %s/%s cannot run: %s",
                     first->kernel.variant->problem, first->kernel.variant->name, first->skip);
}

static int plan_kernels(struct plan *plan, struct error *err)
{
    LIST_EACH(name, plan->request->kernel)
        if (select_kernels(plan, *name, err) < 0)
            return error_prefix(err, "kernel");
    return check_something_runs(plan, err);
}

static int check_trace(const struct request *request, struct error *err)
{
    const struct options *options = &request->options;
    if (run_kinds[request->kind].has_maps ||
        (options->trace_threads < 0 && options->trace_blocks < 0))
        return 0;
    return error_set(err, ERROR_INVALID, "%s: only a run with \"kind\": \"placement\" takes this",
                     options->trace_threads < 0 ? "trace_blocks" : "trace_threads");
}

static void sweeps_clear(sweep_list *sweeps)
{
    codec_clear(&sweeps_codec, sweeps);
}

static int fill_job(struct plan plan, struct job *job, struct error *err)
{
    SCOPED(sweeps_clear) sweep_list sweeps = {0};
    struct request sized = *plan.request;
    TRY(plan_input_sizes(&plan, job, &sweeps, err));
    sized.params = sweeps;
    plan.request = &sized;
    TRY(plan_points(&plan, job, err));
    return plan_inputs(&plan, job, err);
}

int plan_job(const struct catalog *catalog, const device_list *devices,
             const struct request *request, struct job *job, struct error *err)
{
    SCOPED(plan_clear) struct plan plan = {catalog, request, devices};
    *job = (struct job){.kind = request->kind, .options = request->options};
    TRY(check_trace(request, err));
    TRY(choose_devices(&plan, err));
    TRY(run_kinds[request->kind].has_verdict ? plan_gate(&plan, err) : plan_kernels(&plan, err));
    TRY(check_params(&plan, err));
    profile_options_copy(&job->profile, &request->profile);
    if (fill_job(plan, job, err) == 0)
        return 0;
    job_clear(job);
    return -1;
}
