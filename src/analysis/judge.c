#include "analysis/judge.h"

#include <inttypes.h>
#include <math.h>

static void add_changes(const struct point *point, const struct evidence *evidence,
                        difference_list *changes)
{
    if (point->own_problem_id) {
        AUTO(cJSON_Delete)
        cJSON *used = codec_write(&codec_string, &evidence->candidate->problem_id);
        AUTO(cJSON_Delete) cJSON *own = cJSON_CreateString(point->own_problem_id);
        differences_add(changes, "problem_id", used, own);
    }
    differences_add_params(changes, &point->baseline->params, &point->params);
    if (evidence->baseline && result_timing(evidence->baseline) &&
        result_timing(evidence->candidate))
        differences_add_launches(changes, &evidence->baseline->launches,
                                 &evidence->candidate->launches);
}

static void describe_sides(const struct point *point, const struct evidence *evidence,
                           struct gate_case *judged)
{
    const struct result *candidate = evidence->candidate;
    judged->kernel = xstrdup(candidate->kernel);
    judged->plugin = xstrdup(candidate->plugin);
    judged->device = xstrdup(candidate->device);
    /* A sweep may be of a parameter that only the baseline has. */
    if (point->baseline)
        params_set_all(&judged->params, &point->baseline->params);
    params_set_all(&judged->params, &candidate->params);
    if (!point->baseline)
        return;
    judged->baseline_kernel = xasprintf("%s/%s", point->problem, point->baseline->variant);
    judged->baseline_plugin = xstrdup(point->baseline->plugin);
    add_changes(point, evidence, &judged->changes);
}

static void decide(struct gate_case *judged, enum verdict verdict, char *message)
{
    judged->verdict = verdict;
    string_replace(&judged->message, message);
}

static void judge_ratio(double threshold, struct gate_case *judged)
{
    const struct comparison *found = &judged->comparison;
    AUTO(free)
    char *change =
        xasprintf("the time changed by %+.2f%% (%+.2f%% to %+.2f%%)", 100 * (found->ratio - 1),
                  100 * (found->ci_low - 1), 100 * (found->ci_high - 1));
    enum paired_outcome outcome = paired_outcome(found->ci_low, found->ci_high, threshold);
    if (outcome == PAIRED_SLOWER)
        decide(judged, VERDICT_FAIL,
               xasprintf("%s, which is over the threshold of %g%%", change, 100 * threshold));
    else if (outcome == PAIRED_UNDECIDED)
        decide(judged, VERDICT_INCONCLUSIVE,
               xasprintf("%s, which is too near the threshold of %g%% to tell; raise `budget_s` "
                         "(--budget) or "
                         "`threshold`, or quieten the machine",
                         change, 100 * threshold));
    else
        decide(judged, outcome == PAIRED_FASTER ? VERDICT_FASTER : VERDICT_PASS, NULL);
}

static void add_call_times(const char *finding, enum verdict verdict,
                           const struct evidence *evidence, struct gate_case *judged)
{
    judged->verdict = verdict;
    string_add_clause(&judged->message,
                      xasprintf("%s: a call takes %.4g µs, against the baseline's %.4g µs", finding,
                                result_call_ns(evidence->candidate) / 1e3,
                                result_call_ns(evidence->baseline) / 1e3));
}

/* Whether a launcher's calls are longer than the baseline's, by more than a launch or two. */
static bool calls_are_longer(const struct result *candidate, const struct result *baseline)
{
    double baseline_ns =
        fmax(result_timing(baseline)->summary.estimate_ns, HOST_NOISE * baseline->host_call_ns);
    return (candidate->execution == EXECUTION_LIBRARY ||
            candidate->execution == EXECUTION_PYTHON) &&
           candidate->host_call_ns > baseline_ns + 10e3;
}

/* Neither clock shows the host's time in a launcher. That time is too noisy for the paired test, so
 * it fails a case only when it is far longer, and more so where both sides are bound by the host. */
static void judge_host_work(double threshold, const struct evidence *evidence,
                            struct gate_case *judged)
{
    const struct result *baseline = evidence->baseline, *candidate = evidence->candidate;
    double ratio = result_call_ns(candidate) / result_call_ns(baseline);
    double noise = result_host_work(baseline) ? 2 : HOST_NOISE;
    enum verdict verdict = judged->verdict;
    if (result_host_work(candidate)) {
        if (ratio > noise + threshold)
            verdict = VERDICT_FAIL;
        else if (verdict == VERDICT_FASTER && noise * ratio > 1)
            verdict = VERDICT_PASS;
        add_call_times("the candidate spends its time on the host", verdict, evidence, judged);
    } else if (verdict == VERDICT_FASTER && calls_are_longer(candidate, baseline)) {
        add_call_times("the candidate loses its gain on the host", VERDICT_PASS, evidence, judged);
    } else if (result_host_work(baseline)) {
        add_call_times("only the baseline spends its time on the host", verdict, evidence, judged);
    }
}

