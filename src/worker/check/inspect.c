#include "worker/check/inspect.h"

#include "worker/check/probe.h"
#include "worker/check/read_outputs.h"

#include <math.h>
#include <stdio.h>

static void print_element(enum dtype type, const void *values, size_t index, char text[32])
{
    AUTO(free)
    char *element =
        values ? dtype_format(type, (const char *)values + index * dtype_size(type)) : NULL;
    snprintf(text, 32, "%s", element ? element : "");
}

static void find(struct finding *finding, enum cause cause, const struct buffer *buffer,
                 struct tally tally, const void *actual, const void *expected)
{
    *finding = (struct finding){cause, buffer, tally.count, (int64_t)tally.first};
    print_element(buffer->spec->type, actual, tally.first, finding->actual);
    print_element(buffer->spec->type, expected, tally.first, finding->expected);
}

static int inspect_guards(const struct buffer *buffer, struct finding *finding, struct error *err)
{
    struct overrun overrun;
    TRY(buffer_check_guards(buffer, &overrun, err));
    if (overrun.count)
        *finding =
            (struct finding){CAUSE_write_out_of_bounds, buffer, overrun.count, overrun.first};
    return 0;
}

static int inspect_input(const struct inspection *inspection, const struct buffer *buffer,
                         struct finding *finding, struct error *err)
{
    struct input *input = workload_input(inspection->workload, inspection->set, buffer->index);
    const void *view;
    bool intact;
    TRY(input_is_intact(input, buffer, &intact, err));
    if (intact)
        return 0;
    TRY(buffer_read(buffer, &view, err));
    find(finding, CAUSE_input_altered, buffer,
         values_differ(buffer->spec->type, view, input->whole.data, buffer->count), view,
         input->whole.data);
    return 0;
}

/* An output, read from the device and assessed. */
struct examined {
    struct output output;
    struct host_array sorted; /* holds its values, if they may come in any order */
    struct assessment assessment;
};

static void examined_clear(struct examined *examined)
{
    host_array_clear(&examined->sorted);
}

static int read_actual(const struct buffer *buffer, struct examined *examined, struct error *err)
{
    if (buffer->spec->order == ORDER_FIXED)
        return buffer_read(buffer, &examined->output.actual, err);
    if (!examined->sorted.data)
        TRY(output_copy(buffer, examined->output.count, &examined->sorted, err));
    examined->output.actual = examined->sorted.data;
    return 0;
}

static struct output output_of(const struct inspection *inspection, const struct buffer *buffer,
                               size_t length)
{
    struct output output = output_new(inspection->workload, inspection->set, inspection->expected,
                                      inspection->tolerance, buffer->index);
    output.count = inspection->expected ? output.count : length;
    return output;
}

/* Lets the device hold every element to its allowance, so that only the blocks which show the trends of the
 * errors are read. This can pass an output, and cannot fail one. */
static int screen(const struct inspection *inspection, const struct buffer *buffer,
                  struct examined *examined, bool *passed, struct error *err)
{
    struct device *device = buffer->device;
    const struct output *output = &examined->output;
    struct screening found;
    *passed = false;
    if (!device_screens(device) || !output->truth || buffer->spec->order != ORDER_FIXED)
        return 0;
    struct screen_rule rule = {buffer->spec->type, output_flat_allowance(output),
                               smallest_normal(buffer->spec->type)};
    TRY(device->ops->screen(device, &buffer->memory, &inspection->expected->values[buffer->index],
                            &rule, &found, err));
    if (found.apart || is_many(output, found.zeros))
        return 0;
    if (found.differs && output->by_default) {
        size_t offsets[TREND_BLOCKS], size = dtype_size(rule.type),
                                      count = trend_block_count(output);
        const void *blocks;
        for (size_t i = 0; i < count; i++)
            offsets[i] = trend_block_start(output, i) * size;
        TRY(device->ops->gather(device, &buffer->memory, offsets, count, BLOCK_ELEMENTS * size,
                                &blocks, err));
        examined->assessment = assess_screened(output, blocks);
    }
    *passed = !examined->assessment.flaw;
    return 0;
}

/* Reads the whole output, whose other fields are set. */
static int examine(const struct inspection *inspection, const struct buffer *buffer,
                   struct examined *examined, struct error *err)
{
    struct workload *workload = inspection->workload;
    struct output *output = &examined->output;
    const struct probes *probes = &workload->probes[inspection->set];
    TRY(read_actual(buffer, examined, err));
    examined->assessment = assess(output);
    if (examined->assessment.flaw != FLAW_UNSETTLED)
        return 0;
    if (!probes->tried) {
        TRY(probe_reference(workload, inspection->set, inspection->program, err));
        TRY(read_actual(buffer, examined, err));
    }
    output_use_probes(output, probes, buffer->index);
    examined->assessment = assess(output);
    return 0;
}

