/* How a variant is checked. The problem's reference has been run on two sets of inputs, and its
 * outputs are the truth. Before timing, the variant runs three times on the first set. Each time,
 * all the memory that it must not read is filled with a different poison: its outputs, its scratch,
 * the guards around each buffer, and the GPU's shared memory. After each launch, inspect.c holds
 * every element to the truth, and sees that the inputs and guards are untouched. If a launch fails,
 * it is repeated with one region poisoned at a time, to find which one the fault depends on.
 *
 * During timing, some launches are chosen at random and checked too. After timing, the variant runs
 * on the second set, just as it was timed, so a result that it remembered would now be wrong. For a
 * variant that passes, strength.c then asks whether a wrong one could have passed as well.
 *
 * With no truth, as for the reference itself, a variant is held to its own first output. */
#include "worker/check/verify.h"

#include "base/clock.h"
#include "worker/check/read_outputs.h"
#include "worker/check/strength.h"
#include "worker/program/fill.h"
#include "worker/program/python.h"

#include <math.h>

enum { SLOWER_ROUNDS = 6, CONFIRMING_ROUNDS = 8 };

/* The memory that a right program does not read, in the order of the causes that it gives. */
enum region { REGION_SCRATCH, REGION_OUTPUTS, REGION_GUARDS, REGION_SHARED, REGIONS };
static const enum cause region_causes[] = {CAUSE_scratch_dependence, CAUSE_output_dependence,
                                           CAUSE_read_out_of_bounds, CAUSE_shared_dependence};

struct conditions {
    enum poison of[REGIONS];
};

static struct conditions all(enum poison poison)
{
    return (struct conditions){{poison, poison, poison, poison}};
}

void verifier_clear(struct verifier *verifier)
{
    for (size_t set = 0; set < INPUT_SETS; set++)
        outputs_clear(&verifier->own[set]);
}

static int set_inputs(const struct verifier *verifier, enum input_set set, struct error *err)
{
    return workload_give_inputs(verifier->workload, set, verifier->program, err);
}

static const struct outputs *truth_of(const struct verifier *verifier, enum input_set set)
{
    return verifier->against_truth ? &verifier->workload->truth[set] : NULL;
}

/* Our own references are checked in full whenever they are timed. To give the truth, they are asked only
 * what a user's inputs can change, such as whether their outputs are numbers. */
static bool is_proven(const struct verifier *verifier)
{
    return verifier->for_truth && verifier->program->plugin->source->ours;
}

/* Only the finding that will be reported is worth explaining. */
static struct inspection inspection_for(struct verifier *verifier, enum input_set set,
                                        const struct outputs *expected,
                                        const struct finding *finding)
{
    bool reported = finding == &verifier->finding;
    return (struct inspection){verifier->workload,
                               verifier->program,
                               set,
                               expected,
                               (verifier->baseline ?: verifier->program->variant)->tolerance,
                               .explains = reported,
                               .trusts_inputs = is_proven(verifier),
                               .passes = reported ? verifier->passes[set] : NULL};
}

static int launch_poisoned(struct verifier *verifier, struct conditions conditions,
                           struct error *err)
{
    struct program *program = verifier->program;
    PROGRAM_BUFFERS(buffer, program) {
        if (buffer->spec->role == ROLE_OUT)
            TRY(buffer_poison(buffer, conditions.of[REGION_OUTPUTS], err));
        if (buffer->spec->role == ROLE_SCRATCH && !buffer->spec->fill)
            TRY(buffer_poison(buffer, conditions.of[REGION_SCRATCH], err));
        TRY(buffer_set_guards(buffer, conditions.of[REGION_GUARDS], err));
    }
    TRY(python_poison(program, conditions.of[REGION_SCRATCH], err));
    uint16_t shared = shared_memory_pattern(conditions.of[REGION_SHARED]);
    int64_t start_ns = clock_now_ns();
    program->shared_poison = &shared;
    int status = program->device->ops->run(program, err);
    program->shared_poison = NULL;
    verifier->launch_s = clock_seconds_since(start_ns);
    return status;
}

