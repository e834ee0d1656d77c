#include "report/report.h"

#include "store/runs.h"

#include <math.h>

static int compare_marks(const void *a, const void *b)
{
    const struct gate_mark *first = ((const struct result *)a)->gate,
                           *second = ((const struct result *)b)->gate;
    return (int)((first->index - second->index) * SIDE_COUNT + first->side - second->side);
}

/* Moves a gate's cases out of its results and into the order of its plan. The results stay in the
 * order in which they were stored, as their samples do. */
static void gather_cases(struct run *run)
{
    AUTO(free) struct result *sorted = xcalloc(run->results.count, sizeof(struct result));
    for (size_t i = 0; i < run->results.count; i++)
        sorted[i] = run->results.items[i];
    qsort(sorted, run->results.count, sizeof(struct result), compare_marks);
    for (size_t i = 0; i < run->results.count; i++) {
        AUTO(free) struct gate_case *judged = STEAL(sorted[i].gate->judged);
        if (judged)
            *LIST_ADD(run->cases) = *judged;
    }
}

const struct gate_case *report_case_of(const struct run *run, const struct result *result)
{
    if (!result->gate || result_is_baseline(result))
        return NULL;
    size_t place = (size_t)result->gate->index;
    /* A gate that has not got to its end may lack earlier cases, which await confirmation. */
    if ((int64_t)run->cases.count < run->progress.total) {
        place = 0;
        LIST_EACH(other, run->results)
            place += other->gate && !result_is_baseline(other) &&
                     other->gate->index < result->gate->index;
    }
    return place < run->cases.count ? &run->cases.items[place] : NULL;
}

int report_read_run(struct store *store, int64_t id, struct run *run, struct error *err)
{
    TRY(store_read_run(store, id, RUN_WITH_RESULTS, run, err));
    if (run_kinds[run->kind].has_verdict)
        gather_cases(run);
    else
        report_rank(run);
    report_ceilings(run);
    return 0;
}

/* The ceiling that bounds a kernel is the one of which it reaches the larger share. */
static struct ceiling_share nearest_ceiling(const struct result *result,
                                            const struct ceilings *ceilings)
{
    struct ceiling_share memory = {CEILING_COPY, ceilings->copy_gbps, NAN,
                                   result->gbps / ceilings->copy_gbps};
    if (result->arithmetic == ARITHMETIC_OTHER)
        return memory;
    bool tensor = result->arithmetic == ARITHMETIC_TENSOR;
    double tflops = tensor ? ceilings->tensor_tflops : ceilings->fp32_tflops;
    struct ceiling_share compute = {tensor ? CEILING_TENSOR : CEILING_FP32, NAN, tflops,
                                    result->tflops / tflops};
    return compute.share > memory.share || isnan(memory.share) ? compute : memory;
}

/* A ceiling is measured with one kernel, and another can pass it a little: by only reading, or by
 * leaving part of its output in the cache. Such a kernel is at the ceiling. One that passes it with a hot
 * cache, or by far, as a narrower type on tensor cores does, is not bound by it, and the share is NaN. A
 * share stays over 1 only where the hardware cannot explain it, or where another tool's time is far out. */
static double sound_share(const struct result *result, const struct ceiling_share *ceiling)
{
    if (!(ceiling->share > 1) || result_warning(result, "faster_than_hardware"))
        return ceiling->share;
    bool cached = ceiling->bound == CEILING_COPY && result->cache == CACHE_HOT;
    if (!cached && ceiling->share <= 1.15)
        return 1;
    return result->imported ? ceiling->share : NAN;
}

void report_ceilings(struct run *run)
{
    LIST_EACH(result, run->results) {
        const struct device_info *device = run_device(run, result->device);
        if (!result_timing(result) || !device || !device->ceilings)
            continue;
        struct ceiling_share share = nearest_ceiling(result, device->ceilings);
        share.share = sound_share(result, &share);
        if (isfinite(share.share) && share.share > 0) {
            result->ceiling = NEW(struct ceiling_share);
            *result->ceiling = share;
        }
    }
}