/* The wrong elements that still hold the poison. */
static struct tally count_unwritten(const struct buffer *buffer, const struct examined *examined,
                                    const enum poison *poison)
{
    struct tally wrong = examined->assessment.wrong, unwritten = {0, wrong.first};
    const void *view = examined->output.actual;
    if (!poison || *poison == POISON_ZERO || buffer->spec->role != ROLE_OUT ||
        !buffer_holds_poison(buffer, view, wrong.first, *poison))
        return unwritten;
    for (size_t i = wrong.first; i < examined->output.count; i++)
        unwritten.count += buffer_holds_poison(buffer, view, i, *poison);
    /* A narrow integer can be the poison by chance, but not most of the wrong ones. */
    unwritten.count = 2 * unwritten.count < wrong.count ? 0 : MIN(unwritten.count, wrong.count);
    return unwritten;
}

struct wrong_search {
    const struct examined *examined;
    bool only_nan;
    struct wrong_elements parts[PART_LIMIT];
    double largest_errors[PART_LIMIT];
};

static void search_part(void *context, size_t part, size_t start, size_t end)
{
    struct wrong_search *search = context;
    const struct output *output = &search->examined->output;
    struct wrong_elements wrong = {0};
    double largest_error = 0;
    struct block block;
    for (size_t at = start; at < end; at += BLOCK_ELEMENTS) {
        block_load(output, at, end, &block);
        for (size_t i = 0; i < block.count; i++)
            if (assessment_blames(&search->examined->assessment, output, &block, i) &&
                (!search->only_nan || isnan(block.actual[i]))) {
                wrong_elements_add(&wrong, at + i);
                largest_error = fmax(largest_error, block.error[i]);
            }
    }
    search->parts[part] = wrong;
    search->largest_errors[part] = largest_error;
}

static void list_wrong_elements(const struct examined *examined, struct wrong_elements *wrong,
                                struct finding *finding)
{
    struct wrong_search search = {examined, finding->cause == CAUSE_nan};
    host_parallel(examined->output.count, search_part, &search);
    for (size_t part = 0; part < PART_LIMIT; part++) {
        wrong_elements_append(wrong, &search.parts[part]);
        wrong_elements_clear(&search.parts[part]);
        finding->largest_error = fmax(finding->largest_error, search.largest_errors[part]);
    }
}

static const char *common_pattern(const struct assessment *assessment)
{
    if (assessment->flaw == FLAW_UPDATE)
        return "each is near its true value, but together they did not change as they should have";
    if (assessment->flaw == FLAW_COARSE)
        return "that is what inputs rounded to the precision of f16 or TF32 would give";
    if (assessment->flaw == FLAW_SMALL && !assessment->all_zeros)
        return "they are small values, with errors that rounding does not explain";
    if (!assessment->all_zeros && (assessment->flaw == FLAW_BIAS || fabs(assessment->lean) > 0.9))
        return "the errors lean one way, which suggests a bug more than rounding";
    return NULL;
}

static void explain(const struct inspection *inspection, const struct examined *examined,
                    struct finding *finding)
{
    const struct output *output = &examined->output;
    const struct problem *problem = inspection->workload->problem;
    SCOPED(wrong_elements_clear) struct wrong_elements wrong = {0};
    SCOPED(text_clear) struct text where = {0};
    length_list rows = likely_row_lengths(inspection->program, problem);
    list_wrong_elements(examined, &wrong, finding);
    bool confined =
        output->spec->order == ORDER_FIXED && locate(&wrong, output->count, &rows, &where);
    snprintf(finding->where, sizeof(finding->where), "%s", text_string(&where));
    if (finding->cause == CAUSE_mismatch || finding->cause == CAUSE_zeros) {
        finding->pattern = common_pattern(&examined->assessment);
        need_add(&finding->need, output, &examined->assessment);
    }
    if (finding->cause == CAUSE_mismatch && !dtype_is_float(output->spec->type)) {
        struct error no_room;
        bool ties =
            workload_hold_inputs(inspection->workload, inspection->set, &no_room) == 0 &&
            wrong_only_in_ties(inspection->workload, inspection->set, output, &wrong, &rows);
        finding->need.is_bug |=
            ties || confined || !integers_may_round(inspection->workload, output);
        if (ties)
            finding->pattern =
                "each picks an input value equal to the one that the reference picks, so these are "
                "ties: break them as the reference does, or output the values and make the indices "
                "a scratch buffer";
    }
    free(rows.items);
}

