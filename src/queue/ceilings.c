#include "queue/ceilings.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/suggest.h"
#include "base/system.h"
#include "plan/plan.h"
#include "queue/cpu_load.h"
#include "queue/lane.h"
#include "store/ceilings.h"
#include "store/plugins.h"

#include <math.h>

enum { RETRY_LIMIT_S = 3600 };

static const char *const problems[] = {"ceiling_copy", "ceiling_fp32", "ceiling_tensor"};

static int plan_ceilings(const struct catalog *catalog, const device_list *devices,
                         const char *device, struct job *job, struct error *err)
{
    SCOPED(request_clear) struct request request;
    codec_init(&request_codec, &request);
    for (size_t i = 0; i < ARRAY_SIZE(problems); i++)
        *LIST_ADD(request.kernel) = xstrdup(problems[i]);
    request.device = xstrdup(device);
    request.options.precision = 0.01;
    request.options.budget_s = 0.1;

    struct catalog builtins = {0};
    LIST_EACH(plugin, catalog->plugins)
        if ((*plugin)->origin == ORIGIN_BUILTIN)
            *LIST_ADD(builtins.plugins) = *plugin;
    int status = plan_job(&builtins, devices, &request, job, err);
    free(builtins.plugins.items);
    return status;
}

static struct lane *find_lane(struct queue *queue, const char *device)
{
    lane_set named = lane_named(queue, device);
    return named ? &queue->lanes.items[__builtin_ctzll(named)] : NULL;
}

/* Under a profiler, ceilings would come out too low, and their kernels would fill its trace. */
static bool is_profiled(void)
{
    return system_nsight_tool() || getenv("CUDA_INJECTION64_PATH");
}

static int unknown_device(const struct queue *queue, const char *name, struct error *err)
{
    struct suggestion suggestion = {.given = name};
    LIST_EACH(device, queue->devices)
        suggest_offer(&suggestion, device->id);
    error_format(err, ERROR_NOT_FOUND, "there is no device \"%.80s\"", name);
    return suggest_explain(&suggestion, err);
}

static int64_t ticket_id(const struct lane *lane)
{
    return -1 - (lane - lane->queue->lanes.items);
}

/* A GPU's references keep the cpu busy, which would lower the cpu's own ceilings. */
static void add_ticket(const struct lane *lane, struct job *job)
{
    lane_set claims = lane_named(lane->queue, lane->device->id) | CPU_LANE;
    ticket_add(lane->queue,
               (struct ticket){.run_id = ticket_id(lane), .ceilings = job, .claims = claims});
}

void lane_retry_ceilings(struct lane *lane)
{
    add_ticket(lane, STEAL(lane->ceilings_retry));
}

int ceilings_request(struct queue *queue, const struct catalog *catalog, const char *device,
                     int64_t *ticket, struct error *err)
{
    const struct lane *lane = find_lane(queue, device);
    if (!lane)
        return unknown_device(queue, device, err);
    if (is_profiled())
        return error_set(err, ERROR_CONFLICT, "ceilings are not measured under a profiler");
    *ticket = ticket_id(lane);
    LOCKED(&queue->lock);
    if (ticket_find(queue, *ticket))
        return 0;
    AUTO(free) struct job *job = NEW(struct job);
    TRY(plan_ceilings(catalog, &queue->devices, device, job, err));
    store_locate_plugins(queue->store, job);
    add_ticket(lane, STEAL(job));
    return 0;
}

void ceilings_schedule(struct queue *queue, const struct catalog *catalog)
{
    LIST_EACH(lane, queue->lanes) {
        int64_t ticket;
        struct error err;
        if (!lane->ceilings_trusted && !is_profiled() &&
            ceilings_request(queue, catalog, lane->device->id, &ticket, &err) < 0)
            log_warning("the ceilings of %s cannot be measured: %s", lane->device->id, err.message);
    }
}

char *ceilings_fault(struct queue *queue, const char *device)
{
    LOCKED(&queue->lock);
    return xstrdup(find_lane(queue, device)->ceilings_fault);
}

struct measurement {
    struct ceilings best; /* of the results that nothing disturbed */
    char *fault;          /* the first reason not to store them */
};

