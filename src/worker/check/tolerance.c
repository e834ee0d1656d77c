#include "worker/check/tolerance.h"

#include "model/expr.h"

#include <float.h>
#include <math.h>

/* Of each truth, the elements by which the check's strength is judged. */
enum { JUDGED_LIMIT = 1 << 16 };

/* A few roundings of the type itself; or, if it is more, some 25 standard deviations of the error
 * in adding `terms` values one by one, which is the worst order. Narrow types sum in f32. */
static double default_tolerance(enum dtype type, double terms)
{
    double rounding = type == DTYPE_f64   ? 1e-12
                      : type == DTYPE_f32 ? 1e-5
                      : type == DTYPE_f16 ? 2e-3
                                          : 1.6e-2;
    return fmax(rounding, 4 * (type == DTYPE_f64 ? DBL_EPSILON : FLT_EPSILON) * sqrt(terms));
}

/* How many values go into each element of an output, judging by the problem's sizes. */
static double terms_per_element(const struct workload *workload, size_t index)
{
    int64_t flops = 0;
    struct error ignored;
    if (workload->problem->flops &&
        expr_evaluate(workload->problem->flops, &workload->names, &flops, &ignored) < 0)
        flops = 0;
    double terms = (double)flops / 2;
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        if (role_is_input(workload->problem->buffers.items[i].role))
            terms = fmax(terms, (double)workload->counts[i]);
    return terms / (double)MAX(workload->counts[index], 1);
}

/* The size that a sum of `terms` elements of the largest float input has. */
static double input_scale(const struct workload *workload, double terms)
{
    double scale = 0;
    for (size_t i = 0; i < workload->problem->buffers.count; i++) {
        const struct buffer_spec *spec = &workload->problem->buffers.items[i];
        if (role_is_input(spec->role) && dtype_is_float(spec->type))
            scale = fmax(scale, values_rms(spec->type, workload_input(workload, INPUTS_FIRST, i),
                                           MIN(workload->counts[i], JUDGED_LIMIT)));
    }
    return scale * sqrt(fmax(terms, 1));
}

/* An element that cancels to near zero carries the rounding of its neighbours' size. But where a
 * few outputs dwarf the rest, as a mask's do, that is no excuse: only the inputs' size is. */
static double output_scale(const struct outputs *outputs, size_t index, double of_inputs)
{
    return fmin(outputs->rms[index], fmax(outputs->low_scale[index], of_inputs));
}

static void apply_setting(const struct tolerance *setting, struct allowance *allowance)
{
    if (!setting)
        return;
    allowance->relative = isnan(setting->relative) ? allowance->relative : setting->relative;
    allowance->absolute = isnan(setting->absolute) ? allowance->absolute : setting->absolute;
    allowance->allow_nan |= setting->allow_nan;
}

struct allowance allowance_for(const struct workload *workload, const struct outputs *expected,
                               size_t index)
{
    const struct buffer_spec *spec = &workload->problem->buffers.items[index];
    if (!dtype_is_float(spec->type))
        return (struct allowance){0};
    double terms = terms_per_element(workload, index), of_inputs = input_scale(workload, terms);
    struct allowance allowance = {default_tolerance(spec->type, terms)};
    apply_setting(workload->problem->tolerance, &allowance);
    apply_setting(spec->tolerance, &allowance);
    /* Both truths count, since a lone sum may come out near zero by chance. */
    allowance.scale = expected ? output_scale(expected, index, of_inputs) : 0;
    for (size_t set = 0; set < INPUT_SETS && workload->has_truth; set++)
        allowance.scale =
            fmax(allowance.scale, output_scale(&workload->truth[set], index, of_inputs));
    return allowance;
}

/* Whether one set's truth would mostly pass for the other's, where the two differ. */
static bool tolerance_hides_inputs(const struct workload *workload, size_t index)
{
    const struct outputs *first = &workload->truth[INPUTS_FIRST],
                         *fresh = &workload->truth[INPUTS_FRESH];
    enum dtype type = workload->problem->buffers.items[index].type;
    size_t count = MIN(MIN(first->valid[index], fresh->valid[index]), JUDGED_LIMIT);
    if (!count || !dtype_is_float(type))
        return false;
    const void *a = first->values[index].data, *b = fresh->values[index].data;
    struct allowance allowance = allowance_for(workload, NULL, index), exact = {.allow_nan = true};
    return 2 * values_compare(type, a, b, count, &allowance).wrong.count <
           values_compare(type, a, b, count, &exact).wrong.count;
}

void warn_of_weak_check(const struct workload *workload, struct result *result)
{
    bool has_inputs = false, differs = false;
    for (size_t i = 0; i < workload->problem->buffers.count; i++) {
        const struct buffer_spec *spec = &workload->problem->buffers.items[i];
        has_inputs |= role_is_input(spec->role) && workload->counts[i];
        if (!role_is_output(spec->role))
            continue;
        differs |= !output_repeats(workload->truth, i);
        if (tolerance_hides_inputs(workload, i))
            result_warn(result, "weak_check",
                        "set a tighter `tolerance`: 0 suits a min, a max, or a sum of a fill that "
                        "has a `step`",
                        "the true \"%s\" for other inputs is within the tolerance too, so a kernel "
                        "that skips some of its input could pass",
                        spec->name);
    }
    if (has_inputs && !workload_has_fresh_inputs(workload))
        result_warn(result, "fixed_inputs", "run it once with a random fill as well",
                    "no input is random, so a result computed once and replayed would pass");
    else if (has_inputs && !differs)
        result_warn(result, "weak_check", "choose a fill or a size for which the answer varies",
                    "the true output is the same for two sets of inputs, so a kernel that skips "
                    "some of its input could pass");
}