static void classify(const struct inspection *inspection, const struct buffer *buffer,
                     const struct examined *examined, struct finding *finding)
{
    const struct assessment *found = &examined->assessment;
    const void *actual = examined->output.actual, *truth = examined->output.truth;
    struct tally unwritten = count_unwritten(buffer, examined, inspection->poison);
    if (unwritten.count)
        find(finding, CAUSE_unwritten, buffer, unwritten, actual, truth);
    else if (found->nan.count)
        find(finding, CAUSE_nan, buffer, found->nan, actual, truth);
    else
        find(finding, found->all_zeros ? CAUSE_zeros : CAUSE_mismatch, buffer, found->wrong, actual,
             truth);
    if (inspection->explains)
        explain(inspection, examined, finding);
}

static void note_pass(const struct examined *examined, struct pass_grounds *pass)
{
    const struct doubts *doubts = &examined->assessment.doubts;
    const struct output *output = &examined->output;
    pass->needed_probes |= output->by_default && output->rule != RULE_QUICK;
    pass->doubts =
        (struct doubts){doubts->bias ?: pass->doubts.bias,   doubts->rows ?: pass->doubts.rows,
                        doubts->terms ?: pass->doubts.terms, doubts->update ?: pass->doubts.update,
                        doubts->small ?: pass->doubts.small, doubts->steps ?: pass->doubts.steps};
    pass->inexact |=
        output->spec->order == ORDER_ANY && output->truth &&
        values_differ(output->spec->type, output->actual, output->truth, output->count).count;
}

static int inspect_output(const struct inspection *inspection, const struct buffer *buffer,
                          struct finding *finding, struct error *err)
{
    SCOPED(examined_clear) struct examined examined = {0};
    double length;
    TRY(output_length(inspection->program, buffer, &length, err));
    if (length < 0 || length > (double)buffer->count) {
        *finding = (struct finding){CAUSE_bad_length, buffer, 1};
        snprintf(finding->actual, sizeof(finding->actual), "%.0f", length);
        return 0;
    }
    bool passed;
    examined.output = output_of(inspection, buffer, (size_t)length);
    TRY(screen(inspection, buffer, &examined, &passed, err));
    if (!passed)
        TRY(examine(inspection, buffer, &examined, err));
    if (examined.assessment.flaw)
        classify(inspection, buffer, &examined, finding);
    else if (inspection->passes)
        note_pass(&examined, &inspection->passes[buffer->index]);
    return 0;
}

int inspect_outputs(const struct inspection *inspection, struct finding *finding, struct error *err)
{
    *finding = (struct finding){0};
    /* Lengths come before the outputs that they bound. */
    for (int bounded = 0; bounded < 2; bounded++)
        PROGRAM_BUFFERS(buffer, inspection->program)
            if (!finding->cause && role_is_output(buffer->spec->role) &&
                !!buffer->spec->length == bounded)
                TRY(inspect_output(inspection, buffer, finding, err));
    return 0;
}

int inspect(const struct inspection *inspection, struct finding *finding, struct error *err)
{
    *finding = (struct finding){0};
    PROGRAM_BUFFERS(buffer, inspection->program)
        if (!finding->cause)
            TRY(inspect_guards(buffer, finding, err));
    PROGRAM_BUFFERS(buffer, inspection->program)
        if (!finding->cause && buffer->spec->role == ROLE_IN && !inspection->trusts_inputs)
            TRY(inspect_input(inspection, buffer, finding, err));
    return finding->cause ? 0 : inspect_outputs(inspection, finding, err);
}

int inspect_need(const struct inspection *inspection, const struct buffer *failed,
                 struct need *need, struct error *err)
{
    LIST_EACH(buffer, *inspection->program->buffers) {
        SCOPED(examined_clear) struct examined examined = {0};
        if (!role_is_output(buffer->spec->role) ||
            dtype_is_float(buffer->spec->type) != dtype_is_float(failed->spec->type))
            continue;
        examined.output = output_of(inspection, buffer, buffer->count);
        TRY(examine(inspection, buffer, &examined, err));
        need_add(need, &examined.output, &examined.assessment);
        if (dtype_is_float(buffer->spec->type) || !examined.assessment.flaw)
            continue;
        need->is_bug |= !integers_may_round(inspection->workload, &examined.output);
        need->in_other_integers |= buffer != failed;
    }
    return 0;
}
