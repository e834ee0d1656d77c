/* Choosing a gate's cases: each candidate is paired with its baseline, under the baseline's
 * definition of the problem. A kernel that cannot be paired stays in the plan, with the reason. */
#include "plan/pairing.h"

static void pairing_clear(struct pairing *pairing)
{
    kernel_list_clear(&pairing->baselines);
    free(pairing->expected.items);
    free(pairing->baseline_name);
}

/* A bare word is a version on the baseline's side, and on the candidate's a problem or a plugin's
 * id. If either could mean the other, a gate might hold a kernel against itself, and pass. */
static char *spell_out_baseline(const char *name)
{
    return xasprintf("%s%s", strpbrk(name, "/@") ? "" : "@", name);
}

static char *spell_out_candidate(const struct catalog *catalog, const char *name)
{
    bool is_id = could_be_plugin_id(name) && !catalog_definer(catalog, name);
    return xasprintf("%s%s", is_id ? "@" : "", name);
}

static void list_offsets(const struct problem *problem, const argument_list *arguments,
                         struct text *offsets)
{
    LIST_EACH(argument, *arguments) {
        const struct buffer_spec *buffer =
            argument->offset ? buffer_spec_find(&problem->buffers, argument->buffer) : NULL;
        if (buffer)
            text_printf(offsets, "%s%s + %s of %s", offsets->length ? ", " : "", buffer->name,
                        argument->offset, dtype_names[buffer->type]);
        list_offsets(problem, &argument->members, offsets);
    }
}

static char *describe_offsets(const struct kernel *kernel)
{
    struct text offsets = {0};
    LIST_EACH(step, kernel->variant->steps)
        list_offsets(recorded_problem(kernel), &step->args, &offsets);
    return offsets.data ?: xstrdup("none");
}

/* A recording's pointers are for its own buffers, and it is to run on the baseline's. */
static void check_recorded_offsets(struct planned_kernel *planned)
{
    if (!recorded_problem(&planned->kernel) || !recorded_problem(&planned->baseline))
        return;
    AUTO(free) char *own = describe_offsets(&planned->kernel);
    AUTO(free) char *theirs = describe_offsets(&planned->baseline);
    if (string_equal(own, theirs))
        return;
    planned->deviation = DEVIATION_OUTPUT;
    string_replace(
        &planned->skip,
        xasprintf("its pointers have other offsets (%.300s) than the baseline's (%.300s); "
                  "record both on the same input and with the same --type, or gate the source "
                  "with --like",
                  own, theirs));
}

static void set_baseline(struct planned_kernel *planned, const struct kernel *baseline)
{
    planned->baseline = *baseline;
    check_recorded_offsets(planned);
    if (baseline->variant->runs_on != planned->kernel.variant->runs_on)
        string_replace(&planned->skip, xasprintf("it runs on the %s and its baseline on the %s",
                                                 runs_on_names[planned->kernel.variant->runs_on],
                                                 runs_on_names[baseline->variant->runs_on]));
}

/* A kernel that is wrong by a reference which its plugin does not hold is simply wrong. */
static bool has_own_truth(const struct planned_kernel *planned)
{
    const struct kernel *kernel = &planned->kernel;
    if (manifest_problem(kernel->plugin->manifest, kernel->variant->problem))
        return true;
    LIST_EACH(name, kernel->problem->reference)
        if (manifest_variant(kernel->plugin->manifest, kernel->variant->problem, *name))
            return true;
    return !kernel->problem->reference.count && !problem_has_expected(kernel->problem);
}

static int add_candidate(struct pairing *pairing, const struct kernel *candidate, bool named,
                         struct error *err)
{
    const struct kernel *baseline =
        pairing_find_partner(pairing, candidate, names_one_kernel(pairing->baseline_name));
    const struct acceptance *changed = plan_kernel_acceptance(
        pairing->plan, DEVIATION_OUTPUT, candidate->variant, candidate->plugin, baseline);
    const struct kernel *model = changed ? candidate : baseline ?: pairing_find_namesake(pairing, candidate, true) ?: candidate;
    struct planned_kernel *planned;
    LIST_EACH(known, pairing->plan->kernels)
        if (known->kernel.variant == candidate->variant)
            return 0;
    TRY(plugin_check_not_rejected(candidate->plugin, err));
    TRY(plan_add_case(pairing->plan, candidate, *model, &planned, err));
    planned->named = named;
    planned->replaces = baseline ? baseline->variant : NULL;
    planned->has_own_truth = model != candidate && has_own_truth(planned);
    planned->accepted = changed;
    if (changed) {
        planned->deviation = DEVIATION_OUTPUT;
        return 0;
    }
    /* Where the problem has no reference that can run, the baseline's output is the truth. */
    if (model != candidate)
        *LIST_ADD(planned->references) = *model;
    if (baseline)
        set_baseline(planned, baseline);
    else if (!pairing->request->rule.allow_new)
        string_replace(
            &planned->skip,
            xasprintf("the baseline %s has no such kernel; set \"allow_new\" (--allow-new) to have "
                      "new kernels only checked",
                      pairing->baseline_name));
    return 0;
}

/* A problem's name also selects the variants that ship with kgauge. Those that the baseline lacks are
 * left out of the gate, and not reported as new. */
static bool is_unpaired_builtin(const struct pairing *pairing, const char *name,
                                const struct kernel *kernel)
{
    return !strchr(name, '@') && kernel->plugin->origin <= ORIGIN_LIBRARY &&
           !pairing_find_namesake(pairing, kernel, names_one_kernel(pairing->baseline_name));
}

