/* Compares every element of an output with the truth. */
#pragma once

#include "model/manifest.h"

/* An element may differ from the truth t by absolute + relative * (|t| + scale). */
struct allowance {
    double relative, absolute, scale;
    bool allow_nan;
};

double allowed_difference(const struct allowance *allowance, enum dtype type, double truth);

/* The root mean square of the finite elements. */
double values_rms(enum dtype type, const void *values, size_t count);

/* 200 times the first percentile of the magnitudes that are not zero, from a sample: a little over
 * the root mean square for normal or uniform values, and far under it where some dwarf the rest.
 * It is infinite if there are too few to tell. */
double values_low_scale(enum dtype type, const void *values, size_t count);

struct tally {
    size_t count, first;
};

struct differences {
    struct tally wrong;
    struct tally nan;   /* among the wrong ones */
    struct tally zeros; /* exact zeros for values that are not, whether within tolerance or not */
};

/* With `expected` NULL, the only wrong elements are NaNs. */
struct differences values_compare(enum dtype type, const void *actual, const void *expected,
                                  size_t count, const struct allowance *allowance);
