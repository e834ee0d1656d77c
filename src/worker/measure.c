#include "worker/measure.h"

#include "base/clock.h"
#include "stats/stopping.h"
#include "worker/check/verify.h"
#include "worker/launcher_warnings.h"
#include "worker/program/channel.h"

#include <math.h>

enum { FLOOR_SAMPLES = 40, GLANCE_SAMPLES = 3, AUTOMATIC_SAMPLE_LIMIT = 100000 };

/* The share of a clock's sampling time that goes to warm-up. */
static const double warm_up_share = 0.25;
/* The least time to sample the clock that rankings use. */
static const double least_sampling_s = 0.02;
/* How long a GPU may take to settle at its power limit. */
static const double sustained_warm_up_s = 1;
/* Before the second clock, the GPU is warm already. */
static const double second_warm_up_s = 0.002;
/* A search's leaders are measured again, so its own timings can be rough. */
static const double rough_precision = 0.01, rough_budget_s = 0.1;
/* A launch that took this many times too long needs only one sample to confirm that. */
static const double hopeless_factor = 8;

static bool is_traced(const struct program *program)
{
    return program->plan.method == METHOD_SERIAL_TRACE ||
           program->plan.method == METHOD_CONCURRENT_TRACE;
}

static double clock_budget_s(const struct program *program, const struct options *options)
{
    /* Sampling must end well before the deadline, since a point that overruns has no result. */
    return fmin(options->budget_s, options->timeout_s / 2) / (is_traced(program) ? 2 : 1);
}

int measure_find_traits(struct program *program, struct error *err)
{
    const struct device_ops *ops = program->device->ops;
    return ops->find_traits ? ops->find_traits(program, err) : 0;
}

int measure_plan(struct program *const *programs, size_t count, struct error *err)
{
    const struct device_ops *ops = programs[0]->device->ops;
    return ops->plan_timing ? ops->plan_timing(programs, count, err) : 0;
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
    for (size_t count; (count = wanted(rule, samples, clock_seconds_since(start_ns)));) {
        TRY(take(program, options, clock, count, samples, err));
        if (!measure_plan_held(program))
            break;
    }
    return 0;
}

static int warm_up(struct program *program, const struct options *options, enum clock_kind clock,
                   double least_s, double budget_s, int64_t *launches, struct error *err)
{
    SCOPED(samples_clear) struct samples discarded = {0};
    struct stopping_rule rule = {.tick_ns = program->device->tick_ns,
                                 .least_s = least_s,
                                 .budget_s = fmax(budget_s, least_s),
                                 .limit = AUTOMATIC_SAMPLE_LIMIT};
    TRY(take_by_rule(program, options, clock, options->warmup, warm_up_wanted, &rule,
                     &discarded.wall, err));
    *launches = (int64_t)discarded.wall.count;
    return 0;
}

int measure_warm_up(struct program *program, const struct options *options, enum clock_kind clock,
                    int64_t *launches, struct error *err)
{
    const struct device *device = program->device;
    double least_s = device->least_warm_s;
    if (program->plan.pace == PACE_SUSTAINED &&
        (options->pace == PACE_SUSTAINED || !device->info.integrated))
        least_s = fmax(least_s, fmin(sustained_warm_up_s, options->timeout_s / 8));
    return warm_up(program, options, clock, least_s,
                   warm_up_share * clock_budget_s(program, options), launches, err);
}

void measure_read_telemetry(struct program *program, struct result *result)
{
    codec_clear(POINTER_TO(&telemetry_codec), &result->telemetry);
    if (program->device->ops->read_telemetry)
        result->telemetry = program->device->ops->read_telemetry(program->device);
    if (result->telemetry && program->plan.pace == PACE_BURST &&
        string_list_has(&result->telemetry->throttle_reasons, "power_cap"))
        program->plan.traits |= TRAIT_POWER_HUNGRY;
}

static int measure_floor(struct program *program, enum clock_kind clock, double *floor_ns,
                         struct error *err)
{
    SCOPED(samples_clear) struct samples floor = {0};
    struct batch empty = {clock, program->job->options.cache, FLOOR_SAMPLES, true};
    *floor_ns = program->plan.floor_ns;
    if (clock == CLOCK_KIND_GPU)
        return 0;
    TRY(program->device->ops->sample(program, &empty, &floor.wall, err));
    *floor_ns = noted_ns(&floor.wall, program->device->tick_ns);
    return 0;
}

