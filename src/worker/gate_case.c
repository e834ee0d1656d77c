#include "worker/gate_case.h"

#include "base/clock.h"
#include "worker/check/reference.h"
#include "worker/interleave.h"
#include "worker/program/channel.h"

struct paired_timing {
    struct session *session;
    const struct point *points[SIDE_COUNT];
    struct benchmark sides[SIDE_COUNT];
    struct variant variants[SIDE_COUNT]; /* shallow copies; see find_subject() */
    bool began;                          /* the sides' own code may have run */
    enum side running; /* the side whose code ran last, and which a failure is of */
    struct comparison *comparison;
};

static void paired_timing_clear(struct paired_timing *pair)
{
    for (enum side side = 0; side < SIDE_COUNT; side++)
        benchmark_clear(&pair->sides[side]);
    free(pair->comparison);
}

static struct benchmark *turn_to(struct paired_timing *pair, enum side side)
{
    pair->running = side;
    channel_set_reference(side == SIDE_BASELINE ? MESSAGE_BASELINE_RUNS : NULL);
    return &pair->sides[side];
}

/* Each side has a copy of its plugin to itself, so that no global is shared, even when both sides
 * and the reference are one file. Its variant is a copy too, so that it is never taken for the
 * reference itself, and is always held to the truth. */
static int find_subject(struct paired_timing *pair, enum side side, struct error *err)
{
    const struct point *point = pair->points[side];
    struct subject *subject = &pair->sides[side].subject;
    TRY(session_subject(pair->session, point, subject, err));
    TRY(session_plugin(pair->session, point->plugin, 1 + (int)side, &subject->plugin, err));
    pair->variants[side] = *subject->variant;
    subject->variant = &pair->variants[side];
    return 0;
}

/* Why each side is not to be run. `slow_when` spares a case only if it holds for both. */
static int find_skips(struct paired_timing *pair, char **baseline, char **candidate,
                      struct error *err)
{
    char **reasons[SIDE_COUNT] = {baseline, candidate};
    for (int pass = 0; pass == 0 || (pass == 1 && !*baseline != !*candidate); pass++)
        for (enum side side = 0; side < SIDE_COUNT; side++) {
            struct point point = *pair->points[side];
            struct subject subject = pair->sides[side].subject;
            point.named |= pass;
            subject.point = &point;
            string_replace(reasons[side], NULL);
            TRY(session_skip_reason(pair->session, &subject, reasons[side], err));
        }
    return 0;
}

static int get_truth(struct paired_timing *pair, struct error *err)
{
    struct benchmark *candidate = &pair->sides[SIDE_CANDIDATE];
    bool has_truth;
    TRY(session_use_workload(pair->session, &candidate->subject, err));
    TRY(reference_prepare(pair->session, &candidate->subject, &has_truth, candidate->result, err));
    if (!has_truth)
        return error_set(
            err, ERROR_INVALID,
            "nothing can give the truth at this size: no reference runs here, nor does "
            "the baseline with its default parameters");
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        pair->sides[side].verifier.against_truth = true;
        pair->sides[side].verifier.baseline = &pair->variants[SIDE_BASELINE];
    }
    return 0;
}

static bool is_wrong(const struct paired_timing *pair)
{
    return pair->sides[pair->running].verifier.finding.cause;
}

static int load_and_check(struct paired_timing *pair, struct error *err)
{
    enum side first = pair->session->job->gate->swapped ? SIDE_CANDIDATE : SIDE_BASELINE;
    const enum side order[] = {first, first == SIDE_BASELINE ? SIDE_CANDIDATE : SIDE_BASELINE};
    TRY(benchmark_load(turn_to(pair, order[0]), NULL, err));
    TRY(benchmark_load(turn_to(pair, order[1]), pair->sides[order[0]].program, err));
    for (size_t i = 0; i < SIDE_COUNT && !is_wrong(pair); i++)
        TRY(benchmark_check(turn_to(pair, order[i]), err));
    return 0;
}

static int check_again(struct paired_timing *pair, enum side side, struct error *err)
{
    struct benchmark *benchmark = turn_to(pair, side);
    channel_stage("checking again");
    return verify_after(&benchmark->verifier, pair->session->job->options.cache,
                        result_timing(benchmark->result)->summary.estimate_ns, err);
}

/* The candidate's check has left the fresh truth in the outputs, where it would hide a baseline
 * that no longer writes them. The candidate is known to work, so it is the one to replace that. */
static int undo_last_check(struct paired_timing *pair, struct error *err)
{
    struct program *candidate = pair->sides[SIDE_CANDIDATE].program;
    TRY(workload_give_inputs(pair->session->workload, INPUTS_FIRST, candidate, err));
    TRY(candidate->device->ops->run(candidate, err));
    PROGRAM_BUFFERS(buffer, pair->sides[SIDE_BASELINE].program)
        TRY(buffer_set_guards(buffer, buffer->guard, err));
    return 0;
}

