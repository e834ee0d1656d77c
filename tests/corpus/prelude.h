/* What the corpus's C kernels are written in. Each takes the buffers x, w and y, the sizes r and c,
 * and the float type that its buffers have. `real` is double in a reference and float elsewhere. */
#pragma once

#include "matmul_f16/half.h"

#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

enum { F32, F16, BF16 };

static inline uint16_t bf16_from_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float load(const void *buffer, long index, int type)
{
    if (type == F32)
        return ((const float *)buffer)[index];
    uint32_t bits = ((const uint16_t *)buffer)[index], wide = bits << 16;
    float value;
    memcpy(&value, &wide, sizeof(value));
    return type == F16 ? (float)half_to_double((uint16_t)bits) : value;
}

static inline void store(void *buffer, long index, double value, int type)
{
    if (type == F32)
        ((float *)buffer)[index] = (float)value;
    else
        ((uint16_t *)buffer)[index] =
            type == F16 ? half_from_double(value) : bf16_from_float((float)value);
}

static inline float rounded(double value, int type)
{
    float room;
    store(&room, 0, value, type);
    return load(&room, 0, type);
}

#define FOR(i, n) for (int i = 0; (i) < (n); (i)++)
#define X(i) ((real)load(x, i, type))
#define W(i) ((real)load(w, i, type))
#define Y(i) ((real)load(y, i, type))
#define PUT(i, value) store(y, i, value, type)
#define K(constant) ((real)(constant))
#define R(value) rounded(value, type) /* as arithmetic in the buffers' own type gives it */
#define AS(type, buffer) ((type *)(buffer))