static int set_timing(struct program *program, enum clock_kind clock, sample_list *samples,
                      int64_t warm_up_launches, struct result *result, struct error *err)
{
    const struct timing_plan *plan = &program->plan;
    struct timing **place = clock == CLOCK_KIND_GPU ? &result->timings.gpu : &result->timings.wall;
    struct timing *timing = *place = codec_new(&timing_codec);
    LIST_EACH(sample, *samples)
        *sample = MAX(*sample, 0);
    timing->summary = summarise(samples->items, samples->count, program->device->tick_ns);
    timing->warmup = warm_up_launches;
    if (program->device->info.kind == RUNS_ON_GPU)
        timing->tick_ns = program->device->tick_ns;
    if (clock == CLOCK_KIND_GPU) {
        timing->method = plan->method;
        timing->correction_ns = is_traced(program) ? noted_ns(&program->notes.trace.overhead, 0)
                                                   : round(plan->correction_ns);
        summary_widen(&timing->summary, plan->correction_error_ns);
    }
    return measure_floor(program, clock, &timing->floor_ns, err);
}

int measure_timing(struct program *program, enum clock_kind clock, struct samples *samples,
                   int64_t warm_up_launches, struct result *result, struct error *err)
{
    bool gives_both = clock == CLOCK_KIND_GPU && program->plan.method == METHOD_EVENTS;
    for (size_t i = 0; i < samples->gpu.count && gives_both; i++)
        *LIST_ADD(samples->wall) = samples->gpu.items[i] + llround(program->plan.correction_ns);
    if (clock == CLOCK_KIND_GPU)
        TRY(set_timing(program, CLOCK_KIND_GPU, &samples->gpu, warm_up_launches, result, err));
    if (clock == CLOCK_KIND_WALL || gives_both)
        TRY(set_timing(program, CLOCK_KIND_WALL, &samples->wall, warm_up_launches, result, err));
    return 0;
}

/* One clock's turn. The first to be sampled is the one that rankings use. */
struct clock_turn {
    struct program *program;
    struct options options;
    enum clock_kind clock;
    bool first;
    sample_list *samples;
    const sample_list *ranked; /* the first clock's */
    int64_t warm_up_launches;
};

static void forget_samples(const struct clock_turn *turn)
{
    turn->samples->count = 0;
    if (turn->first)
        sample_notes_clear(&turn->program->notes);
    turn->program->notes.host_calls.count = 0; /* tracing adds to the host's time too */
}

/* A rough timing warms up only for as long as the device and the pace need. */
static int warm_and_sample(struct clock_turn *turn, bool rough, struct error *err)
{
    struct program *program = turn->program;
    const struct options *options = &turn->options;
    struct options warming = *options;
    bool brief = rough || !turn->first;
    struct stopping_rule rule = {options->precision,
                                 program->device->tick_ns,
                                 brief ? 0 : least_sampling_s,
                                 (1 - warm_up_share) * clock_budget_s(program, options),
                                 AUTOMATIC_SAMPLE_LIMIT,
                                 turn->clock == CLOCK_KIND_GPU ? program->plan.correction_error_ns
                                                               : 0,
                                 brief};
    warming.budget_s = rough ? 0 : options->budget_s;
    TRY(turn->first ? measure_warm_up(program, &warming, turn->clock, &turn->warm_up_launches, err)
                    : warm_up(program, options, turn->clock, second_warm_up_s, second_warm_up_s,
                              &turn->warm_up_launches, err));
    forget_samples(turn);
    return take_by_rule(program, options, turn->clock, options->iterations, sampling_wanted, &rule,
                        turn->samples, err);
}

