/* Measures what the timers themselves cost, on a kernel that does nothing. */
#include "base/clock.h"
#include "worker/gpu/gpu.h"

#include <math.h>

enum {
    TICK_READINGS = 64,
    LEAST_TICK_NS = 32, /* an H100's, and a Jetson's; no timer is trusted to be finer */
    CHAIN_LENGTH = 256, /* well within a stream's queue */
    JOIN_READINGS = 15,
    LEAST_READINGS = 50,
};

static const double most_s = 0.5; /* for one calibration */

static void readings_clear(sample_list *readings)
{
    free(readings->items);
}

int gpu_measure_tick(struct gpu *gpu, struct error *err)
{
    int64_t readings[TICK_READINGS];
    for (int64_t i = 0; i < TICK_READINGS; i++) {
        CU(cuEventRecord, gpu->start, gpu->stream);
        clock_spin_until(clock_now_ns() + 200 * i);
        CU(cuEventRecord, gpu->end, gpu->stream);
        CU(cuStreamSynchronize, gpu->stream);
        TRY(gpu_elapsed_ns(gpu->start, gpu->end, &readings[i], err));
    }
    gpu->device.tick_ns = fmax(find_tick_ns(readings, TICK_READINGS), LEAST_TICK_NS);
    return 0;
}

/* Returns the readings' estimate. Its error leaves out the timer's least, which the interval of a
 * result has already. */
static double estimate_of(const struct gpu *gpu, const sample_list *readings, double *error_ns)
{
    struct summary summary = summarise(readings->items, readings->count, gpu->device.tick_ns);
    double margin_ns = summary.ci_high_ns - summary.estimate_ns;
    double least_ns = least_error_ns(gpu->device.tick_ns);
    *error_ns = sqrt(fmax(margin_ns * margin_ns - least_ns * least_ns, 0));
    return summary.estimate_ns;
}

static int queue_chain(struct gpu *gpu, struct error *err)
{
    SCOPED(gpu_let_go) struct gpu *held = gpu;
    TRY(gpu_hold(gpu, gpu->stream, err));
    CU(cuEventRecord, gpu->start, gpu->stream);
    for (int i = 0; i < CHAIN_LENGTH; i++)
        TRY(gpu_launch_one_thread(gpu->empty, gpu->stream, NULL, err));
    CU(cuEventRecord, gpu->end, gpu->stream);
    return 0;
}

static int run_chain(struct gpu *gpu, enum trace_kind trace, struct error *err)
{
    if (gpu->device.tracing)
        TRY(activity_trace(trace, err));
    int status = queue_chain(gpu, err);
    CU(cuCtxSynchronize);
    return status;
}

/* The concurrent trace's cost is by the block, so it reads an empty kernel truly. */
int gpu_calibrate_trace(struct gpu *gpu, double *error_ns, struct error *err)
{
    SCOPED(activities_clear) activity_list trace = {0};
    SCOPED(readings_clear) sample_list durations = {0};
    SCOPED(readings_clear) sample_list gaps = {0};
    TRY(run_chain(gpu, TRACE_CONCURRENT, err));
    TRY(activity_collect(&trace, &(size_t){0}, err));
    if (trace.count < CHAIN_LENGTH)
        return error_set(err, ERROR_FAULT,
                         "CUPTI traced %zu of %d empty kernels; if the plugin uses CUPTI itself, "
                         "start kgauge with --no-tracing",
                         trace.count, CHAIN_LENGTH);
    const struct activity *chain = trace.items + trace.count - CHAIN_LENGTH;
    for (size_t i = 1; i < CHAIN_LENGTH; i++) {
        *LIST_ADD(durations) = (int64_t)(chain[i].end_ns - chain[i].start_ns);
        *LIST_ADD(gaps) = (int64_t)(chain[i].start_ns - chain[i - 1].end_ns);
    }
    gpu->concurrent_costs = (struct trace_costs){estimate_of(gpu, &durations, error_ns),
                                                 noted_ns(&gaps, gpu->device.tick_ns)};
    return 0;
}

/* Takes samples of an empty kernel in the program's place, until their error is a small part of the
 * precision, or the threshold, that was asked for. */
int gpu_calibrate_events(struct program *program, double *empty_ns, double *error_ns,
                         struct error *err)
{
    const struct options *options = &program->job->options;
    SCOPED(readings_clear) sample_list readings = {0};
    double precision = program->job->gate ? program->job->gate->rule.threshold : options->precision;
    double goal_ns = fmax(precision * program->plan.launch_ns / 4, 8);
    double budget_s = fmin(options->budget_s, options->timeout_s / 2) / 2;
    int64_t start_ns = clock_now_ns();
    do {
        struct batch batch = {CLOCK_KIND_WALL, options->cache, MAX(readings.count, LEAST_READINGS),
                              true};
        TRY(gpu_take(program, &batch, TRACE_OFF, false, &readings, err));
        drop_interrupted(&readings, program->device->tick_ns);
        *empty_ns = *error_ns = 0;
        if (readings.count > 1)
            *empty_ns = estimate_of(gpu_of(program->device), &readings, error_ns);
    } while (*error_ns > goal_ns && 2 * clock_seconds_since(start_ns) < fmin(budget_s, most_s));
    return 0;
}

/* The least of three, since another process may take the GPU in the midst of a chain. */
int gpu_measure_period(struct gpu *gpu, double *period_ns, struct error *err)
{
    *period_ns = INFINITY;
    for (int trial = 0; trial < 3; trial++) {
        int64_t chain_ns;
        TRY(run_chain(gpu, TRACE_OFF, err));
        TRY(gpu_elapsed_ns(gpu->start, gpu->end, &chain_ns, err));
        *period_ns = fmin(*period_ns, (double)chain_ns / CHAIN_LENGTH);
    }
    return 0;
}

int gpu_calibrate_join(struct program *program, struct error *err)
{
    struct gpu *gpu = gpu_of(program->device);
    SCOPED(readings_clear) sample_list ignored = {0};
    SCOPED(readings_clear) sample_list joins = {0};
    struct batch batch = {CLOCK_KIND_WALL, CACHE_HOT, 1, true};
    while (gpu->watches_streams && joins.count < JOIN_READINGS) {
        TRY(gpu_take(program, &batch, TRACE_OFF, false, &ignored, err));
        TRY(gpu_elapsed_ns(gpu->end, gpu->all_done, LIST_ADD(joins), err));
    }
    gpu->join_ns = noted_ns(&joins, gpu->device.tick_ns);
    return 0;
}
