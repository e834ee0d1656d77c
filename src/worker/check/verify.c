#include "worker/check/verify.h"

#include "worker/check/tolerance.h"

#include <math.h>

/* The memory that a right program does not read, in the order of the causes that it gives. */
enum region { REGION_SCRATCH, REGION_OUTPUTS, REGION_GUARDS, REGIONS };
static const enum cause region_causes[] = {CAUSE_scratch_dependence, CAUSE_output_dependence,
                                           CAUSE_read_out_of_bounds};

struct conditions {
    enum poison of[REGIONS];
};

static struct conditions all(enum poison poison)
{
    return (struct conditions){{poison, poison, poison}};
}

void verifier_clear(struct verifier *verifier)
{
    for (size_t set = 0; set < INPUT_SETS; set++)
        outputs_clear(&verifier->own[set]);
}

static int set_inputs(const struct verifier *verifier, enum input_set set, struct error *err)
{
    return workload_write_inputs(verifier->workload, set, verifier->program->buffers, err);
}

static const struct outputs *truth_of(const struct verifier *verifier, enum input_set set)
{
    return verifier->against_truth ? &verifier->workload->truth[set] : NULL;
}

/* Poisons, launches and inspects. The inputs are already in place. */
static int trial(const struct verifier *verifier, enum input_set set,
                 const struct outputs *expected, struct conditions conditions,
                 struct finding *finding, struct error *err)
{
    struct program *program = verifier->program;
    PROGRAM_BUFFERS(buffer, program) {
        if (buffer->spec->role == ROLE_OUT)
            TRY(buffer_poison(buffer, conditions.of[REGION_OUTPUTS], err));
        if (buffer->spec->role == ROLE_SCRATCH && !buffer->spec->fill)
            TRY(buffer_poison(buffer, conditions.of[REGION_SCRATCH], err));
        TRY(buffer_set_guards(buffer, conditions.of[REGION_GUARDS], err));
    }
    TRY(program->device->ops->run(program, err));
    struct inspection inspection = {verifier->workload, program, set, expected,
                                    &conditions.of[REGION_OUTPUTS]};
    return inspect(&inspection, finding, err);
}

static bool is_about_values(const struct finding *finding)
{
    return finding->cause && finding->cause != CAUSE_write_out_of_bounds &&
           finding->cause != CAUSE_input_altered;
}

/* Adding to NaN can leave its bits as they were, so an element that seemed unwritten may have been
 * read and written. On zeros, it shows. */
static int confirm_unwritten(struct finding *finding, struct error *err)
{
    const void *view;
    TRY(buffer_read(finding->buffer, &view, err));
    if (!buffer_holds_poison(finding->buffer, view, (size_t)finding->first, POISON_ZERO))
        finding->cause = CAUSE_mismatch;
    return 0;
}

/* A launch under `harsh` poison went wrong. Sees whether it goes right under `mild`, and if so,
 * which region's poison is to blame. */
static int blame_region(struct verifier *verifier, const struct outputs *expected,
                        enum poison harsh, enum poison mild, bool *passes_when_mild,
                        struct error *err)
{
    struct finding again;
    TRY(trial(verifier, INPUTS_FIRST, expected, all(mild), &again, err));
    *passes_when_mild = !again.cause;
    if (*passes_when_mild && mild == POISON_ZERO && verifier->finding.cause == CAUSE_unwritten)
        TRY(confirm_unwritten(&verifier->finding, err));
    for (enum region region = 0; region < REGIONS && *passes_when_mild; region++) {
        struct conditions conditions = all(mild);
        conditions.of[region] = harsh;
        TRY(trial(verifier, INPUTS_FIRST, expected, conditions, &again, err));
        if (!again.cause)
            continue;
        if (region == REGION_OUTPUTS && verifier->finding.cause == CAUSE_unwritten)
            verifier->finding.note = "an output must be written in full, whatever it held: clear "
                                     "it with a memset step, or make it inout";
        else if (verifier->finding.cause != CAUSE_bad_length)
            verifier->finding.cause = region_causes[region];
        break;
    }
    return 0;
}

