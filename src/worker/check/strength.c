#include "worker/check/strength.h"

#include <math.h>

/* A wrong answer is tried on this many elements first, which is nearly always enough to fail it. */
enum { FIRST_TRY = 1 << 12, LEAST_VARIED = 8 };

static const char tighten[] = "set a tighter `tolerance`, or choose a fill or a size for which the "
                              "answer varies more; 0 suits a min, a max, or a sum of a fill that "
                              "has a `step`";

/* An output under the allowance that the variant needed. One that passed the quick rule is known to
 * be closer than the default demands, so a wrong answer must come as close to count. */
static struct output as_it_passed(const struct workload *workload, enum input_set set,
                                  const struct tolerance *tolerance,
                                  const struct pass_grounds *pass, size_t index)
{
    struct output output = output_new(workload, set, &workload->truth[set], tolerance, index);
    if (output.by_default && pass->needed_probes) {
        output_use_probes(&output, &workload->probes[set], index);
    } else if (output.by_default) {
        output.rule = RULE_FLAT;
        output.flat.relative = least_relative(output.spec->type);
        output.scale = 0;
    }
    return output;
}

static bool has_wrong_element(struct output output, const void *answer, size_t count)
{
    output.actual = answer;
    output.count = count;
    return assess(&output).flaw == FLAW_ELEMENTS;
}

static bool would_pass(struct output output, const void *answer, size_t count)
{
    if (has_wrong_element(output, answer, MIN(count, FIRST_TRY)))
        return false;
    output.actual = answer;
    output.count = count;
    return !assess(&output).flaw;
}

static bool constant_would_pass(const struct output *output, const void *element)
{
    size_t size = dtype_size(output->spec->type);
    for (size_t count = MIN(output->count, FIRST_TRY);; count = output->count) {
        SCOPED(host_array_clear) struct host_array answer = {0};
        struct error no_room;
        if (host_array_make(&answer, count * size, &no_room) < 0)
            return false;
        for (size_t i = 0; element && i < count; i++)
            memcpy((char *)answer.data + i * size, element, size);
        if (count == output->count)
            return would_pass(*output, answer.data, count);
        if (has_wrong_element(*output, answer.data, count))
            return false;
    }
}

/* The sampled element that lies nearest the middle of their range. */
static const void *middle_element(const struct output *output)
{
    enum dtype type = output->spec->type;
    struct value_range range = values_sample_range(type, output->truth, output->count);
    double middle = range.low / 2 + range.high / 2, least_distance = INFINITY;
    size_t sampled = MIN(output->count, SAMPLE_SIZE), nearest = 0;
    for (size_t i = 0; i < sampled; i++) {
        size_t at = sample_index(i, output->count);
        double distance = fabs(value_at(type, output->truth, at) - middle);
        nearest = distance < least_distance ? at : nearest;
        least_distance = fmin(distance, least_distance);
    }
    return (const char *)output->truth + nearest * dtype_size(type);
}

/* For a copy, the input is the right answer. */
static bool input_would_pass(const struct workload *workload, enum input_set set,
                             const struct output *output, size_t index)
{
    const struct buffer_spec *spec = &workload->problem->buffers.items[index];
    struct input *input = workload_input(workload, set, index);
    struct error no_room;
    if (!role_is_input(spec->role) || spec->type != output->spec->type ||
        workload->counts[index] != output->count ||
        has_wrong_element(*output, input_head(input), MIN(output->count, FIRST_TRY)) ||
        input_hold(input, &no_room) < 0)
        return false;
    return would_pass(*output, input->whole.data, output->count) &&
           (spec == output->spec ||
            values_differ(spec->type, input->whole.data, output->truth, output->count).count);
}

static const void *shifted_truth(const struct output *output)
{
    return (const char *)output->truth + dtype_size(output->spec->type);
}

