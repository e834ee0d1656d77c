#include "worker/measure.h"

#include "base/clock.h"
#include "stats/stopping.h"
#include "worker/check/verify.h"
#include "worker/program/channel.h"

#include <math.h>

enum { FLOOR_SAMPLES = 40, AUTOMATIC_SAMPLE_LIMIT = 100000 };

/* Of a clock's budget, for warm-up. */
static const double warm_up_share = 0.25;
/* The least time to sample the clock that rankings use. */
static const double least_sampling_s = 0.02;
/* Well above what a few launches, copies and waits cost the host. */
static const double host_work_least_ns = 100e3;

/* A mean of readings can resolve less than a tick, but not without limit. */
static double resolution_ns(const struct device *device)
{
    return device->tick_ns / 4;
}

static double clock_budget_s(const struct device *device, const struct options *options)
{
    /* A budget that the deadline cuts short would lose the result. */
    return fmin(options->budget_s, options->timeout_s / 2) / (device->tracing ? 2 : 1);
}

static int take(struct program *program, const struct options *options, enum clock_kind clock,
                size_t count, sample_list *samples, struct error *err)
{
    struct batch batch = {clock, options->cache, count};
    TRY(program->device->ops->sample(program, &batch, samples, err));
    return verify_among_samples(program->verifier, &batch, err);
}

/* Takes exactly `exact` samples or, if that is negative, as many as the rule wants. */
static int take_by_rule(struct program *program, const struct options *options,
                        enum clock_kind clock, int64_t exact, typeof(sampling_wanted) *wanted,
                        const struct stopping_rule *rule, sample_list *samples, struct error *err)
{
    if (exact >= 0)
        return take(program, options, clock, (size_t)exact, samples, err);
    int64_t start_ns = clock_now_ns();
    for (size_t count; (count = wanted(rule, samples, clock_seconds_since(start_ns)));)
        TRY(take(program, options, clock, count, samples, err));
    return 0;
}

int measure_warm_up(struct program *program, const struct options *options, enum clock_kind clock,
                    int64_t *launches, struct error *err)
{
    const struct device *device = program->device;
    SCOPED(samples_clear) struct samples discarded = {0};
    struct stopping_rule rule = {
        .resolution_ns = resolution_ns(device),
        .least_s = device->least_warm_s,
        .budget_s = fmax(warm_up_share * clock_budget_s(device, options), device->least_warm_s),
        .limit = AUTOMATIC_SAMPLE_LIMIT};
    TRY(take_by_rule(program, options, clock, options->warmup, warm_up_wanted, &rule,
                     &discarded.wall, err));
    *launches = (int64_t)discarded.wall.count;
    return 0;
}

int measure_timing(struct program *program, const struct options *options, enum clock_kind clock,
                   const sample_list *samples, struct timing **timing, struct error *err)
{
    SCOPED(samples_clear) struct samples floor = {0};
    struct batch empty = {clock, options->cache, FLOOR_SAMPLES, true};
    TRY(program->device->ops->sample(program, &empty, &floor.wall, err));
    *timing = codec_new(&timing_codec);
    (*timing)->summary = summarise(samples->items, samples->count, resolution_ns(program->device));
    (*timing)->floor_ns = trimmed_mean(floor.wall.items, floor.wall.count);
    return 0;
}

static int measure_clock(struct program *program, const struct options *options,
                         enum clock_kind clock, sample_list *samples, struct result *result,
                         struct error *err)
{
    const struct device *device = program->device;
    bool leads = clock == CLOCK_KIND_GPU || !device->tracing;
    struct timing **timing = clock == CLOCK_KIND_GPU ? &result->timings.gpu : &result->timings.wall;
    struct stopping_rule rule = {
        options->precision, resolution_ns(device), leads ? least_sampling_s : 0,
        (1 - warm_up_share) * clock_budget_s(device, options), AUTOMATIC_SAMPLE_LIMIT};
    int64_t warm_up_launches;
    TRY(measure_warm_up(program, options, clock, &warm_up_launches, err));
    program_forget_samples(program);
    TRY(take_by_rule(program, options, clock, options->iterations, sampling_wanted, &rule, samples,
                     err));
    if (leads && device->ops->observe)
        device->ops->observe(program, result);
    TRY(measure_timing(program, options, clock, samples, timing, err));
    (*timing)->warmup = warm_up_launches;
    return 0;
}

static void choose_clock(const struct program *program, struct result *result)
{
    const struct timing *gpu = result->timings.gpu, *wall = result->timings.wall;
    const struct feature *tracing = feature_find(&program->device->info.features, "tracing");
    result->clock = gpu && gpu->summary.estimate_ns > 0 ? CLOCK_KIND_GPU : CLOCK_KIND_WALL;
    if (gpu && wall)
        result->host_overhead_percent =
            fmax(0, 100 * (1 - gpu->summary.estimate_ns / wall->summary.estimate_ns));
    if (gpu && result->clock != CLOCK_KIND_GPU)
        result_warn(result, "no_gpu_work",
                    "check that the launcher launches; CPU code needs \"runs_on\": \"cpu\"",
                    "the variant ran nothing on the GPU");
    if (tracing && !tracing->available)
        result_warn(result, "no_tracing", tracing->remedy, "there is wall time alone, since %s",
                    tracing->reason);
}

/* A launcher that waits for the GPU can do part of the problem on the host, which `gpu` omits. */
static void warn_of_host_work(const struct program *program, struct result *result)
{
    if (result->clock != CLOCK_KIND_GPU || !program->fenced)
        return;
    double gpu_ns = result->timings.gpu->summary.estimate_ns;
    double wall_ns = result->timings.wall->summary.estimate_ns;
    if (wall_ns > 2 * gpu_ns + host_work_least_ns)
        result_warn(result, "host_work", "compare `wall` times, if the host's part is real work",
                    "the GPU was busy for only %.4g of the call's %.4g µs, and the rates and the "
                    "ranking count only that",
                    gpu_ns / 1e3, wall_ns / 1e3);
}

int measure(struct program *program, const struct options *options, struct samples *samples,
            struct result *result, struct error *err)
{
    channel_stage("timing");
    TRY(program->device->ops->prepare_timing(program, result, err));
    /* One after the other, since tracing would add to wall time. */
    if (program->device->tracing)
        TRY(measure_clock(program, options, CLOCK_KIND_GPU, &samples->gpu, result, err));
    TRY(measure_clock(program, options, CLOCK_KIND_WALL, &samples->wall, result, err));
    if (program->host_calls.count)
        result->host_call_ns = trimmed_mean(program->host_calls.items, program->host_calls.count);
    if (program->late_samples)
        result_warn(result, "synchronises", "move waits and allocations into setup",
                    "in %zu samples the variant waited for the GPU, or took over 20 ms to queue "
                    "its work, so their wall time includes the host's part",
                    program->late_samples);
    choose_clock(program, result);
    warn_of_host_work(program, result);
    return 0;
}
