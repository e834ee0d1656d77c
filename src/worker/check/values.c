#include "worker/check/values.h"

#include "stats/summary.h"
#include "worker/program/host.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 512, EXPONENTS = 2048 };

struct bit_comparison {
    size_t size;
    const char *a, *b;
    struct tally parts[PART_LIMIT];
};

static void differ_part(void *context, size_t part, size_t start, size_t end)
{
    struct bit_comparison *pair = context;
    struct tally found = {0};
    size_t size = pair->size;
    for (size_t at = start; at < end; at += BLOCK) {
        size_t count = MIN(BLOCK, end - at);
        if (memcmp(pair->a + at * size, pair->b + at * size, count * size) == 0)
            continue;
        for (size_t i = at; i < at + count; i++)
            if (memcmp(pair->a + i * size, pair->b + i * size, size) != 0)
                tally_add(&found, 1, i);
    }
    pair->parts[part] = found;
}

struct tally values_differ(enum dtype type, const void *a, const void *b, size_t count)
{
    struct bit_comparison pair = {dtype_size(type), a, b};
    struct tally total = {0};
    host_parallel(count, differ_part, &pair);
    for (size_t part = 0; part < PART_LIMIT; part++)
        tally_add(&total, pair.parts[part].count, pair.parts[part].first);
    return total;
}

double value_at(enum dtype type, const void *values, size_t index)
{
    double value = 0;
    dtype_load(type, (const char *)values + index * dtype_size(type), &value, 1);
    return value;
}

double rounding_unit(enum dtype type)
{
    static const double units[] = {
        [DTYPE_f16] = 0x1p-11, [DTYPE_bf16] = 0x1p-8,   [DTYPE_f32] = 0x1p-24,
        [DTYPE_f64] = 0x1p-53, [DTYPE_f8e4m3] = 0x1p-4, [DTYPE_f8e5m2] = 0x1p-3};
    return units[dtype_is_float(type) ? type : DTYPE_bf16];
}

double smallest_normal(enum dtype type)
{
    return type == DTYPE_f64                           ? DBL_MIN
           : type == DTYPE_f16 || type == DTYPE_f8e5m2 ? 0x1p-14
           : type == DTYPE_f8e4m3                      ? 0x1p-6
                                                       : FLT_MIN;
}

struct census {
    enum dtype type;
    const char *values;
    long double squares[PART_LIMIT];         /* a double's square may not fit a double */
    size_t exponents[PART_LIMIT][EXPONENTS]; /* how many elements have each */
};

static size_t exponent_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits >> 52 & (EXPONENTS - 1);
}

static long double sum_squares(const double *values, size_t count, size_t exponents[EXPONENTS])
{
    double quick = 0;
    for (size_t i = 0; i < count; i++) {
        quick += values[i] * values[i];
        exponents[exponent_bits(values[i])]++;
    }
    if (isnormal(quick))
        return quick;
    long double careful = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] != 0 && isfinite(values[i]))
            careful += (long double)values[i] * values[i];
    return careful;
}

static void census_part(void *context, size_t part, size_t start, size_t end)
{
    struct census *census = context;
    long double sum = 0;
    for (size_t at = start; at < end; at += BLOCK) {
        double values[BLOCK];
        size_t count = MIN(BLOCK, end - at);
        dtype_load(census->type, census->values + at * dtype_size(census->type), values, count);
        sum += sum_squares(values, count, census->exponents[part]);
    }
    census->squares[part] = sum;
}

/* Where values cancel by chance, about one in 2^k of them is 2^k times smaller than the rest. */
static bool is_one_bulk(const struct census *census, size_t count, double rms)
{
    size_t top = exponent_bits(rms), below = 0;
    for (size_t exponent = 1; exponent < top; exponent++) {
        for (size_t part = 0; part < PART_LIMIT; part++)
            below += census->exponents[part][exponent];
        double by_chance = ldexp((double)count, (int)exponent + 1 - (int)top);
        if ((double)below > 4 * by_chance + (by_chance > 0x1p-12 ? 4 : 0))
            return false;
    }
    return true;
}

double values_rms(enum dtype type, const void *values, size_t count, bool *one_bulk)
{
    AUTO(free) struct census *census = NEW(struct census);
    long double total = 0;
    census->type = type;
    census->values = values;
    host_parallel(count, census_part, census);
    for (size_t part = 0; part < PART_LIMIT; part++)
        total += census->squares[part];
    double rms = count ? (double)sqrtl(total / count) : 0;
    if (one_bulk)
        *one_bulk = is_one_bulk(census, count, rms);
    return rms;
}

size_t sample_index(size_t position, size_t count)
{
    static const double golden_ratio = 0.6180339887498949;
    return count <= SAMPLE_SIZE
               ? position
               : (size_t)(fmod((double)position * golden_ratio, 1) * (double)count);
}

struct value_range values_sample_range(enum dtype type, const void *values, size_t count)
{
    struct value_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < MIN(count, SAMPLE_SIZE); i++) {
        double value = value_at(type, values, sample_index(i, count));
        range.low = fmin(range.low, value);
        range.high = fmax(range.high, value);
    }
    return range;
}

size_t values_sample_sizes(enum dtype type, const void *values, size_t count,
                           double sizes[SAMPLE_SIZE])
{
    size_t found = 0;
    for (size_t i = 0; i < MIN(count, SAMPLE_SIZE); i++) {
        double value = value_at(type, values, sample_index(i, count));
        if (value != 0 && isfinite(value))
            sizes[found++] = fabs(value);
    }
    values_sort(sizes, found);
    return found;
}

/* One byte of an element, changed so that comparing elements byte by byte orders their values. */
static uint8_t sort_digit(enum dtype type, const uint8_t *element, size_t size, size_t byte)
{
    if (dtype_is_float(type) && element[size - 1] & 0x80)
        return ~element[byte];
    return element[byte] ^ (dtype_is_signed(type) && byte == size - 1 ? 0x80 : 0);
}

/* A radix sort, since qsort would take most of a check's time, several times over. */
int elements_sort(enum dtype type, void *values, size_t count, struct error *err)
{
    SCOPED(host_array_clear) struct host_array spare = {0};
    size_t size = dtype_size(type);
    TRY(host_array_make(&spare, count * size, err));
    uint8_t *from = values, *to = spare.data;
    for (size_t byte = 0; byte < size; byte++) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[sort_digit(type, from + i * size, size, byte) + 1]++;
        for (size_t digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            memcpy(to + starts[sort_digit(type, from + i * size, size, byte)]++ * size,
                   from + i * size, size);
        uint8_t *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != values)
        host_copy(values, from, count * size);
    return 0;
}
