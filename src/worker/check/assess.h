/* Decides whether an output's differences from the truth are only rounding. */
#pragma once

#include "worker/check/tolerance.h"

enum flaw {
    FLAW_NONE,
    FLAW_UNSETTLED, /* the quick rule cannot pass it, so the reference must be probed */
    FLAW_ELEMENTS,  /* some are beyond every allowance */
    FLAW_SMALL,     /* small elements have lost their values, in a way that rounding does not */
    FLAW_BIAS,      /* the errors are small, but lean one way */
    FLAW_COARSE,    /* it is what inputs of half precision would give */
    FLAW_UPDATE,    /* the buffer did not change as it should have */
};

/* What is odd about an output that passed. Each is 0 when there is nothing to say. */
struct doubts {
    double bias;   /* the mean error, as a part of the values, where nearly all lean one way */
    double rows;   /* likewise in size, where each stretch of the output leans its own way */
    double terms;  /* the mean error, in terms of the sum, where it could be a missing term */
    double update; /* the error in the change, as a part of the change */
    double small;  /* the largest error in small elements that were excused on little evidence */
    double steps; /* the largest error in an update that only many steps' roundings would explain */
};

struct assessment {
    enum flaw flaw;
    struct tally wrong; /* the elements that show the fault */
    struct tally nan;   /* among those */
    bool all_zeros;     /* they are zeros where the truth is not */
    double lean;        /* from -1 to 1: how far the errors all lie to one side */
    bool wrong_change;  /* an update as a whole is far from the true one */
    struct doubts doubts;
};

struct assessment assess(const struct output *output);

/* The trends of an output's errors are taken from at most this many of its blocks. */
enum { TREND_BLOCKS = 128 };
size_t trend_block_count(const struct output *output);
size_t trend_block_start(const struct output *output, size_t number);

/* For an output under the quick rule whose elements are known to be within it. `blocks` has just those
 * blocks of `actual`, one after another. */
struct assessment assess_screened(const struct output *output, const void *blocks);

/* Whether an element is among those that show the fault. */
bool assessment_blames(const struct assessment *assessment, const struct output *output,
                       const struct block *block, size_t i);

/* Whether an element is a zero in place of a value that the tolerance does not say may be lost. */
bool is_lost_to_zero(const struct output *output, const struct block *block, size_t i);

/* Whether so many of an output's elements make a pattern, and not a chance. */
bool is_many(const struct output *output, size_t count);
