#include "worker/check/finding.h"

#include <inttypes.h>
#include <math.h>

#define AS_NAME(name) #name,
static const char *const cause_names[] = {CAUSES(AS_NAME)};

static const struct {
    const char *what; /* "3 of 100 elements of y ..." */
    const char *advice;
} wording[] = {
    [CAUSE_mismatch] = {"differ from the reference", NULL},
    [CAUSE_nan] = {"are NaN", "if the inputs are outside the function's domain, narrow their fill"},
    [CAUSE_unwritten] = {"were left unwritten", "if they are padding that need not be written, "
                                                "make the buffer inout with \"fill\": \"zeros\""},
    [CAUSE_zeros] = {"are zero where the true values are not", NULL},
    [CAUSE_input_altered] = {"were altered, although it is an input",
                             "make it inout if that is meant"},
    [CAUSE_read_out_of_bounds] = {"depend on memory read out of bounds, just outside a buffer",
                                  NULL},
    [CAUSE_scratch_dependence] =
        {"depend on what scratch memory held before the launch",
         "clear it with a memset step, or give it a fill, which also keeps what setup writes; in "
         "Python, an array from empty() is scratch too"},
    [CAUSE_output_dependence] = {"depend on what the output held before the launch",
                                 "clear it with a memset step, or make it inout"},
    [CAUSE_shared_dependence] =
        {"depend on what shared memory held before the launch",
         "write each shared element, halos and padding too, before it is read"},
    [CAUSE_replayed] = {"were not computed afresh: an earlier launch's result was replayed", NULL},
};

static bool compares_values(const struct finding *finding)
{
    return finding->cause == CAUSE_mismatch || finding->cause == CAUSE_zeros;
}

static void describe_errors(const struct finding *finding, struct text *text)
{
    bool has_size =
        compares_values(finding) && finding->largest_error > 0 && isfinite(finding->largest_error);
    if (finding->buffer->spec->order == ORDER_ANY)
        text_add(text, ", with both sorted");
    if (*finding->where && finding->count > 1)
        text_printf(text, "; they lie %s", finding->where);
    if (has_size && finding->count > 1)
        text_printf(text, "; the largest error is %.3g", finding->largest_error);
    if (finding->pattern && compares_values(finding))
        text_printf(text, "; %s", finding->pattern);
}

static void describe_advice(const struct finding *finding, const struct tolerance *advice,
                            struct text *text)
{
    const struct buffer_spec *spec = finding->buffer->spec;
    text_printf(text, "; if %s, set \"tolerance\": {",
                dtype_is_float(spec->type) && isnan(advice->relative)
                    ? "such small values may be lost"
                    : "it is only rounding");
    if (!isnan(advice->relative))
        text_printf(text, "\"relative\": %g%s", advice->relative,
                    isnan(advice->absolute) ? "" : ", ");
    if (!isnan(advice->absolute))
        text_printf(text, "\"absolute\": %g", advice->absolute);
    if (dtype_is_float(spec->type))
        text_printf(text, "} on %s",
                    finding->in_gate ? "the baseline's variant, whose tolerance holds in a gate"
                                     : "this variant");
    else
        text_printf(text, "} on the buffer \"%s\"%s%s", spec->name,
                    finding->need.in_other_integers ? " and the other integer outputs that round"
                                                    : "",
                    finding->in_gate ? " in the baseline's problem" : "");
}

static void describe(const struct finding *finding, struct text *text)
{
    const struct buffer *buffer = finding->buffer;
    if (finding->cause == CAUSE_write_out_of_bounds) {
        text_printf(text,
                    "wrote out of bounds, %s of buffer \"%s\": element %" PRId64
                    " of %zu, and %zu in all",
                    finding->first < 0 ? "before the start" : "past the end", buffer->spec->name,
                    finding->first, buffer->count, finding->count);
    } else if (finding->cause == CAUSE_bad_length) {
        text_printf(text, "\"%s\" gives the length of \"%s\" as %s, which has room for %zu",
                    buffer->spec->length, buffer->spec->name, finding->actual, buffer->count);
    } else if (buffer) {
        text_printf(text, "%zu of %zu elements of \"%s\" %s; the first is [%" PRId64 "] = %s",
                    finding->count, buffer->count, buffer->spec->name, wording[finding->cause].what,
                    finding->first, finding->actual);
        if (*finding->expected)
            text_printf(text, ", expected %s", finding->expected);
        describe_errors(finding, text);
    }
    if (finding->note)
        text_printf(text, "%s%s", text->length ? "; " : "", finding->note);
    /* A note on unwritten elements already gives their cause. */
    if (wording[finding->cause].advice && !(finding->cause == CAUSE_unwritten && finding->note))
        text_printf(text, "; %s", wording[finding->cause].advice);
}

void finding_report(const struct finding *finding, struct result *result)
{
    SCOPED(text_clear) struct text text = {0};
    struct verification *verification = &result->verification;
    struct tolerance advice;
    bool advises =
        finding->advises && compares_values(finding) &&
        need_tolerance(&finding->need, !dtype_is_float(finding->buffer->spec->type), &advice);
    describe(finding, &text);
    if (advises)
        describe_advice(finding, &advice, &text);
    result_fail(result, STATUS_WRONG_RESULT, "%s", text_string(&text));
    verification->status = VERIFICATION_FAILED;
    string_replace(&verification->cause, xstrdup(cause_names[finding->cause]));
    if (!finding->buffer)
        return;
    string_replace(&verification->buffer, xstrdup(finding->buffer->spec->name));
    string_replace(&verification->expected, *finding->expected ? xstrdup(finding->expected) : NULL);
    string_replace(&verification->actual, *finding->actual ? xstrdup(finding->actual) : NULL);
    verification->mismatches = (int64_t)finding->count;
    verification->first_index = MAX(finding->first, -1);
    string_replace(&verification->where, *finding->where ? xstrdup(finding->where) : NULL);
    if (compares_values(finding) && finding->largest_error > 0 && isfinite(finding->largest_error))
        verification->largest_error = finding->largest_error;
    if (advises)
        verification->advice = memcpy(NEW(struct tolerance), &advice, sizeof(advice));
}

char *finding_message(const struct finding *finding)
{
    SCOPED(result_clear) struct result wrong;
    result_init(&wrong);
    finding_report(finding, &wrong);
    return STEAL(wrong.message);
}