/* Poisons, launches and inspects. The inputs are already in place. */
static int trial(struct verifier *verifier, enum input_set set, const struct outputs *expected,
                 struct conditions conditions, struct finding *finding, struct error *err)
{
    struct inspection inspection = inspection_for(verifier, set, expected, finding);
    inspection.poison = &conditions.of[REGION_OUTPUTS];
    TRY(launch_poisoned(verifier, conditions, err));
    return inspect(&inspection, finding, err);
}

/* A reference's last outputs take the place of its inputs in memory. */
static int keep_own_outputs(struct verifier *verifier, enum input_set set, struct error *err)
{
    LIST_EACH(buffer, *verifier->program->buffers)
        if (verifier->for_truth && set == INPUTS_FRESH && buffer->spec->role == ROLE_IN &&
            buffer->device->ops->discard && !verifier->program->teardown)
            buffer->device->ops->discard(&buffer->memory);
    TRY(outputs_copy(verifier->program, &verifier->own[set], err));
    outputs_measure(verifier->workload->problem, &verifier->own[set]);
    return 0;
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
 * which region's poison is to blame. A NaN is traced even if other errors remain without it. */
static int blame_region(struct verifier *verifier, const struct outputs *expected,
                        enum poison harsh, enum poison mild, bool *passes_when_mild,
                        struct error *err)
{
    struct finding again;
    TRY(trial(verifier, INPUTS_FIRST, expected, all(mild), &again, err));
    enum cause when_mild = again.cause;
    *passes_when_mild = !when_mild;
    if (when_mild && (verifier->finding.cause != CAUSE_nan || when_mild == CAUSE_nan))
        return 0;
    if (mild == POISON_ZERO && verifier->finding.cause == CAUSE_unwritten)
        TRY(confirm_unwritten(&verifier->finding, err));
    for (enum region region = 0; region < REGIONS; region++) {
        struct conditions conditions = all(mild);
        conditions.of[region] = harsh;
        TRY(trial(verifier, INPUTS_FIRST, expected, conditions, &again, err));
        if (again.cause == when_mild)
            continue;
        if (region == REGION_OUTPUTS && verifier->finding.cause == CAUSE_unwritten)
            verifier->finding.note =
                "an output must be written in full, whatever it held: clear "
                "it with a memset step, or make it inout with \"fill\": \"zeros\"";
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
    return keep_own_outputs(verifier, INPUTS_FIRST, err);
}

/* With no truth, an output that varies, such as an SM's id, can match the first one or differ from it
 * by chance. So `poison` is blamed only if the first output comes back every time without it, and
 * never with it. */
static int confirm_repeats(struct verifier *verifier, enum poison poison, bool *repeats,
                           struct error *err)
{
    for (int round = 0; round < 2 * CONFIRMING_ROUNDS && *repeats && !verifier->against_truth;
         round++) {
        struct finding again;
        bool poisoned = round >= CONFIRMING_ROUNDS;
        TRY(trial(verifier, INPUTS_FIRST, &verifier->own[INPUTS_FIRST],
                  all(poisoned ? poison : POISON_NAN), &again, err));
        *repeats = poisoned ? again.cause : !again.cause;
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
    TRY(confirm_repeats(verifier, poison, &repeats, err));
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

/* For values that may only be rounded too coarsely, finds the tolerance that both sets of inputs
 * need. It ends on the first set, whose outputs a result may show. */
static int work_out_advice(struct verifier *verifier, struct error *err)
{
    struct finding *finding = &verifier->finding;
    finding->in_gate = verifier->baseline;
    finding->advises = verifier->against_truth &&
                       (finding->cause == CAUSE_mismatch || finding->cause == CAUSE_zeros);
    if (!finding->advises || finding->need.is_bug)
        return 0;
    for (enum input_set set = INPUT_SETS; set-- > 0;) {
        struct inspection inspection = inspection_for(verifier, set, truth_of(verifier, set), NULL);
        TRY(set_inputs(verifier, set, err));
        TRY(launch_poisoned(verifier, all(POISON_NAN), err));
        TRY(inspect_need(&inspection, finding->buffer, &finding->need, err));
    }
    return 0;
}

int verify_before(struct verifier *verifier, struct error *err)
{
    TRY(first_launch(verifier, err));
    if (!verifier->finding.cause && !is_proven(verifier))
        TRY(repeat_launch(verifier, POISON_HUGE, err));
    if (!verifier->finding.cause && !verifier->for_truth)
        TRY(repeat_launch(verifier, POISON_LOW, err));
    return work_out_advice(verifier, err);
}

int verify_last_launch(struct verifier *verifier, struct finding *finding, struct error *err)
{
    struct inspection inspection =
        inspection_for(verifier, INPUTS_FIRST, truth_of(verifier, INPUTS_FIRST), finding);
    return inspect(&inspection, finding, err);
}

static int check_timed_launches(struct verifier *verifier, const struct batch *batch, bool last,
                                struct error *err)
{
    struct finding *finding = &verifier->finding;
    const struct outputs *own = verifier->varies ? NULL : &verifier->own[INPUTS_FIRST];
    struct inspection inspection =
        inspection_for(verifier, INPUTS_FIRST, truth_of(verifier, INPUTS_FIRST) ?: own, finding);
    while (!finding->cause && spot_check_is_due(&verifier->spot_checks, last)) {
        TRY(spot_check(&verifier->spot_checks, &inspection, batch, finding, err));
        /* With no truth, another value shows only that the output varies. */
        if (!verifier->against_truth && finding->cause && finding->cause != CAUSE_unwritten &&
            finding->cause != CAUSE_nan) {
            verifier->varies = true;
            inspection.expected = NULL;
            *finding = (struct finding){0};
        }
        if (finding->cause)
            finding->note = "found in a launch chosen at random among the timed ones, after others "
                            "had passed, so suspect a race, or state kept between launches";
        if (finding->cause == CAUSE_unwritten)
            finding->cause = CAUSE_replayed;
    }
    return 0;
}

int verify_among_samples(struct verifier *verifier, const struct batch *batch, struct error *err)
{
    return check_timed_launches(verifier, batch, false, err);
}

/* A launch `on_new_inputs` counts against the variant if it is slow, so preemption must not make it so. */
static int time_once(const struct verifier *verifier, enum cache_mode cache, bool on_new_inputs,
                     double *time_ns, struct error *err)
{
    SCOPED(samples_clear) struct samples samples = {0};
    struct program *program = verifier->program;
    struct batch batch = {CLOCK_KIND_WALL, cache, 1, .forgives_preemption = on_new_inputs};
    TRY(program->device->ops->sample(program, &batch, &samples.wall, err));
    *time_ns = (double)samples.wall.items[0];
    return 0;
}

/* A launch just as the timed ones were, with outputs and scratch as those left them. */
static int launch_as_timed(struct verifier *verifier, enum cache_mode cache, double *time_ns,
                           struct error *err)
{
    struct inspection inspection = inspection_for(
        verifier, INPUTS_FRESH, truth_of(verifier, INPUTS_FRESH), &verifier->finding);
    struct finding stale;
    TRY(time_once(verifier, cache, true, time_ns, err));
    TRY(inspect(&inspection, &verifier->finding, err));
    if (!is_about_values(&verifier->finding))
        return 0;
    inspection = inspection_for(verifier, INPUTS_FIRST, truth_of(verifier, INPUTS_FIRST), &stale);
    TRY(inspect_outputs(&inspection, &stale, err));
    if (!stale.cause)
        verifier->finding.cause = CAUSE_replayed;
    return 0;
}

/* If an output is the same for both sets of inputs, a variant that has stopped writing it would
 * pass on what the last launch left there. Only poison shows that. */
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

/* Whether a launch is far slower on a set of inputs than the next one is, once they are written again. */
static int is_slower_at_first(struct verifier *verifier, enum input_set set, bool *is_slower,
                              struct error *err)
{
    double times_ns[2];
    for (int repeat = 0; repeat < 2; repeat++) {
        TRY(set_inputs(verifier, set, err));
        TRY(time_once(verifier, CACHE_COLD, repeat == 0, &times_ns[repeat], err));
    }
    *is_slower = is_far_slower(times_ns[0], times_ns[1]);
    return 0;
}

/* A program that remembers its last inputs passes every check of values, and is timed doing next
 * to nothing. It shows by being far slower, every time, on inputs that have just changed. */
static int look_for_remembered_result(struct verifier *verifier, struct error *err)
{
    bool is_slower = true;
    for (int round = 0; round < SLOWER_ROUNDS && is_slower; round++)
        TRY(is_slower_at_first(verifier, round % 2 ? INPUTS_FRESH : INPUTS_FIRST, &is_slower, err));
    if (is_slower)
        verifier->finding = (struct finding){
            CAUSE_replayed,
            .note = "the variant is over 3 times slower on new inputs than on "
                    "those that it has just seen, so it replays a result that it computed once"};
    return 0;
}

/* Making the inputs and first sending them would slow the next launch of any program, so a launch
 * on known inputs comes between. */
static int is_slower_on_unseen_inputs(struct verifier *verifier, bool *is_slower, struct error *err)
{
    double unused_ns;
    TRY(workload_make_unseen(verifier->workload, err));
    TRY(workload_write_inputs(verifier->workload, INPUTS_UNSEEN, verifier->program->buffers, err));
    TRY(set_inputs(verifier, INPUTS_FRESH, err));
    TRY(time_once(verifier, CACHE_COLD, false, &unused_ns, err));
    return is_slower_at_first(verifier, INPUTS_UNSEEN, is_slower, err);
}

/* One that remembers all its inputs shows only on those that it has never seen. So does right code
 * that is compiled for each size that its data has, which is why this is only a warning. A warning
 * must not cost the result, so the rounds keep to a tenth of the deadline, and need room in memory.
 * If not even one fits in that time, the launch on the fresh inputs decides. */
static int look_for_work_done_once(struct verifier *verifier, double fresh_ns, double wall_ns,
                                   struct error *err)
{
    bool is_slower = is_far_slower(fresh_ns, wall_ns);
    double left_s = verifier->workload->job->options.timeout_s / 10, round_s = fresh_ns / 1e9;
    for (int round = 0; round < SLOWER_ROUNDS && (!round || is_slower) && round_s < left_s;
         round++) {
        int64_t start_ns = clock_now_ns();
        int status = is_slower_on_unseen_inputs(verifier, &is_slower, err);
        workload_clear_unseen(verifier->workload);
        if (status < 0)
            return err->kind == ERROR_TOO_LARGE ? 0 : -1;
        round_s = clock_seconds_since(start_ns);
        left_s -= round_s;
    }
    verifier->works_once = is_slower;
    verifier->program->plugin->may_work_once |= is_slower;
    return 0;
}

int verify_after(struct verifier *verifier, enum cache_mode cache, double wall_ns,
                 struct error *err)
{
    struct finding *finding = &verifier->finding;
    double fresh_ns = NAN;
    if (!isnan(wall_ns))
        TRY(check_timed_launches(verifier, &(struct batch){CLOCK_KIND_WALL, cache}, true, err));
    if (finding->cause)
        return work_out_advice(verifier, err);
    TRY(set_inputs(verifier, INPUTS_FRESH, err));
    if (verifier->against_truth)
        TRY(launch_as_timed(verifier, cache, &fresh_ns, err));
    if (!finding->cause && needs_poison(verifier))
        TRY(trial(verifier, INPUTS_FRESH, truth_of(verifier, INPUTS_FRESH), all(POISON_NAN),
                  finding, err));
    if (finding->cause) {
        finding->note = "found on fresh inputs, after the first ones had passed";
        return work_out_advice(verifier, err);
    }
    if (!verifier->against_truth)
        return keep_own_outputs(verifier, INPUTS_FRESH, err);
    bool suspect = is_far_slower(fresh_ns, wall_ns) || verifier->program->plugin->may_work_once;
    if (!suspect || !workload_has_fresh_inputs(verifier->workload))
        return 0;
    TRY(look_for_remembered_result(verifier, err));
    return finding->cause ? 0 : look_for_work_done_once(verifier, fresh_ns, wall_ns, err);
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

static void warn_of_unset_variables(const struct program *program, struct result *result)
{
    SCOPED(text_clear) struct text names = {0};
    LIST_EACH(name, program->unset_variables)
        text_add_item(&names, *name);
    if (names.length)
        result_warn(result, "unset_variable",
                    "give it an initialiser in the source, or pass it to the kernel as a buffer",
                    "the kernel reads %s, which nothing sets, so it sees only zeros there; a "
                    "program's main() is not run",
                    names.data);
}

/* Setup is run again for new inputs, so a variant that does all its work there would pass. */
static void warn_of_untimed_work(const struct program *program, struct result *result)
{
    bool takes_any = false;
    LIST_EACH(buffer, *program->buffers) {
        if (!role_is_input(buffer->spec->role))
            continue;
        bool takes = program_setup_takes(program, buffer);
        if (!takes && fill_is_seeded(buffer->spec))
            return;
        takes_any |= takes;
    }
    if (takes_any)
        result_warn(result, "untimed_work", "give setup only what it prepares, such as weights",
                    "setup is given every input that varies, so it could do the work untimed");
}

void verifier_report(const struct verifier *verifier, struct result *result)
{
    const struct workload *workload = verifier->workload;
    const struct tolerance *tolerance =
        (verifier->baseline ?: verifier->program->variant)->tolerance;
    result->verification.status = workload->reference == verifier->program->variant
                                      ? VERIFICATION_REFERENCE
                                  : verifier->against_truth ? VERIFICATION_PASSED
                                                            : VERIFICATION_UNVERIFIED;
    if (result->verification.status != VERIFICATION_UNVERIFIED) {
        string_replace(&result->verification.reference, xstrdup(workload->reference_name));
        string_replace(&result->verification.reference_plugin, xstrdup(workload->reference_plugin));
    }
    result->verification.recorded = verifier->against_truth && workload->problem->recorded;
    if (!workload->problem->recorded) /* a recording has each variable that its kernel needs */
        warn_of_unset_variables(verifier->program, result);
    if (verifier->finding.cause) {
        finding_report(&verifier->finding, result);
        return;
    }
    if (verifier->against_truth)
        warn_of_weak_check(workload, tolerance, verifier->passes, result);
    if (verifier->against_truth && tolerance_is_looser(workload, tolerance))
        result_warn(result, "looser_tolerance", "bear that in mind when comparing it with others",
                    "it was checked with a tolerance of %s own, looser than the problem's",
                    verifier->baseline ? "the baseline's" : "its");
    if (verifier->works_once)
        result_warn(
            result, "untimed_work",
            "keep no results between calls, and compile nothing for values of the data",
            "it is over 3 times slower on inputs that it has never seen, so its time leaves out "
            "work that it does once for each input");
    warn_of_untimed_work(verifier->program, result);
    if (verifier->varies)
        result_warn(result, "output_varies",
                    "look for a race; or set a tolerance if the order of sums varies, or "
                    "\"order\": \"any\" if that of the elements does",
                    "two launches on the same inputs gave different outputs");
    if (!verifier->against_truth && ignores_inputs(verifier))
        result_warn(result, "output_ignores_inputs",
                    "check that the kernel reads its inputs, and give the problem a reference",
                    "the output was the same for two different sets of inputs");
}