static int first_launch(struct verifier *verifier, struct error *err)
{
    const struct outputs *truth = truth_of(verifier, INPUTS_FIRST);
    bool passes_on_zeros;
    TRY(trial(verifier, INPUTS_FIRST, truth, all(POISON_NAN), &verifier->finding, err));
    if (is_about_values(&verifier->finding))
        return blame_region(verifier, truth, POISON_NAN, POISON_ZERO, &passes_on_zeros, err);
    if (verifier->finding.cause || truth)
        return 0;
    return outputs_capture(verifier->program, &verifier->own[INPUTS_FIRST], err);
}

/* With no truth, an output that varies by itself can match the first by chance, as one that holds
 * an SM's id does every few launches. No poison is to blame unless the first keeps coming back. */
static int confirm_repeats(const struct verifier *verifier, bool *repeats, struct error *err)
{
    for (int round = 0; round < 8 && *repeats && !verifier->against_truth; round++) {
        struct finding again;
        TRY(trial(verifier, INPUTS_FIRST, &verifier->own[INPUTS_FIRST], all(POISON_NAN), &again,
                  err));
        *repeats = !again.cause;
    }
    return 0;
}

static int repeat_launch(struct verifier *verifier, enum poison poison, struct error *err)
{
    struct finding *finding = &verifier->finding;
    const struct outputs *expected =
        truth_of(verifier, INPUTS_FIRST) ?: &verifier->own[INPUTS_FIRST];
    bool repeats;
    TRY(trial(verifier, INPUTS_FIRST, expected, all(poison), finding, err));
    if (!is_about_values(finding))
        return 0;
    TRY(blame_region(verifier, expected, poison, POISON_NAN, &repeats, err));
    TRY(confirm_repeats(verifier, &repeats, err));
    if (repeats)
        return 0;
    if (finding->cause == CAUSE_unwritten) {
        finding->cause = CAUSE_replayed;
        finding->note = "the first launch wrote them and a later one did not";
    } else if (verifier->against_truth || finding->cause == CAUSE_nan) {
        finding->note =
            "the first launch was right, so suspect a race, or state kept between launches";
    } else {
        verifier->varies = true;
        *finding = (struct finding){0};
    }
    return 0;
}

int verify_before(struct verifier *verifier, struct error *err)
{
    TRY(first_launch(verifier, err));
    if (!verifier->finding.cause)
        TRY(repeat_launch(verifier, POISON_HUGE, err));
    if (!verifier->finding.cause && !verifier->for_truth)
        TRY(repeat_launch(verifier, POISON_LOW, err));
    return 0;
}

static int time_once(const struct verifier *verifier, enum cache_mode cache, double *time_ns,
                     struct error *err)
{
    SCOPED(samples_clear) struct samples samples = {0};
    struct program *program = verifier->program;
    TRY(program->device->ops->sample(program, &(struct batch){CLOCK_KIND_WALL, cache, 1},
                                     &samples.wall, err));
    *time_ns = (double)samples.wall.items[0];
    return 0;
}

/* A launch just as the timed ones were, with outputs and scratch as those left them. */
static int launch_as_timed(struct verifier *verifier, enum cache_mode cache, double *time_ns,
                           struct error *err)
{
    struct inspection inspection = {verifier->workload, verifier->program, INPUTS_FRESH,
                                    truth_of(verifier, INPUTS_FRESH)};
    struct finding stale;
    TRY(time_once(verifier, cache, time_ns, err));
    TRY(inspect(&inspection, &verifier->finding, err));
    if (!is_about_values(&verifier->finding))
        return 0;
    inspection.expected = truth_of(verifier, INPUTS_FIRST);
    TRY(inspect(&inspection, &stale, err));
    if (!stale.cause)
        verifier->finding.cause = CAUSE_replayed;
    return 0;
}

