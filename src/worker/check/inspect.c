#include "worker/check/inspect.h"

#include "worker/check/tolerance.h"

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
    static const enum dtype bits[] = {
        [1] = DTYPE_u8, [2] = DTYPE_u16, [4] = DTYPE_u32, [8] = DTYPE_u64};
    const void *view, *given = workload_input(inspection->workload, inspection->set, buffer->index);
    TRY(buffer_read(buffer, &view, err));
    struct tally altered = values_compare(bits[dtype_size(buffer->spec->type)], view, given,
                                          buffer->count, &(struct allowance){0})
                               .wrong;
    if (altered.count)
        find(finding, CAUSE_input_altered, buffer, altered, view, given);
    return 0;
}

int output_length(const struct program *program, const struct buffer *buffer, double *length,
                  struct error *err)
{
    const struct buffer *holder =
        buffer->spec->length ? program_find_buffer(program, buffer->spec->length) : NULL;
    const void *view;
    *length = (double)buffer->count;
    if (!holder)
        return 0;
    if (holder->count == 0)
        return error_set(err, ERROR_INVALID,
                         "buffer \"%s\" holds a length, so its count must be at least 1",
                         holder->spec->name);
    TRY(buffer_read(holder, &view, err));
    dtype_load(holder->spec->type, view, length, 1);
    return 0;
}

static struct tally count_unwritten(const struct buffer *buffer, const void *view,
                                    struct tally wrong, size_t length, enum poison poison)
{
    struct tally unwritten = {0, wrong.first};
    if (buffer->spec->role != ROLE_OUT || !buffer_holds_poison(buffer, view, wrong.first, poison))
        return unwritten;
    for (size_t i = wrong.first; i < length; i++)
        unwritten.count += buffer_holds_poison(buffer, view, i, poison);
    /* A narrow integer can be the poison by chance, but not most of the wrong ones. */
    unwritten.count = 2 * unwritten.count < wrong.count ? 0 : MIN(unwritten.count, wrong.count);
    return unwritten;
}

/* A miss within a hundred times the tolerance may be only rounding, which the user must judge. */
static void note_near_miss(const struct allowance *allowance, const void *view,
                           const void *expected, struct finding *finding)
{
    enum dtype type = finding->buffer->spec->type;
    size_t offset = (size_t)finding->first * dtype_size(type);
    double actual, truth;
    dtype_load(type, (const char *)view + offset, &actual, 1);
    dtype_load(type, (const char *)expected + offset, &truth, 1);
    double ratio = fabs(actual - truth) / allowed_difference(allowance, type, truth);
    finding->near_miss = ratio < 100 ? ratio : 0;
    finding->relative = allowance->relative;
}

static void classify(const struct inspection *inspection, const struct buffer *buffer,
                     const void *view, size_t length, struct finding *finding)
{
    const void *expected =
        inspection->expected ? inspection->expected->values[buffer->index].data : NULL;
    struct allowance allowance =
        allowance_for(inspection->workload, inspection->expected, buffer->index);
    struct differences found =
        values_compare(buffer->spec->type, view, expected, length, &allowance);
    struct tally unwritten = {0};
    if (found.wrong.count && inspection->poison && *inspection->poison != POISON_ZERO)
        unwritten = count_unwritten(buffer, view, found.wrong, length, *inspection->poison);
    /* Cancellation gives a true zero now and then. Many mean that small values were dropped. */
    bool many_zeros = found.zeros.count >= MAX(length / 100, 8);
    if (unwritten.count)
        find(finding, CAUSE_unwritten, buffer, unwritten, view, expected);
    else if (found.nan.count)
        find(finding, CAUSE_nan, buffer, found.nan, view, expected);
    else if (found.zeros.count >= found.wrong.count && (found.wrong.count || many_zeros))
        find(finding, CAUSE_zeros, buffer, found.zeros, view, expected);
    else if (found.wrong.count)
        find(finding, CAUSE_mismatch, buffer, found.wrong, view, expected);
    if (finding->cause == CAUSE_mismatch && expected && dtype_is_float(buffer->spec->type))
        note_near_miss(&allowance, view, expected, finding);
}

static int inspect_output(const struct inspection *inspection, const struct buffer *buffer,
                          struct finding *finding, struct error *err)
{
    double length;
    const void *view;
    TRY(output_length(inspection->program, buffer, &length, err));
    if (length < 0 || length > (double)buffer->count) {
        *finding = (struct finding){CAUSE_bad_length, buffer, 1};
        snprintf(finding->actual, sizeof(finding->actual), "%.0f", length);
        return 0;
    }
    if (inspection->expected)
        length = (double)inspection->expected->valid[buffer->index];
    TRY(buffer_read(buffer, &view, err));
    classify(inspection, buffer, view, (size_t)length, finding);
    return 0;
}

int inspect(const struct inspection *inspection, struct finding *finding, struct error *err)
{
    *finding = (struct finding){0};
    PROGRAM_BUFFERS(buffer, inspection->program)
        if (!finding->cause)
            TRY(inspect_guards(buffer, finding, err));
    PROGRAM_BUFFERS(buffer, inspection->program)
        if (!finding->cause && buffer->spec->role == ROLE_IN)
            TRY(inspect_input(inspection, buffer, finding, err));
    /* Lengths come before the outputs that they bound. */
    for (int bounded = 0; bounded < 2; bounded++)
        PROGRAM_BUFFERS(buffer, inspection->program)
            if (!finding->cause && role_is_output(buffer->spec->role) &&
                !!buffer->spec->length == bounded)
                TRY(inspect_output(inspection, buffer, finding, err));
    return 0;
}

int outputs_capture(const struct program *program, struct outputs *outputs, struct error *err)
{
    outputs_clear(outputs);
    LIST_EACH(buffer, *program->buffers) {
        struct host_array *values = &outputs->values[buffer->index];
        enum dtype type = buffer->spec->type;
        const void *view;
        double length;
        if (!role_is_output(buffer->spec->role))
            continue;
        TRY(output_length(program, buffer, &length, err));
        size_t valid = outputs->valid[buffer->index] = (size_t)length;
        TRY(host_array_make(values, valid * dtype_size(type), err));
        TRY(buffer_read(buffer, &view, err));
        host_copy(values->data, view, values->size);
        host_array_seal(values);
        if (!dtype_is_float(type))
            continue;
        outputs->rms[buffer->index] = values_rms(type, values->data, valid);
        outputs->low_scale[buffer->index] = values_low_scale(type, values->data, valid);
    }
    return 0;
}