enum plain_answer { ZEROS, UNCHANGED, COPIED, CONSTANT, SHIFTED, PLAIN_ANSWERS };
static const char *const plain_answers[] = {"writes only zeros to", "does nothing to",
                                            "copies an input to", "writes one constant to",
                                            "is off by one element in"};

static bool plain_answer_passes(const struct workload *workload, enum input_set set,
                                const struct output *output, size_t index, enum plain_answer answer)
{
    bool passes = false, varied = output->count >= LEAST_VARIED;
    switch (answer) {
    case ZEROS:
        return constant_would_pass(output, NULL);
    case UNCHANGED:
        return input_would_pass(workload, set, output, index);
    case COPIED:
        for (size_t i = 0; i < workload->problem->buffers.count; i++)
            passes |= i != index && input_would_pass(workload, set, output, i);
        return passes;
    case CONSTANT:
        return varied && constant_would_pass(output, middle_element(output));
    default:
        return varied && output->spec->order == ORDER_FIXED &&
               would_pass(*output, shifted_truth(output), output->count - 1);
    }
}

/* Of the elements for which an answer differs from the truth, whether most are within their own
 * allowance all the same. */
static bool mostly_passes(struct output output, const void *answer)
{
    size_t blocks = howmany(output.count, BLOCK_ELEMENTS), taken = MIN(blocks, 32);
    size_t differing = 0, passing = 0;
    struct block block;
    output.actual = answer;
    for (size_t n = 0; n < taken; n++) {
        block_load(&output, n * blocks / taken * BLOCK_ELEMENTS, output.count, &block);
        for (size_t i = 0; i < block.count; i++) {
            differing += block.error[i] > 0;
            passing += block.error[i] > 0 && block.error[i] <= block.own[i];
        }
    }
    return 2 * passing > differing;
}

static bool shift_would_pass(struct output output)
{
    return output.count-- >= LEAST_VARIED && mostly_passes(output, shifted_truth(&output));
}

/* Whether most elements do not change at all, and the rest by a step or two in the last digit. */
static bool update_is_faint(struct output output)
{
    output.rule = RULE_FLAT;
    output.flat = (struct tolerance){4 * rounding_unit(output.spec->type), 0};
    output.scale = 0;
    return output.before && mostly_passes(output, output.before) &&
           2 * values_differ(output.spec->type, output.before, output.truth, output.count).count <
               output.count;
}

static void try_wrong_answers(const struct workload *workload,
                              const struct output outputs[INPUT_SETS], size_t index,
                              struct result *result)
{
    const struct output *first = &outputs[INPUTS_FIRST], *fresh = &outputs[INPUTS_FRESH];
    const char *name = first->spec->name;
    for (enum plain_answer answer = 0; answer < PLAIN_ANSWERS; answer++)
        if (plain_answer_passes(workload, INPUTS_FIRST, first, index, answer) &&
            plain_answer_passes(workload, INPUTS_FRESH, fresh, index, answer)) {
            result_warn(result, "weak_check", tighten, "a kernel that %s \"%s\" would pass too",
                        plain_answers[answer], name);
            return;
        }
    if (first->other && mostly_passes(*first, first->other))
        result_warn(result, "weak_check", tighten,
                    "the true \"%s\" for other inputs is mostly within the tolerance too, so a "
                    "kernel that skips some of its input could pass",
                    name);
    if (update_is_faint(*first))
        result_warn(result, "weak_check",
                    "check it once with a larger step, such as a higher learning rate",
                    "the true change to \"%s\" is mostly lost to rounding, so a kernel that gets "
                    "part of it wrong could pass",
                    name);
}

