/* Finding a candidate's partner in the baseline, and making a case of the two. */
#include "plan/pairing.h"

bool name_covers(const char *name, const char *problem)
{
    size_t length = strcspn(name, "/@");
    return length == 0 || (length == strlen(problem) && strncmp(name, problem, length) == 0);
}

static bool same_problem(const struct kernel *a, const struct kernel *b)
{
    return string_equal(a->variant->problem, b->variant->problem);
}

void pairing_prefer_own_plugin(struct pairing *pairing, const struct kernel *candidate)
{
    LIST_EACH(baseline, pairing->baselines) {
        if (!baseline->pinned || !same_problem(baseline, candidate) ||
            !string_equal(baseline->variant->name, candidate->variant->name))
            continue;
        for (size_t i = 0; i < baseline->pinned->pinned_count; i++) {
            const struct plugin *plugin = baseline->pinned->plugins.items[i];
            const struct variant *own = manifest_variant(
                plugin->manifest, candidate->variant->problem, candidate->variant->name);
            if (own && string_equal(plugin->manifest->name, candidate->plugin->manifest->name)) {
                baseline->plugin = plugin;
                baseline->variant = own;
            }
        }
    }
}

const struct kernel *pairing_find_namesake(const struct pairing *pairing,
                                           const struct kernel *candidate, bool any_variant)
{
    LIST_EACH(baseline, pairing->baselines)
        if (same_problem(baseline, candidate) &&
            (any_variant || string_equal(baseline->variant->name, candidate->variant->name)))
            return baseline;
    return NULL;
}

const struct kernel *pairing_find_former(const struct pairing *pairing,
                                         const struct kernel *candidate)
{
    AUTO(free) char *was = manifest_former_name(candidate->plugin->manifest, candidate->variant);
    char *variant = was ? strchr(was, '/') : NULL;
    if (!variant)
        return NULL;
    *variant++ = '\0';
    LIST_EACH(baseline, pairing->baselines)
        if (string_equal(baseline->variant->problem, was) &&
            string_equal(baseline->variant->name, variant))
            return baseline;
    return NULL;
}

const struct kernel *pairing_find_partner(const struct pairing *pairing,
                                          const struct kernel *candidate, bool any_variant)
{
    return pairing_find_namesake(pairing, candidate, any_variant)
               ?: pairing_find_former(pairing, candidate);
}

int plan_add_case(struct plan *plan, const struct kernel *kernel, struct kernel model,
                  struct planned_kernel **added, struct error *err)
{
    struct planned_kernel *planned = *added = LIST_ADD(plan->kernels);
    if (catalog_bind(plan->catalog, &model, err) < 0 ||
        catalog_references(plan->catalog, &model, &planned->references, err) < 0)
        return error_prefix(err, "%s/%s", model.variant->problem, model.variant->name);
    planned->kernel =
        (struct kernel){kernel->plugin, kernel->variant, model.definer, model.problem};
    plan_place_kernel(plan, planned);
    if (variant_check(kernel->variant, model.problem, err) < 0) {
        string_replace(&planned->skip, xasprintf("it does not fit the baseline's definition of the "
                                                 "problem: %s",
                                                 err->message));
        planned->deviation = DEVIATION_OUTPUT;
    }
    return 0;
}

const struct problem *recorded_problem(const struct kernel *kernel)
{
    const struct problem *problem =
        manifest_problem(kernel->plugin->manifest, kernel->variant->problem);
    return problem && problem->recorded ? problem : NULL;
}

const struct acceptance *plan_kernel_acceptance(const struct plan *plan, enum deviation deviation,
                                                const struct variant *variant,
                                                const struct plugin *candidate,
                                                const struct kernel *baseline)
{
    AUTO(free) char *kernel = variant_full_name(variant);
    AUTO(free) char *baseline_kernel = baseline ? variant_full_name(baseline->variant) : NULL;
    return plan_acceptance(plan,
                           &(struct accepted_case){deviation, kernel, (char *)candidate->id,
                                                   baseline ? (char *)baseline->plugin->id : NULL,
                                                   .baseline_kernel = baseline_kernel});
}
