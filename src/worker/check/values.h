/* Passes over one array of values, or two, that need to know nothing of tolerances. */
#pragma once

#include "base/error.h"
#include "model/dtype.h"

/* How many elements there are of some kind, and the index of the first. */
struct tally {
    size_t count, first;
};

static inline void tally_add(struct tally *tally, size_t count, size_t first)
{
    if (tally->count == 0)
        tally->first = first;
    tally->count += count;
}

/* The elements whose bits differ. */
struct tally values_differ(enum dtype type, const void *a, const void *b, size_t count);

double value_at(enum dtype type, const void *values, size_t index);

/* The largest relative error of rounding a number to a float type: 2^-24 for f32. */
double rounding_unit(enum dtype type);

/* Below this, hardware may flush to zero, and a float type loses precision. */
double smallest_normal(enum dtype type);

/* The root mean square of the finite elements. `one_bulk`, unless it is NULL, is set if no more of
 * them are far smaller than the rest than chance explains. That holds for a
 * matrix product, and not for a softmax or for values beside a mask. */
double values_rms(enum dtype type, const void *values, size_t count, bool *one_bulk);

/* A sample of an array has at most SAMPLE_SIZE elements, spread over every row and column. */
enum { SAMPLE_SIZE = 2048 };
size_t sample_index(size_t position, size_t count);

/* The least and the greatest of a sample's values. */
struct value_range {
    double low, high;
};
struct value_range values_sample_range(enum dtype type, const void *values, size_t count);

/* Sorts a sample's finite magnitudes other than zero into `sizes`, and returns their number. */
size_t values_sample_sizes(enum dtype type, const void *values, size_t count,
                           double sizes[SAMPLE_SIZE]);

/* Sorts in place, in ascending order. */
int elements_sort(enum dtype type, void *values, size_t count, struct error *err);