/* Rounding can lean one way by chance for one set of inputs; a bug does so for both. */
static void warn_of_doubts(const char *name, const struct doubts *first, const struct doubts *fresh,
                           struct result *result)
{
    static const char look[] = "compare the kernel's formula with the reference's; if they agree, "
                               "write the `tolerance` that you accept";
    if (first->bias * fresh->bias > 0)
        result_warn(
            result, "weak_check", look,
            "the errors in \"%s\" are within the tolerance, but nearly all lean one way, by "
            "%.2g of the values; a wrong constant or a missing term would look the same",
            name, fabs(first->bias));
    else if (first->rows || fresh->rows)
        result_warn(
            result, "weak_check", look,
            "the errors in \"%s\" are within the tolerance, but long stretches each lean one way, "
            "by %.2g of the values; a wrong sum or norm of each row would look the same",
            name, fmax(first->rows, fresh->rows));
    if (first->update * fresh->update > 0)
        result_warn(result, "weak_check", look,
                    "\"%s\" is within the tolerance, but changed by %.0f%% %s than it should have",
                    name, 100 * fabs(first->update), first->update > 0 ? "more" : "less");
    if (first->terms || fresh->terms)
        result_warn(result, "weak_check",
                    "check it once at a smaller size, or with a fill that has a `step` and a "
                    "`tolerance` of 0",
                    "the errors in \"%s\" could be the rounding of a long sum, but are as large as "
                    "%.2g of its terms, so a kernel that drops terms or precision could pass",
                    name, fmax(first->terms, fresh->terms));
    if (first->steps && fresh->steps)
        result_warn(result, "weak_check", look,
                    "\"%s\" is off by up to %.2g, which the roundings of many small steps would "
                    "explain, and those of one update would not",
                    name, fmax(first->steps, fresh->steps));
    if (first->small && fresh->small)
        result_warn(result, "weak_check", look,
                    "small values of \"%s\" are off by up to %.2g, which only the size of the "
                    "others excuses",
                    name, fmax(first->small, fresh->small));
}

void warn_of_weak_check(const struct workload *workload, const struct tolerance *tolerance,
                        const struct pass_grounds passes[INPUT_SETS][BUFFER_LIMIT],
                        struct result *result)
{
    bool has_inputs = false, has_outputs = false, differs = false;
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        has_inputs |=
            role_is_input(workload->problem->buffers.items[i].role) && workload->counts[i];
    for (size_t i = 0; i < workload->problem->buffers.count; i++) {
        struct output outputs[INPUT_SETS];
        if (!role_is_output(workload->problem->buffers.items[i].role))
            continue;
        for (enum input_set set = 0; set < INPUT_SETS; set++)
            outputs[set] = as_it_passed(workload, set, tolerance, &passes[set][i], i);
        differs |= !output_repeats(workload->truth, i);
        has_outputs = true;
        /* Without inputs, one constant may well be the whole task. */
        if (has_inputs && outputs[INPUTS_FIRST].count && outputs[INPUTS_FRESH].count)
            try_wrong_answers(workload, outputs, i, result);
        if (passes[INPUTS_FIRST][i].inexact && shift_would_pass(outputs[INPUTS_FIRST]))
            result_warn(result, "weak_check", "check it once at a smaller size",
                        "the sorted values of \"%s\" lie within the tolerance of their neighbours, "
                        "so a kernel that loses one and repeats another could pass",
                        outputs->spec->name);
        warn_of_doubts(outputs->spec->name, &passes[INPUTS_FIRST][i].doubts,
                       &passes[INPUTS_FRESH][i].doubts, result);
    }
    if (!has_outputs)
        result_warn(result, "weak_check",
                    "give the problem an output, or record a launch that writes one",
                    "there is no output to compare, so any kernel would pass");
    if (workload->problem->recorded) /* the result says so, and that it has one set of inputs */
        return;
    if (has_inputs && !workload_has_fresh_inputs(workload))
        result_warn(result, "fixed_inputs", "run it once with a random fill as well",
                    "no input is random, so a result computed once and replayed would pass");
    else if (has_inputs && !differs)
        result_warn(result, "weak_check", "choose a fill or a size for which the answer varies",
                    "the true output is the same for two sets of inputs, so a kernel that skips "
                    "some of its input could pass");
}
