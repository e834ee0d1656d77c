#include "worker/check/values.h"

#include "worker/program/host.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 512, SAMPLE_LIMIT = 2048 };

struct squares {
    enum dtype type;
    const char *values;
    long double sums[PART_LIMIT]; /* a double's square may not fit a double */
};

static long double sum_squares(const double *values, size_t count)
{
    double quick = 0;
    for (size_t i = 0; i < count; i++)
        quick += values[i] * values[i];
    if (isnormal(quick))
        return quick;
    long double careful = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0 && isfinite(values[i]))
            careful += (long double)values[i] * values[i];
    return careful;
}

static void square_part(void *context, size_t part, size_t start, size_t end)
{
    struct squares *squares = context;
    long double sum = 0;
    for (size_t at = start; at < end; at += BLOCK) {
        double values[BLOCK];
        size_t count = MIN(BLOCK, end - at);
        dtype_load(squares->type, squares->values + at * dtype_size(squares->type), values, count);
        sum += sum_squares(values, count);
    }
    squares->sums[part] = sum;
}

double values_rms(enum dtype type, const void *values, size_t count)
{
    struct squares squares = {type, values};
    long double total = 0;
    host_parallel(count, square_part, &squares);
    for (size_t part = 0; part < PART_LIMIT; part++)
        total += squares.sums[part];
    return count ? (double)sqrtl(total / count) : 0;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double values_low_scale(enum dtype type, const void *values, size_t count)
{
    double sizes[SAMPLE_LIMIT];
    size_t found = 0;
    for (size_t i = 0; i < MIN(count, SAMPLE_LIMIT); i++) {
        /* Steps of the golden ratio keep to no one row or column. */
        size_t at = count <= SAMPLE_LIMIT
                        ? i
                        : (size_t)(fmod((double)i * 0.6180339887498949, 1) * (double)count);
        double value;
        dtype_load(type, (const char *)values + at * dtype_size(type), &value, 1);
        if (value != 0 && isfinite(value))
            sizes[found++] = fabs(value);
    }
    qsort(sizes, found, sizeof(*sizes), compare_doubles);
    return found < 3 ? INFINITY : 200 * sizes[MAX(found / 100, 2)];
}

struct value_comparison {
    enum dtype type;
    const char *actual, *expected;
    struct allowance allowance;
    struct differences parts[PART_LIMIT];
};

static void tally_add(struct tally *tally, size_t count, size_t first)
{
    if (tally->count == 0)
        tally->first = first;
    tally->count += count;
}

static void compare_integers(const struct value_comparison *comparison, size_t at, size_t count,
                             struct differences *found)
{
    size_t size = dtype_size(comparison->type);
    for (size_t i = at; i < at + count; i++)
        if (memcmp(comparison->actual + i * size, comparison->expected + i * size, size) != 0)
            tally_add(&found->wrong, 1, i);
}

/* Below this, hardware may flush to zero, and the type itself loses precision. */
static double smallest_normal(enum dtype type)
{
    return type == DTYPE_f64 ? DBL_MIN : type == DTYPE_f16 ? 0x1p-14 : FLT_MIN;
}

double allowed_difference(const struct allowance *allowance, enum dtype type, double truth)
{
    return allowance->absolute +
           allowance->relative * MAX(fabs(truth) + allowance->scale, smallest_normal(type));
}

static void compare_floats(const struct value_comparison *comparison, size_t at, size_t count,
                           struct differences *found)
{
    const struct allowance allowance = comparison->allowance;
    double actual[BLOCK], expected[BLOCK], smallest = smallest_normal(comparison->type);
    size_t offset = at * dtype_size(comparison->type);
    dtype_load(comparison->type, comparison->actual + offset, actual, count);
    dtype_load(comparison->type, (comparison->expected ?: comparison->actual) + offset, expected,
               count);
    for (size_t i = 0; i < count; i++) {
        if (actual[i] == expected[i] ||
            (allowance.allow_nan && isnan(actual[i]) && isnan(expected[i])))
            continue;
        double size = fabs(expected[i]);
        double allowed = allowed_difference(&allowance, comparison->type, size);
        /* Written so that NaN and infinity, on either side, are wrong. */
        if (!(isfinite(size) && fabs(actual[i] - expected[i]) <= allowed))
            tally_add(&found->wrong, 1, at + i);
        if (isnan(actual[i]))
            tally_add(&found->nan, 1, at + i);
        if (actual[i] == 0 && size >= smallest && size > allowance.absolute)
            tally_add(&found->zeros, 1, at + i);
    }
}

static void compare_part(void *context, size_t part, size_t start, size_t end)
{
    struct value_comparison *comparison = context;
    struct differences found = {0};
    size_t size = dtype_size(comparison->type);
    for (size_t at = start; at < end; at += BLOCK) {
        size_t count = MIN(BLOCK, end - at);
        /* The truth has been checked for NaN, so the same bits are right. */
        if (comparison->expected && memcmp(comparison->actual + at * size,
                                           comparison->expected + at * size, count * size) == 0)
            continue;
        if (dtype_is_float(comparison->type))
            compare_floats(comparison, at, count, &found);
        else if (comparison->expected)
            compare_integers(comparison, at, count, &found);
    }
    comparison->parts[part] = found;
}

struct differences values_compare(enum dtype type, const void *actual, const void *expected,
                                  size_t count, const struct allowance *allowance)
{
    struct value_comparison comparison = {type, actual, expected, *allowance};
    struct differences total = {0};
    host_parallel(count, compare_part, &comparison);
    for (const struct differences *part = comparison.parts; part < comparison.parts + PART_LIMIT;
         part++) {
        tally_add(&total.wrong, part->wrong.count, part->wrong.first);
        tally_add(&total.nan, part->nan.count, part->nan.first);
        tally_add(&total.zeros, part->zeros.count, part->zeros.first);
    }
    return total;
}
