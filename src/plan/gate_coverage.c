/* What a gate's candidates lack of its baseline: kernels that have vanished, and plugins that are left out. */
#include "plan/pairing.h"

/* The plugin that has a later version of this one's kernels, or NULL. `partners` has each candidate's. */
static const struct plugin *find_successor(const kernel_list *candidates,
                                           const kernel_list *partners, const struct plugin *plugin)
{
    for (size_t i = 0; i < candidates->count; i++)
        if (partners->items[i].plugin == plugin ||
            string_equal(candidates->items[i].plugin->manifest->name, plugin->manifest->name))
            return candidates->items[i].plugin;
    return NULL;
}

void coverage_expect(struct pairing *pairing, const char *name, const kernel_list *candidates)
{
    SCOPED(kernel_list_clear) kernel_list partners = {0};
    const struct kernel *last = &candidates->items[candidates->count - 1];
    if (names_one_kernel(name) || names_one_kernel(pairing->baseline_name))
        return;
    LIST_EACH(candidate, *candidates)
        *LIST_ADD(partners) =
            *(pairing_find_partner(pairing, candidate, false) ?: &(struct kernel){0});
    LIST_EACH(baseline, pairing->baselines) {
        if (!name_covers(name, baseline->variant->problem) ||
            !plan_wants_device_of(pairing->plan, baseline))
            continue;
        bool baseline_is_one_plugin = !baseline->pinned && strchr(pairing->baseline_name, '@');
        const struct plugin *candidate = find_successor(candidates, &partners, baseline->plugin);
        if (!candidate && last->pinned)
            candidate = pairing->blamed;
        if (!candidate && (baseline_is_one_plugin || !strchr(name, '@')))
            candidate = last->plugin;
        if (candidate)
            *LIST_ADD(pairing->expected) = (struct expected_kernel){*baseline, candidate};
    }
}

enum novelty { SAME_VERSION, NEW_VERSION, NEW_PLUGIN };

static enum novelty novelty_of(const struct pairing *pairing, const struct plugin *plugin)
{
    LIST_EACH(baseline, pairing->baselines)
        if (string_equal(baseline->plugin->manifest->name, plugin->manifest->name))
            return string_equal(baseline->plugin->id, plugin->id) ? SAME_VERSION : NEW_VERSION;
    return NEW_PLUGIN;
}

const struct plugin *coverage_choose_blamed(const struct pairing *pairing,
                                            const kernel_list *candidates)
{
    for (int novelty = NEW_PLUGIN; novelty >= SAME_VERSION; novelty--)
        LIST_EACH(candidate, *candidates)
            if ((int)novelty_of(pairing, candidate->plugin) == novelty)
                return candidate->plugin;
    return NULL;
}

static bool has_case_of(const struct plan *plan, const struct kernel *baseline)
{
    LIST_EACH(known, plan->kernels)
        if (known->replaces == baseline->variant || known->kernel.variant == baseline->variant)
            return true;
    return false;
}

static int add_if_vanished(struct plan *plan, const struct expected_kernel *expected,
                           struct error *err)
{
    const struct kernel *baseline = &expected->baseline;
    struct planned_kernel *planned;
    if (has_case_of(plan, baseline))
        return 0;
    TRY(plan_add_case(plan, baseline, *baseline, &planned, err));
    string_replace(&planned->skip,
                   xstrdup("the baseline has this kernel, and the candidate does not"));
    planned->deviation = DEVIATION_REMOVED;
    planned->removed_by = expected->candidate->id;
    planned->accepted = plan_kernel_acceptance(plan, DEVIATION_REMOVED, baseline->variant,
                                               expected->candidate, baseline);
    return 0;
}

/* Those of kgauge's own plugins are not the team's to cover. Nor is a KernelBench problem's model, which is
 * never a candidate. */
static bool needs_cover(const struct plan *plan, const struct kernel *baseline)
{
    const struct manifest *manifest = baseline->plugin->manifest;
    bool is_model = manifest->problems.count == 1 && manifest->problems.items->kernelbench &&
                    manifest->variants.count == 1;
    return baseline->plugin->origin > ORIGIN_LIBRARY && !is_model &&
           plan_wants_device_of(plan, baseline);
}

static void list_uncovered(const struct pairing *pairing, string_list *uncovered)
{
    SCOPED(string_list_clear) string_list covered = {0};
    LIST_EACH(baseline, pairing->baselines)
        if (has_case_of(pairing->plan, baseline))
            string_list_add_once(&covered, baseline->plugin->manifest->name);
    LIST_EACH(baseline, pairing->baselines)
        if (needs_cover(pairing->plan, baseline) &&
            !string_list_has(&covered, baseline->plugin->manifest->name))
            string_list_add_once(uncovered, baseline->plugin->manifest->name);
}

int coverage_add_vanished(struct pairing *pairing, struct error *err)
{
    struct plan *plan = pairing->plan;
    LIST_EACH(expected, pairing->expected)
        TRY(add_if_vanished(plan, expected, err));
    LIST_EACH(baseline, pairing->baselines)
        if (pairing->request->all_recordings && recorded_problem(baseline))
            TRY(add_if_vanished(plan, &(struct expected_kernel){*baseline, pairing->blamed}, err));
    list_uncovered(pairing, &plan->uncovered);
    LIST_EACH(baseline, pairing->baselines)
        if (pairing->request->cover_all && needs_cover(plan, baseline) &&
            string_list_has(&plan->uncovered, baseline->plugin->manifest->name))
            TRY(add_if_vanished(plan, &(struct expected_kernel){*baseline, pairing->blamed}, err));
    return 0;
}