static int add_candidates(struct pairing *pairing, const char *given, struct error *err)
{
    SCOPED(kernel_list_clear) kernel_list candidates = {0};
    AUTO(free) char *name = spell_out_candidate(pairing->plan->catalog, given);
    TRY(catalog_find(pairing->plan->catalog, name, &candidates, err));
    LIST_EACH(candidate, candidates)
        pairing_prefer_own_plugin(pairing, candidate);
    bool named = names_one_kernel(name);
    LIST_EACH(candidate, candidates) {
        bool covered = name_covers(pairing->baseline_name, candidate->variant->problem) ||
                       pairing_find_former(pairing, candidate);
        if (!covered && *name != '@')
            return error_set(err, ERROR_INVALID, "%s and the baseline %s are of different problems",
                             name, pairing->baseline_name);
        if (named || (covered && plan_wants_device_of(pairing->plan, candidate) &&
                      !is_unpaired_builtin(pairing, name, candidate)))
            TRY(add_candidate(pairing, candidate, named, err));
    }
    coverage_expect(pairing, name, &candidates);
    return 0;
}

/* A proposal is never current, so such a gate would test other code than the token's, and pass. */
static int check_names_version(const struct request *request, const char *name, struct error *err)
{
    if (strchr(name, '@') || !request->token || request->token->scope != SCOPE_PROPOSE)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "%s means an admin's newest upload, and never a proposal; add the version, as "
                     "in %s@PLUGIN_ID",
                     name, name);
}

/* With `cover_all`, the candidates stand for the next baseline. Two files with one plugin's name
 * would otherwise pass, and then could not be promoted. */
static int check_promotable(const kernel_list *candidates, const struct kernel *candidate,
                            struct error *err)
{
    for (const struct kernel *earlier = candidates->items; earlier < candidate; earlier++)
        TRY(plugin_check_names_differ(earlier->plugin, candidate->plugin, err));
    return 0;
}

/* All acceptances are read before any is used, since their list moves as it grows. */
static int survey_candidates(struct pairing *pairing, struct error *err)
{
    const struct catalog *catalog = pairing->plan->catalog;
    SCOPED(kernel_list_clear) kernel_list candidates = {0};
    SCOPED(string_list_clear) string_list ids = {0};
    LIST_EACH(given, pairing->request->candidate) {
        AUTO(free) char *name = spell_out_candidate(catalog, *given);
        TRY(check_names_version(pairing->plan->request, name, err));
        TRY(catalog_find(catalog, name, &candidates, err));
    }
    LIST_EACH(candidate, candidates) {
        const char *id = candidate->plugin->id;
        if (string_list_has(&ids, id))
            continue;
        *LIST_ADD(ids) = xstrdup(id);
        if (pairing->request->cover_all)
            TRY(check_promotable(&candidates, candidate, err));
        TRY(catalog->find_accepted(catalog->context, id, &pairing->plan->accepted, err));
    }
    pairing->blamed = coverage_choose_blamed(pairing, &candidates);
    return 0;
}

/* Refuses a gate of a kernel against itself. A baseline with no version means the newest upload,
 * and after the candidate is uploaded, that is the candidate. */
static int check_two_sides(const struct pairing *pairing, struct error *err)
{
    if (strchr(pairing->baseline_name, '@'))
        return 0;
    LIST_EACH(planned, pairing->plan->kernels)
        if (!planned->baseline.variant ||
            !string_equal(planned->baseline.plugin->id, planned->kernel.plugin->id) ||
            !string_equal(planned->baseline.variant->name, planned->kernel.variant->name))
            return 0;
    return error_set(err, ERROR_INVALID,
                     "baseline: %s is the newest upload, which is the candidate itself; add a "
                     "version, as in %s@main",
                     pairing->baseline_name, pairing->baseline_name);
}

static int add_more_baselines(struct pairing *pairing, struct error *err)
{
    LIST_EACH(given, pairing->request->more_baselines) {
        AUTO(free) char *name = spell_out_baseline(*given);
        if (*name != '@' || *pairing->baseline_name != '@')
            return error_set(
                err, ERROR_INVALID,
                "these and the baseline must each be a whole version, as in @main or @PLUGIN_ID");
        TRY(catalog_find(pairing->plan->catalog, name, &pairing->baselines, err));
    }
    return 0;
}

int plan_gate(struct plan *plan, struct error *err)
{
    SCOPED(pairing_clear) struct pairing pairing = {plan, &plan->request->gate};
    pairing.baseline_name = spell_out_baseline(pairing.request->baseline);
    if (catalog_find(plan->catalog, pairing.baseline_name, &pairing.baselines, err) < 0)
        return error_prefix(err, "baseline");
    if (add_more_baselines(&pairing, err) < 0)
        return error_prefix(err, "more_baselines");
    if (survey_candidates(&pairing, err) < 0)
        return error_prefix(err, "candidate");
    LIST_EACH(name, pairing.request->candidate)
        if (add_candidates(&pairing, *name, err) < 0)
            return error_prefix(err, "candidate");
    if (coverage_add_vanished(&pairing, err) < 0)
        return error_prefix(err, "baseline");
    if (!plan->kernels.count)
        return error_set(
            err, ERROR_INVALID,
            "the gate has no cases: nothing in the candidate can be held against %s%s%s",
            pairing.baseline_name, plan->only ? " on " : "", plan->only ? plan->only->id : "");
    return check_two_sides(&pairing, err);
}