static void note_fault(struct measurement *measurement, const struct result *result,
                       const char *why)
{
    if (!measurement->fault)
        measurement->fault = xasprintf("%s: %s", result->kernel, why);
}

/* Another process may only hold a context, as a notebook does. Uneven timings show that it works. */
static const struct warning *find_disturbance(const struct result *result)
{
    bool uneven = result_warning(result, "drift") || result_warning(result, "two_modes") ||
                  result_warning(result, "precision_not_reached");
    return result_warning(result, "throttled")
               ?: (uneven ? result_warning(result, "other_process") : NULL);
}

static int keep_best(void *context, const struct result *result, const struct samples *samples,
                     struct error *err)
{
    struct measurement *measurement = context;
    struct ceilings *best = &measurement->best;
    const struct warning *disturbance = find_disturbance(result);
    const struct warning *company = result_warning(result, "other_process");
    if (result->status == STATUS_SKIPPED)
        return 0;
    if (result->status != STATUS_OK || disturbance)
        note_fault(measurement, result, result->message ?: disturbance->message);
    else if (string_starts(result->kernel, problems[CEILING_COPY]))
        best->copy_gbps = fmax(best->copy_gbps, result->gbps);
    else if (result->arithmetic == ARITHMETIC_FP32)
        best->fp32_tflops = fmax(best->fp32_tflops, result->tflops);
    else if (result->arithmetic == ARITHMETIC_TENSOR)
        best->tensor_tflops = fmax(best->tensor_tflops, result->tflops);
    if (company)
        note_fault(measurement, result, company->message);
    return 0;
}

/* The cpu has no telemetry, so kgauge looks at what it does while kgauge itself rests. */
static int check_quiet(const struct lane *lane, struct error *err)
{
    double busy = lane->device->kind == RUNS_ON_CPU ? cpu_load_watch() : 0;
    return busy > 0.5 ? error_set(err, ERROR_BUSY, "other programs were using %.0f%% of the cpu",
                                  100 * busy)
                      : 0;
}

static int measure_ceilings(struct lane *lane, const struct job *job,
                            struct measurement *measurement, struct error *err)
{
    TRY(check_quiet(lane, err));
    TRY(supervise(&lane->slot, job, &(struct observer){measurement, NULL, keep_best}, err));
    return check_quiet(lane, err);
}

/* After a fault nothing is stored, so the next start measures again. Until then, a device that has no
 * trusted ceilings uses the rates that were not disturbed. */
void lane_do_ceilings(struct lane *lane, struct ticket *ticket)
{
    struct measurement measurement = {{NAN, NAN, NAN}};
    const struct ceilings *best = &measurement.best;
    struct device_info *device = lane->device;
    struct error err;
    bool failed = measure_ceilings(lane, ticket->ceilings, &measurement, &err) < 0;
    bool retries = failed && err.kind == ERROR_BUSY && !lane->ceilings_trusted;
    bool usable =
        !failed && !isnan(fmax(best->copy_gbps, fmax(best->fp32_tflops, best->tensor_tflops)));
    if (failed || (usable && !measurement.fault &&
                   store_add_ceilings(lane->queue->store, device, best, &err) < 0))
        string_replace(&measurement.fault, xstrdup(err.message));
    if (measurement.fault)
        log_warning("the ceilings of %s were not kept: %s", device->id, measurement.fault);
    LOCKED(&lane->queue->lock);
    if (usable && (!measurement.fault || !lane->ceilings_trusted)) {
        lane->ceilings_trusted = !measurement.fault;
        device->ceilings = device->ceilings ?: NEW(struct ceilings);
        *device->ceilings = *best;
    }
    string_replace(&lane->ceilings_fault, measurement.fault);
    codec_clear(POINTER_TO(&job_codec), &lane->ceilings_retry);
    if (retries) {
        codec_copy(POINTER_TO(&job_codec), &lane->ceilings_retry, &ticket->ceilings);
        lane->retry_after_s = MIN(2 * lane->retry_after_s + 5, RETRY_LIMIT_S);
        lane->retry_at_ns = clock_now_ns() + lane->retry_after_s * 1000000000;
    }
}