static void judge_limit(const char *name, double limit_ns, double measured_ns,
                        struct gate_case *judged)
{
    if (!(measured_ns > limit_ns))
        return;
    judged->deviation = DEVIATION_NONE; /* a limit is the request's, and cannot be accepted */
    codec_clear(POINTER_TO(&acceptance_codec), &judged->accepted);
    if (judged->verdict != VERDICT_FAIL)
        decide(judged, VERDICT_FAIL, NULL);
    string_add_clause(&judged->message, xasprintf("%s is %.0f, over its latency limit of %.0f",
                                                  name, measured_ns, limit_ns));
}

static void pass_as_accepted(const struct point *point, const char *finding,
                             struct gate_case *judged)
{
    codec_copy(POINTER_TO(&acceptance_codec), &judged->accepted, &point->accepted);
    judged->deviation = point->deviation;
    decide(judged, VERDICT_PASS,
           xasprintf("%s; %s accepted that in gate %" PRId64 ": %s", finding,
                     point->accepted->token, point->accepted->run, point->accepted->reason));
}

static bool has_new_output(const struct point *point)
{
    return point->accepted && point->deviation == DEVIATION_OUTPUT;
}

static void judge_slowdown(const struct point *point, struct gate_case *judged)
{
    if (verdict_allows(judged->verdict))
        return;
    judged->deviation = DEVIATION_SLOWER;
    AUTO(free)
    char *change = xasprintf("the time changed by %+.2f%%", 100 * (judged->comparison.ratio - 1));
    if (point->accepted)
        pass_as_accepted(point, judged->verdict == VERDICT_FAIL ? judged->message : change, judged);
}

static void judge_timings(const struct gate_rule *rule, const struct point *point,
                          const struct evidence *evidence, struct gate_case *judged)
{
    const struct result *candidate = evidence->candidate;
    bool unverified = candidate->verification.status == VERIFICATION_UNVERIFIED;
    /* A new kernel has been timed by every clock. */
    bool by_wall = rule->clock == CLOCK_KIND_WALL && candidate->timings.wall;
    const struct summary *summary =
        &(by_wall ? candidate->timings.wall : result_timing(candidate))->summary;
    judged->clock = by_wall ? CLOCK_KIND_WALL : candidate->clock;
    judged->candidate_ns = summary->estimate_ns;
    if (evidence->comparison) {
        judged->baseline_ns = result_timing(evidence->baseline)->summary.estimate_ns;
        judged->comparison = *evidence->comparison;
        judged->same_code = result_same_code(evidence->baseline, candidate);
        if (judged->same_code) {
            decide(judged, VERDICT_PASS, xstrdup(SAME_CODE_WORDS));
        } else {
            judge_ratio(rule->threshold, judged);
            judge_host_work(rule->threshold, evidence, judged);
            judge_slowdown(point, judged);
        }
    } else if (has_new_output(point)) {
        pass_as_accepted(
            point,
            unverified ? "its output has changed, so it was not compared, and it has no reference "
                         "to check its values by"
                       : "its output has changed, so it was only checked by its own reference",
            judged);
    } else {
        decide(judged, VERDICT_NEW,
               xstrdup(unverified ? "it has no baseline, and no reference to check its values by"
                                  : "it has no baseline, so it was only checked"));
    }
#define JUDGE_LIMIT(name) judge_limit(#name, rule->limits.name, summary->name, judged);
    LATENCY_LIMITS(JUDGE_LIMIT)
}

/* The verdict stands, but nobody should read it without knowing what the check could miss. */
static void note_weak_check(const struct result *candidate, struct gate_case *judged)
{
    const struct warning *weak = result_weakness(candidate);
    judged->weak_check = weak;
    if (judged->weak_check)
        string_add_clause(&judged->message, xasprintf("the check is weak (%s)", weak->code));
}

bool judge_case(const struct gate_rule *rule, const struct point *point,
                const struct evidence *evidence, struct gate_case *judged)
{
    const struct result *candidate = evidence->candidate, *baseline = evidence->baseline;
    describe_sides(point, evidence, judged);
    judged->removed_by = xstrdup(point->removed_by);
    if (candidate->status == STATUS_WRONG_RESULT && point->has_own_truth)
        judged->deviation = DEVIATION_OUTPUT;
    else if (!point->accepted)
        judged->deviation = point->deviation;
    if (point->removed_by && point->accepted)
        pass_as_accepted(point, "the kernel was removed", judged);
    else if (candidate->status == STATUS_WRONG_RESULT)
        decide(judged, VERDICT_FAIL, xasprintf("the result is wrong: %s", candidate->message));
    else if (baseline && baseline->status != STATUS_OK)
        decide(judged, VERDICT_ERROR, xasprintf("the baseline failed: %s", baseline->message));
    else if (candidate->status != STATUS_OK)
        decide(judged, candidate->status == STATUS_SKIPPED ? VERDICT_SKIPPED : VERDICT_ERROR,
               xstrdup(candidate->message));
    else if (evidence->comparison ? !baseline : !rule->allow_new && !has_new_output(point))
        decide(judged, VERDICT_ERROR, xstrdup("the worker reported no comparison"));
    else
        judge_timings(rule, point, evidence, judged);
    note_weak_check(candidate, judged);
    return judged->verdict == VERDICT_FAIL && candidate->status == STATUS_OK;
}