/* Takes a few samples, or only one if it confirms that the program is hopeless. */
static int glance(struct clock_turn *turn, double give_up_ns, struct error *err)
{
    struct program *program = turn->program;
    struct options options = turn->options;
    double hopeless_ns = hopeless_factor * give_up_ns, warm_s = program->device->least_warm_s;
    if (program->plan.launch_ns > hopeless_ns) {
        forget_samples(turn);
        TRY(take(program, &options, turn->clock, 1, turn->samples, err));
        if ((double)turn->samples->items[0] > hopeless_ns)
            return 0;
    }
    options.warmup = turn->first ? -1 : 1;
    TRY(warm_up(program, &options, turn->clock, warm_s, warm_s, &turn->warm_up_launches, err));
    forget_samples(turn);
    return take(program, &options, turn->clock, GLANCE_SAMPLES, turn->samples, err);
}

/* The second clock keeps to its glance, unless the host's time is read from it too. */
static int sample_roughly(struct clock_turn *turn, double give_up_ns, struct error *err)
{
    turn->options.precision = fmax(turn->options.precision, rough_precision);
    turn->options.budget_s = fmin(turn->options.budget_s, rough_budget_s);
    TRY(glance(turn, give_up_ns, err));
    bool promising = summarise(turn->ranked->items, turn->ranked->count, 0).min_ns < give_up_ns;
    return promising && (turn->first || program_has_host_code(turn->program))
               ? warm_and_sample(turn, true, err)
               : 0;
}

static int measure_clock(struct program *program, const struct options *options, double give_up_ns,
                         enum clock_kind clock, struct samples *samples, struct result *result,
                         struct error *err)
{
    sample_list *own = clock == CLOCK_KIND_GPU ? &samples->gpu : &samples->wall;
    const sample_list *ranked = program->plan.method == METHOD_NONE ? own : &samples->gpu;
    struct clock_turn turn = {program, *options, clock, own == ranked, own, ranked};
    TRY(give_up_ns > 0 ? sample_roughly(&turn, give_up_ns, err)
                       : warm_and_sample(&turn, false, err));
    if (turn.first)
        measure_read_telemetry(program, result);
    return measure_timing(program, clock, samples, turn.warm_up_launches, result, err);
}

static void choose_clock(struct result *result)
{
    const struct timing *gpu = result->timings.gpu, *wall = result->timings.wall;
    bool ran_something = gpu && gpu->summary.estimate_ns > gpu->floor_ns / 4;
    result->clock = ran_something ? CLOCK_KIND_GPU : CLOCK_KIND_WALL;
    if (gpu)
        result->host_overhead_percent =
            fmax(0, 100 * (1 - gpu->summary.estimate_ns / wall->summary.estimate_ns));
    if (gpu && !ran_something)
        result_warn(result, "no_gpu_work",
                    "check that the launcher launches; CPU code needs \"runs_on\": \"cpu\"",
                    "the variant ran nothing on the GPU");
}

void measure_conclude(const struct program *program, struct result *result)
{
    if (!program->device->ops->list_launches)
        return;
    bool throttled = result->telemetry && result->telemetry->throttle_reasons.count;
    result->pace = throttled ? PACE_SUSTAINED : program->plan.pace;
    if (result->timings.gpu && !feature_available(&program->device->info.features, "tracing"))
        result->timings.gpu->method = METHOD_EVENTS_ALONE;
    result->host_call_ns = noted_host_call_ns(&program->notes);
    program->device->ops->list_launches(program, result);
    add_launcher_warnings(program, result);
}

int measure(struct program *program, const struct options *options, double give_up_ns,
            struct samples *samples, struct result *result, struct error *err)
{
    channel_stage("timing");
    TRY(measure_find_traits(program, err));
    do {
        samples_clear(samples);
        codec_clear(&timings_codec, &result->timings);
        TRY(measure_plan(&program, 1, err));
        if (program->plan.method != METHOD_NONE)
            TRY(measure_clock(program, options, give_up_ns, CLOCK_KIND_GPU, samples, result, err));
        /* A trace would add to wall time, so that is sampled apart. */
        if (!result->timings.wall)
            TRY(measure_clock(program, options, give_up_ns, CLOCK_KIND_WALL, samples, result, err));
        TRY(measure_find_traits(program, err));
    } while (!measure_plan_held(program));
    choose_clock(result);
    measure_conclude(program, result);
    return 0;
}
