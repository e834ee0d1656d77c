#include "worker/interleave.h"

#include "base/clock.h"
#include "worker/measure.h"

#include <math.h>
#include <sys/random.h>

/* The few hundred samples that decide a ratio say little of the slowest hundredth. */
enum { TAIL_SAMPLES = 1000 };

struct interleaving {
    struct benchmark *sides;
    const struct job *job;
    enum side *running;
    enum clock_kind clock;
    int64_t warm_up_launches[SIDE_COUNT];
    double sample_s; /* what one sample of each side costs, with all that surrounds them */
    struct paired_test test;
};

static void interleaving_clear(struct interleaving *turns)
{
    paired_clear(&turns->test);
}

static sample_list *samples_of(const struct interleaving *turns, enum side side)
{
    struct samples *samples = turns->sides[side].samples;
    return turns->clock == CLOCK_KIND_GPU ? &samples->gpu : &samples->wall;
}

static int take(struct interleaving *turns, enum side side, size_t count, struct error *err)
{
    struct program *program = turns->sides[side].program;
    struct batch batch = {turns->clock, turns->job->options.cache, count};
    *turns->running = side;
    TRY(program->device->ops->sample(program, &batch, samples_of(turns, side), err));
    return verify_among_samples(program->verifier, &batch, err);
}

/* Warms a side up, and finds what a sample costs. A side that runs nothing on the GPU would be
 * infinitely fast by its clock, so that makes it `wall` for both. */
static int get_ready(struct interleaving *turns, enum side side, struct error *err)
{
    struct benchmark *benchmark = &turns->sides[side];
    struct program *program = benchmark->program;
    *turns->running = side;
    TRY(program->device->ops->prepare_timing(program, benchmark->result, err));
    TRY(measure_warm_up(program, &turns->job->options, turns->clock, &turns->warm_up_launches[side],
                        err));
    int64_t start_ns = clock_now_ns();
    TRY(take(turns, side, 1, err));
    turns->sample_s += clock_seconds_since(start_ns);
    if (samples_of(turns, side)->items[0] == 0)
        turns->clock = CLOCK_KIND_WALL;
    samples_clear(benchmark->samples);
    program_forget_samples(program);
    return 0;
}

/* The test's guarantee rests on this coin, so it is not one that `seed` could repeat. */
static int take_pair(struct interleaving *turns, struct error *err)
{
    uint8_t coin;
    if (getrandom(&coin, 1, 0) != 1)
        return error_errno(err, "cannot get a random number");
    for (size_t turn = 0; turn < paired_turns(&turns->test); turn++)
        TRY(take(turns, paired_turn_side(turn, coin % SIDE_COUNT),
                 paired_turn_samples(&turns->test), err));
    return 0;
}

static bool wants_more(const struct interleaving *turns, double affordable)
{
    const struct budgets *budgets = &turns->job->gate->rule.budgets;
    size_t taken = samples_of(turns, SIDE_BASELINE)->count;
    bool tail_matters =
        !isnan(budgets->p95_ns) || !isnan(budgets->p99_ns) || !isnan(budgets->max_ns);
    if (taken + turns->test.block > SAMPLE_LIMIT)
        return false;
    return (int64_t)taken < turns->job->options.iterations ||
           (tail_matters && taken < TAIL_SAMPLES && affordable >= (double)turns->test.block) ||
           !paired_finished(&turns->test, affordable);
}

static int take_pairs(struct interleaving *turns, struct error *err)
{
    const struct job *job = turns->job;
    const sample_list *baseline = samples_of(turns, SIDE_BASELINE);
    const sample_list *candidate = samples_of(turns, SIDE_CANDIDATE);
    /* A budget that the deadline cuts short would lose the result. */
    double budget_s = fmin(job->options.budget_s, job->options.timeout_s / 2);
    double affordable = budget_s / turns->sample_s;
    struct paired_rule rule = {job->gate->rule.threshold, job->gate->rule.false_alarm_rate,
                               job->gate->cases};
    paired_start(&turns->test, rule, affordable);
    int64_t start_ns = clock_now_ns();
    do {
        size_t first = baseline->count;
        TRY(take_pair(turns, err));
        affordable = (budget_s / clock_seconds_since(start_ns) - 1) * (double)baseline->count;
        paired_add(&turns->test, baseline->items + first, candidate->items + first, affordable);
    } while (wants_more(turns, affordable));
    return 0;
}

static int record(struct interleaving *turns, enum side side, struct error *err)
{
    struct program *program = turns->sides[side].program;
    struct result *result = turns->sides[side].result;
    struct timing **timing =
        turns->clock == CLOCK_KIND_GPU ? &result->timings.gpu : &result->timings.wall;
    if (program->device->ops->observe)
        program->device->ops->observe(program, result);
    TRY(measure_timing(program, &turns->job->options, turns->clock, samples_of(turns, side), timing,
                       err));
    (*timing)->warmup = turns->warm_up_launches[side];
    result->clock = turns->clock;
    return 0;
}

int interleave(struct benchmark sides[SIDE_COUNT], struct comparison *comparison,
               enum side *running, struct error *err)
{
    const struct job *job = sides->session->job;
    SCOPED(interleaving_clear)
    struct interleaving turns = {sides, job, running,
                                 sides->program->device->tracing ? job->gate->rule.clock
                                                                 : CLOCK_KIND_WALL};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(get_ready(&turns, side, err));
    TRY(take_pairs(&turns, err));
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(record(&turns, side, err));
    struct paired_estimate estimate = paired_estimate(&turns.test);
    *comparison = (struct comparison){estimate.ratio, estimate.low, estimate.high,
                                      (int64_t)turns.test.ratios.count, (int64_t)turns.test.block};
    return 0;
}
