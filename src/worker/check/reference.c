#include "worker/check/reference.h"

#include "model/expr.h"
#include "worker/check/expected.h"
#include "worker/check/kept_truth.h"
#include "worker/check/verify.h"
#include "worker/program/channel.h"

#include <math.h>

struct reference_choice {
    struct loaded_plugin *plugin;
    const struct variant *variant;
    struct device *device;
};

static int can_run(const struct workload *workload, const struct reference_choice *candidate,
                   bool *runs, struct error *err)
{
    SCOPED(params_clear) param_list names = {0};
    const char *unmet;
    *runs = false;
    if (!candidate->device)
        return 0;
    params_set_all(&names, &workload->names);
    params_set_all(&names, &candidate->variant->params);
    TRY(expr_first_unmet(&candidate->variant->constraints, &names, &unmet, err));
    *runs = !unmet;
    return 0;
}

static int choose(struct session *session, const struct point *point,
                  struct reference_choice *chosen, struct error *err)
{
    LIST_EACH(reference, point->references) {
        bool runs;
        TRY(session_plugin(session, reference->plugin, 0, &chosen->plugin, err));
        chosen->variant =
            manifest_variant(chosen->plugin->manifest, point->problem, reference->variant);
        chosen->device = chosen->variant ? session_device(session, chosen->variant->runs_on) : NULL;
        TRY(can_run(session->workload, chosen, &runs, err));
        if (runs)
            return 0;
    }
    *chosen = (struct reference_choice){0};
    return 0;
}

/* The reference's outputs become the truth only if it passes every check that needs none. */
static int take_outputs(struct workload *workload, struct program *program, struct error *err)
{
    SCOPED(verifier_clear) struct verifier verifier = {workload, program, .for_truth = true};
    TRY(verify_before(&verifier, err));
    if (!verifier.finding.cause)
        TRY(verify_after(&verifier, CACHE_HOT, NAN, err));
    if (verifier.finding.cause) {
        AUTO(free) char *message = finding_message(&verifier.finding);
        return error_set(err, ERROR_INVALID, "%s", message);
    }
    if (verifier.varies)
        return error_set(
            err, ERROR_INVALID,
            "two launches on the same inputs gave different outputs; if only the order "
            "of an output's elements differs, give that buffer \"order\": \"any\"");
    workload->reference_launch_s = verifier.launch_s;
    memcpy(workload->truth, verifier.own, sizeof(workload->truth));
    memset(verifier.own, 0, sizeof(verifier.own));
    return 0;
}

static int compute_truth(struct workload *workload, struct error *err)
{
    AUTO(program_free) struct program *program = NULL;
    channel_stage("loading");
    TRY(workload_load_reference(workload, &program, err));
    channel_stage("computing the truth");
    TRY(take_outputs(workload, program, err));
    TRY(program_finish(program, err));
    program_passed(program);
    return 0;
}

/* The reference's buffers on the cpu are of no more use to a subject on the GPU. */
static int get_truth(struct workload *workload, const struct reference_choice *reference,
                     const struct subject *subject, struct error *err)
{
    AUTO(free) char *name = truth_name_for(workload);
    if (!truth_recall(workload, name)) {
        TRY(compute_truth(workload, err));
        if (reference->device != subject->device && reference->device->info.kind == RUNS_ON_CPU)
            workload_free_buffers(workload, RUNS_ON_CPU);
        if (!reference->plugin->has_outside_inputs)
            truth_keep(workload, name);
    }
    workload->has_truth = true;
    return 0;
}

/* A variant from the same file must not touch the globals of a user's reference. Nor may a reference's setup
 * touch the variant's, which is still loaded when the reference is probed. */
static int set_apart(struct session *session, struct reference_choice *reference, struct error *err)
{
    const struct variant *variant = reference->variant;
    if (variant->setup || variant->teardown ||
        (variant_has_calls(variant) && !reference->plugin->source->ours))
        TRY(session_plugin(session, reference->plugin->id, REFERENCE_COPY, &reference->plugin,
                           err));
    session->workload->reference_device = reference->device;
    session->workload->reference_code = reference->plugin;
    return 0;
}

static void adopt(struct workload *workload, const struct variant *reference)
{
    if (workload->reference == reference)
        return;
    workload->has_truth = false;
    workload->reference = reference;
    string_replace(&workload->reference_failure, NULL);
    string_replace(&workload->reference_name,
                   reference ? xasprintf("%s/%s", reference->problem, reference->name) : NULL);
}

static bool is_reference_itself(const struct subject *subject, const struct variant *reference)
{
    LIST_EACH(param, reference->params)
        if ((params_find(&subject->point->params, param->name) ?: param)->value != param->value)
            return false;
    return subject->variant == reference;
}

static int prepare_expected(struct workload *workload, const struct point *point, struct error *err)
{
    workload->reference_plugin = job_plugin(workload->job, point->problem_plugin)->id;
    if (workload->has_truth)
        return 0;
    string_replace(
        &workload->reference_name,
        xasprintf("%s/%s", point->problem, workload->problem->recorded ? "recording" : "expected"));
    if (!truth_recall(workload, workload->key))
        TRY(expected_load(workload, err));
    string_replace(&workload->truth_name, xstrdup(workload->key));
    workload->has_truth = true;
    return 0;
}

int reference_prepare(struct session *session, const struct subject *subject, bool *has_truth,
                      struct result *result, struct error *err)
{
    struct workload *workload = session->workload;
    struct reference_choice reference;
    *has_truth = problem_has_expected(subject->problem);
    if (*has_truth)
        return prepare_expected(workload, subject->point, err);
    TRY(choose(session, subject->point, &reference, err));
    adopt(workload, reference.variant);
    workload->reference_plugin = reference.plugin ? reference.plugin->source->id : NULL;
    *has_truth = reference.variant &&
                 (workload->has_truth || !is_reference_itself(subject, reference.variant));
    if (!reference.variant && subject->problem->reference.count)
        result_warn(result, "no_reference",
                    "give the problem a reference that is uploaded and can run at this size on "
                    "this machine",
                    "the output was not compared, since no reference of %s can run here",
                    subject->problem->name);
    if (!*has_truth || workload->has_truth)
        return 0;
    if (workload->reference_failure)
        return error_set(err, ERROR_INVALID, "%s", workload->reference_failure);

    TRY(set_apart(session, &reference, err));
    channel_set_reference(workload->reference_name);
    int status = get_truth(workload, &reference, subject, err);
    channel_set_reference(NULL);
    if (status < 0) {
        error_format_prefix(err, "the reference, %s, gave no truth", workload->reference_name);
        workload->reference_failure = xstrdup(err->message);
    }
    return status;
}
