/* The first thing found wrong with a launch, and how a result tells of it. */
#pragma once

#include "worker/check/advice.h"

/* The values of `verification.cause`. */
#define CAUSES(X)          \
    X(none)                \
    X(mismatch)            \
    X(nan)                 \
    X(unwritten)           \
    X(zeros)               \
    X(bad_length)          \
    X(input_altered)       \
    X(write_out_of_bounds) \
    X(read_out_of_bounds)  \
    X(scratch_dependence)  \
    X(output_dependence)   \
    X(shared_dependence)   \
    X(replayed)

#define CAUSE_AS_ENUM(name) CAUSE_##name,
enum cause { CAUSES(CAUSE_AS_ENUM) };

/* All zeros is nothing. */
struct finding {
    enum cause cause;
    const struct buffer *buffer;
    size_t count;
    int64_t first;
    char expected[32], actual[32];
    const char *note; /* how it came to light */

    /* For wrong values, where the inspection was asked to explain them: */
    char where[96];
    double largest_error;
    const char *pattern; /* what the errors have in common, in words; or NULL */
    struct need need;
    bool advises; /* `need` covers both sets of inputs, so a tolerance may be drawn from it */
    bool in_gate;
};

/* The message that finding_report() would give, which the caller frees. */
char *finding_message(const struct finding *finding);

/* Makes the result wrong, with the finding in its verification and in words. */
void finding_report(const struct finding *finding, struct result *result);
