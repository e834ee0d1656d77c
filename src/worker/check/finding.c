/* Puts a finding into words. */
#include "worker/check/inspect.h"

#include <inttypes.h>

#define AS_NAME(name) #name,
static const char *const cause_names[] = {CAUSES(AS_NAME)};

static const struct {
    const char *what; /* "3 of 100 elements of y ..." */
    const char *advice;
} wording[] = {
    [CAUSE_mismatch] = {"differ from the reference", NULL},
    [CAUSE_nan] = {"are NaN", "if the inputs are outside the function's domain, narrow their fill"},
    [CAUSE_unwritten] = {"were left unwritten", NULL},
    [CAUSE_zeros] = {"are zero where the true values are not",
                     "if such small values may be lost, set tolerance.absolute above them"},
    [CAUSE_input_altered] = {"were altered, although it is an input",
                             "make it inout if that is meant"},
    [CAUSE_read_out_of_bounds] = {"depend on memory read out of bounds, just outside a buffer",
                                  NULL},
    [CAUSE_scratch_dependence] = {"depend on what scratch memory held before the launch",
                                  "clear it with a memset step, or give it a fill"},
    [CAUSE_output_dependence] = {"depend on what the output held before the launch",
                                 "clear it with a memset step, or make it inout"},
    [CAUSE_replayed] = {"were not computed afresh: an earlier launch's result was replayed", NULL},
};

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
    }
    if (finding->cause == CAUSE_mismatch && finding->near_miss > 0)
        text_printf(text,
                    "; that is %.2g times the tolerance, so if it is only rounding, set "
                    "tolerance.relative above %.2g",
                    finding->near_miss, finding->near_miss * finding->relative);
    if (finding->note)
        text_printf(text, "%s%s", text->length ? "; " : "", finding->note);
    if (wording[finding->cause].advice)
        text_printf(text, "; %s", wording[finding->cause].advice);
}

void finding_report(const struct finding *finding, struct result *result)
{
    SCOPED(text_clear) struct text text = {0};
    struct verification *verification = &result->verification;
    describe(finding, &text);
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
}
