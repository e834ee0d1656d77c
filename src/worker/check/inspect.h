/* Looks over what one launch left behind: the guards, the inputs and every element of output. */
#pragma once

#include "worker/program/workload.h"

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
    X(replayed)

#define CAUSE_AS_ENUM(name) CAUSE_##name,
enum cause { CAUSES(CAUSE_AS_ENUM) };

/* The first thing found wrong. All zeros is nothing. */
struct finding {
    enum cause cause;
    const struct buffer *buffer;
    size_t count;
    int64_t first;
    char expected[32], actual[32];
    const char *note; /* how it came to light */
    double near_miss; /* the first difference over what was allowed, if that is small; or 0 */
    double relative;  /* the tolerance that it missed */
};

struct inspection {
    const struct workload *workload;
    struct program *program;
    enum input_set set;             /* the inputs that the launch had */
    const struct outputs *expected; /* NULL leaves the checks that need no truth */
    const enum poison *poison;      /* what the outputs held before, if that is known */
};

int inspect(const struct inspection *inspection, struct finding *finding, struct error *err);

/* The number of valid elements. It is beyond the buffer if the launch gave a bad length. */
int output_length(const struct program *program, const struct buffer *buffer, double *length,
                  struct error *err);

/* Copies the outputs to the host. Their lengths must have passed inspect(). */
int outputs_capture(const struct program *program, struct outputs *outputs, struct error *err);

/* Makes the result wrong, with the finding in its verification and in words. */
void finding_report(const struct finding *finding, struct result *result);