/* It stops at the first side that is wrong, which is then the running one. */
static int check_and_time(struct paired_timing *pair, struct error *err)
{
    TRY(load_and_check(pair, err));
    if (is_wrong(pair))
        return 0;
    struct comparison comparison;
    turn_to(pair, SIDE_CANDIDATE);
    channel_stage("timing both sides");
    TRY(interleave(pair->sides, &comparison, &pair->running, err));
    TRY(check_again(pair, SIDE_CANDIDATE, err));
    if (is_wrong(pair))
        return 0;
    TRY(undo_last_check(pair, err));
    TRY(check_again(pair, SIDE_BASELINE, err));
    if (!is_wrong(pair))
        pair->comparison = memcpy(NEW(struct comparison), &comparison, sizeof(comparison));
    return 0;
}

static int run_sides(struct paired_timing *pair, struct error *err)
{
    pair->began = true;
    int status = check_and_time(pair, err);
    if (pair->comparison) {
        TRY(benchmark_end(turn_to(pair, SIDE_CANDIDATE), 0, err));
        return benchmark_end(turn_to(pair, SIDE_BASELINE), 0, err);
    }
    struct program *other = pair->sides[pair->running == SIDE_BASELINE].program;
    struct error ignored;
    if (other && !(status < 0 && err->kind == ERROR_FAULT))
        program_finish(other, &ignored);
    struct benchmark *failed = turn_to(pair, pair->running);
    return failed->program ? benchmark_end(failed, status, err) : status;
}

/* Returns 1 if there is no baseline here, and the candidate is to be checked alone. */
static int run_case(struct paired_timing *pair, struct error *err)
{
    AUTO(free) char *no_baseline = NULL;
    AUTO(free) char *no_candidate = NULL;
    for (enum side side = 0; side < SIDE_COUNT; side++)
        TRY(find_subject(pair, side, err));
    TRY(find_skips(pair, &no_baseline, &no_candidate, err));
    if (no_baseline && no_candidate) {
        result_fail(pair->sides[SIDE_CANDIDATE].result, STATUS_SKIPPED, "%s", no_candidate);
        return 0;
    }
    if (no_candidate)
        return error_set(err, ERROR_INVALID,
                         "the baseline runs here, and the candidate does not: %s", no_candidate);
    if (no_baseline && pair->session->job->gate->rule.allow_new)
        return 1;
    if (no_baseline)
        return error_set(err, ERROR_INVALID,
                         "the baseline does not run here: %s; set \"allow_new\" to have new cases "
                         "only checked",
                         no_baseline);
    TRY(get_truth(pair, err));
    return run_sides(pair, err);
}

/* A case is whole or it is nothing: a side that did not fail itself has no timings to show. */
static void report_baseline(struct paired_timing *pair, int64_t start_ns)
{
    struct benchmark *baseline = &pair->sides[SIDE_BASELINE];
    struct result *candidate = pair->sides[SIDE_CANDIDATE].result;
    bool failed = baseline->result->status != STATUS_OK;
    if (failed && candidate->status == STATUS_OK)
        result_fail(candidate, STATUS_ERROR, "not compared, since its baseline failed");
    if (!failed && candidate->status != STATUS_OK)
        return;
    baseline->result->elapsed_s = clock_seconds_since(start_ns);
    channel_baseline(baseline->result, baseline->samples, failed ? NULL : pair->comparison);
}

bool gate_case_run(struct session *session, const struct point *point, struct result *result,
                   struct samples *samples)
{
    if (point->skip || !point->baseline)
        return benchmark_point(session, point, result, samples);
    SCOPED(result_clear) struct result baseline;
    SCOPED(samples_clear) struct samples baseline_samples = {0};
    SCOPED(paired_timing_clear)
    struct paired_timing pair = {session,
                                 {point->baseline, point},
                                 {{session, .result = &baseline, .samples = &baseline_samples},
                                  {session, .result = result, .samples = samples}},
                                 .running = SIDE_CANDIDATE};
    struct error err = {0};
    int64_t start_ns = clock_now_ns();
    result_init(&baseline);
    int status = run_case(&pair, &err);
    channel_set_reference(NULL);
    if (status > 0)
        return benchmark_point(session, point, result, samples);
    bool faulted = status < 0 && err.kind == ERROR_FAULT;
    if (status < 0)
        result_fail(pair.sides[pair.running].result,
                    faulted && pair.began ? STATUS_CRASHED : STATUS_ERROR, "%s", err.message);
    report_baseline(&pair, start_ns);
    return !faulted;
}