/* Where a stale output would be right anyway, only poison shows that it is still being written. */
static bool needs_poison(const struct verifier *verifier)
{
    for (size_t i = 0; i < verifier->program->buffers->count && verifier->against_truth; i++)
        if (output_repeats(verifier->workload->truth, i))
            return true;
    return !verifier->against_truth;
}

static bool is_far_slower(double time_ns, double usual_ns)
{
    return time_ns > 3 * usual_ns + 10e3;
}

/* A program that remembers its last inputs passes every check of values, and is timed doing next
 * to nothing. It shows by being far slower, every time, on inputs that have just changed than on
 * the same ones written again. */
static int look_for_memory(struct verifier *verifier, struct error *err)
{
    for (int round = 0; round < 6; round++) {
        double times_ns[2];
        for (int repeat = 0; repeat < 2; repeat++) {
            TRY(set_inputs(verifier, round % 2 ? INPUTS_FRESH : INPUTS_FIRST, err));
            TRY(time_once(verifier, CACHE_COLD, &times_ns[repeat], err));
        }
        if (!is_far_slower(times_ns[0], times_ns[1]))
            return 0;
    }
    verifier->finding = (struct finding){
        CAUSE_replayed,
        .note = "the variant is over 3 times slower on new inputs than on "
                "those that it has just seen, so it replays a result that it computed once"};
    return 0;
}

int verify_after(struct verifier *verifier, enum cache_mode cache, double wall_ns,
                 struct error *err)
{
    struct finding *finding = &verifier->finding;
    double fresh_ns = NAN;
    TRY(set_inputs(verifier, INPUTS_FRESH, err));
    if (verifier->against_truth)
        TRY(launch_as_timed(verifier, cache, &fresh_ns, err));
    if (!finding->cause && needs_poison(verifier))
        TRY(trial(verifier, INPUTS_FRESH, truth_of(verifier, INPUTS_FRESH), all(POISON_NAN),
                  finding, err));
    if (finding->cause) {
        finding->note = "found on fresh inputs, after the first ones had passed";
        return 0;
    }
    if (!verifier->against_truth)
        return outputs_capture(verifier->program, &verifier->own[INPUTS_FRESH], err);
    bool suspect =
        is_far_slower(fresh_ns, wall_ns) && workload_has_fresh_inputs(verifier->workload);
    return suspect ? look_for_memory(verifier, err) : 0;
}

static bool ignores_inputs(const struct verifier *verifier)
{
    size_t elements = 0;
    LIST_EACH(buffer, *verifier->program->buffers) {
        if (role_is_output(buffer->spec->role) && !output_repeats(verifier->own, buffer->index))
            return false;
        elements += verifier->own[INPUTS_FIRST].valid[buffer->index];
    }
    return elements > 1 && workload_has_fresh_inputs(verifier->workload);
}

void verifier_report(const struct verifier *verifier, struct result *result)
{
    const struct workload *workload = verifier->workload;
    result->verification.status = workload->reference == verifier->program->variant
                                      ? VERIFICATION_REFERENCE
                                  : verifier->against_truth ? VERIFICATION_PASSED
                                                            : VERIFICATION_UNVERIFIED;
    if (result->verification.status != VERIFICATION_UNVERIFIED) {
        string_replace(&result->verification.reference, xstrdup(workload->reference_name));
        string_replace(&result->verification.reference_plugin, xstrdup(workload->reference_plugin));
    }
    if (verifier->finding.cause) {
        finding_report(&verifier->finding, result);
        return;
    }
    if (verifier->against_truth)
        warn_of_weak_check(workload, result);
    if (verifier->varies)
        result_warn(result, "output_varies",
                    "look for a race, or set a tolerance if the order of sums varies",
                    "two launches on the same inputs gave different outputs");
    if (!verifier->against_truth && ignores_inputs(verifier))
        result_warn(result, "output_ignores_inputs",
                    "check that the kernel reads its inputs, and give the problem a reference",
                    "the output was the same for two different sets of inputs");
}
