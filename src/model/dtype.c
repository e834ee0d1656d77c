#include "model/dtype.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define AS_NAME(name, stored) #name,
const char *const dtype_names[] = {DTYPES(AS_NAME) NULL};

size_t dtype_size(enum dtype type)
{
#define AS_SIZE(name, stored) sizeof(stored),
    static const size_t sizes[] = {DTYPES(AS_SIZE)};
    return sizes[type];
}

bool dtype_holds_integer(enum dtype type, int64_t value)
{
    if (dtype_is_float(type))
        return dtype_holds(type, (double)value);
    int bits = 8 * (int)dtype_size(type);
    if (!dtype_is_signed(type))
        return value >= 0 && (bits == 64 || value >> bits == 0);
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

bool dtype_holds(enum dtype type, double value)
{
    static const double largest[] = {
        [DTYPE_f16] = 65504,   [DTYPE_bf16] = 0x1.fep127, [DTYPE_f32] = FLT_MAX,
        [DTYPE_f64] = DBL_MAX, [DTYPE_f8e4m3] = 448,      [DTYPE_f8e5m2] = 57344};
    if (dtype_is_float(type))
        return fabs(value) <= largest[type];
    return value == trunc(value) && fabs(value) < 0x1p63 &&
           dtype_holds_integer(type, (int64_t)value);
}

#define CONVERT(name, from_type, to_type, convert)                               \
    case DTYPE_##name:                                                           \
        for (size_t i = 0; i < count; i++)                                       \
            ((to_type *)to)[i] = (to_type)convert(((const from_type *)from)[i]); \
        break;
#define LOAD(name, stored) CONVERT(name, stored, double, )
#define STORE(name, stored) CONVERT(name, double, stored, )
#define STORE_INTEGER(name, stored) CONVERT(name, int64_t, stored, )

void dtype_load(enum dtype type, const void *from, double *to, size_t count)
{
    switch (type) {
        INTEGER_DTYPES(LOAD)
        LOAD(f32, float)
        LOAD(f64, double)
        CONVERT(f16, uint16_t, double, from_f16)
        CONVERT(bf16, uint16_t, double, from_bf16)
        CONVERT(f8e4m3, uint8_t, double, from_f8e4m3)
        CONVERT(f8e5m2, uint8_t, double, from_f8e5m2)
    }
}

void dtype_store(enum dtype type, const double *from, void *to, size_t count)
{
    switch (type) {
        INTEGER_DTYPES(STORE)
        STORE(f32, float)
        STORE(f64, double)
        CONVERT(f16, double, uint16_t, to_f16)
        CONVERT(bf16, double, uint16_t, to_bf16)
        CONVERT(f8e4m3, double, uint8_t, to_f8e4m3)
        CONVERT(f8e5m2, double, uint8_t, to_f8e5m2)
    }
}

void dtype_store_integers(enum dtype type, const int64_t *from, void *to, size_t count)
{
    switch (type) {
        INTEGER_DTYPES(STORE_INTEGER)
    default:
        break;
    }
}

char *dtype_format(enum dtype type, const void *element)
{
    if (type == DTYPE_i64)
        return xasprintf("%" PRId64, *(const int64_t *)element);
    if (type == DTYPE_u64)
        return xasprintf("%" PRIu64, *(const uint64_t *)element);
    double value = 0;
    dtype_load(type, element, &value, 1);
    if (isnan(value))
        return xstrdup("NaN");
    return xasprintf("%.*g", type == DTYPE_f64 ? 17 : type == DTYPE_f32 ? 9 : 10, value);
}

void dtype_format_each(enum dtype type, const void *elements, size_t count, string_list *texts)
{
    for (size_t i = 0; i < count; i++)
        *LIST_ADD(*texts) = dtype_format(type, (const char *)elements + i * dtype_size(type));
}
