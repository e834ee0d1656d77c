#include "queue/ceilings.h"

#include "base/log.h"
#include "plan/plan.h"
#include "queue/lane.h"
#include "store/ceilings.h"
#include "store/plugins.h"

#include <math.h>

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

void ceilings_schedule(struct queue *queue, const struct catalog *catalog)
{
    LOCKED(&queue->lock);
    LIST_EACH(device, queue->devices) {
        AUTO(free) struct job *job = NEW(struct job);
        struct error err;
        if (device->ceilings)
            continue;
        if (plan_ceilings(catalog, &queue->devices, device->id, job, &err) < 0) {
            log_warning("the ceilings of %s cannot be measured: %s", device->id, err.message);
            continue;
        }
        store_locate_plugins(queue->store, job);
        /* A GPU's references keep the cpu busy, which would lower the cpu's own ceilings. */
        lane_set claims = lane_named(queue, device->id) | lane_named(queue, "cpu");
        ticket_add(queue, (struct ticket){.ceilings = STEAL(job), .claims = claims});
    }
}

struct best_rates {
    struct ceilings best;
    bool failed;
};

static int keep_best(void *context, const struct result *result, const struct samples *samples,
                     struct error *err)
{
    struct best_rates *rates = context;
    struct ceilings *best = &rates->best;
    if (result->status == STATUS_SKIPPED)
        return 0;
    if (result->status != STATUS_OK) {
        log_warning("%s failed on %s: %s", result->kernel, result->device, result->message);
        rates->failed = true;
    } else if (string_starts(result->kernel, problems[CEILING_COPY])) {
        best->copy_gbps = fmax(best->copy_gbps, result->gbps);
    } else if (result->arithmetic == ARITHMETIC_FP32) {
        best->fp32_tflops = fmax(best->fp32_tflops, result->tflops);
    } else if (result->arithmetic == ARITHMETIC_TENSOR) {
        best->tensor_tflops = fmax(best->tensor_tflops, result->tflops);
    }
    return 0;
}

/* If any kernel failed, the figures are used but not stored, so the next start measures them
 * again. */
void lane_do_ceilings(struct lane *lane, const struct job *job)
{
    struct best_rates rates = {{NAN, NAN, NAN}};
    const struct ceilings *best = &rates.best;
    struct error err;
    if (supervise(&lane->slot, job, &(struct observer){&rates, NULL, keep_best}, &err) < 0 ||
        (isnan(best->copy_gbps) && isnan(best->fp32_tflops) && isnan(best->tensor_tflops)))
        return;
    if (!rates.failed && store_add_ceilings(lane->queue->store, lane->device, best, &err) < 0)
        log_warning("the ceilings of %s could not be stored: %s", lane->device->id, err.message);
    LOCKED(&lane->queue->lock);
    lane->device->ceilings = NEW(struct ceilings);
    *lane->device->ceilings = *best;
}
