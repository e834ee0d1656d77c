/* The types of elements, and converting one. This is both C and CUDA C++, so that the host and the GPU get
 * the same bits from the same code. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define PORTABLE static inline __device__
#else
#define PORTABLE static inline
#endif

/* name, C type of the stored value */
#define INTEGER_DTYPES(X) \
    X(i8, int8_t)         \
    X(i16, int16_t)       \
    X(i32, int32_t)       \
    X(i64, int64_t)       \
    X(u8, uint8_t)        \
    X(u16, uint16_t)      \
    X(u32, uint32_t)      \
    X(u64, uint64_t)
#define FLOAT_DTYPES(X) \
    X(f16, uint16_t)    \
    X(bf16, uint16_t)   \
    X(f32, float)       \
    X(f64, double)      \
    X(f8e4m3, uint8_t)  \
    X(f8e5m2, uint8_t)
#define DTYPES(X) INTEGER_DTYPES(X) FLOAT_DTYPES(X)

#define DTYPE_AS_ENUM(name, stored) DTYPE_##name,
enum dtype { DTYPES(DTYPE_AS_ENUM) };

PORTABLE bool dtype_is_float(enum dtype type)
{
    return type >= DTYPE_f16;
}

/* The 16-bit floats are converted by hand, since gcc 11 has no such types on x86-64. */
PORTABLE uint32_t float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

PORTABLE float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* Rounds to odd, so that rounding again to a narrower type gives what one rounding would. */
PORTABLE float round_to_odd(double value)
{
    float nearest = (float)value;
    if (nearest == value || !isfinite(nearest))
        return nearest;
    return float_from_bits((float_bits(nearest) - (fabsf(nearest) > fabs(value))) | 1);
}

/* Drops the low `shift` bits, rounding to nearest and ties to even. */
PORTABLE uint32_t round_off(uint32_t bits, int shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

PORTABLE double from_f16(uint16_t half)
{
    uint32_t exponent = half >> 10 & 0x1f, fraction = half & 0x3ff;
    float magnitude = exponent == 0    ? (float)fraction * 0x1p-24F
                      : exponent == 31 ? (fraction ? NAN : INFINITY)
                                       : float_from_bits((exponent + 112) << 23 | fraction << 13);
    return half & 0x8000 ? -magnitude : magnitude;
}

PORTABLE uint16_t to_f16(double value)
{
    float magnitude = fabsf(round_to_odd(value));
    uint32_t half = isnan(magnitude)       ? 0x7e00
                    : magnitude >= 65520   ? 0x7c00
                    : magnitude < 0x1p-14F ? (uint32_t)lrintf(magnitude * 0x1p24F)
                                           : round_off(float_bits(magnitude), 13) - (112 << 10);
    return (uint16_t)(half | (signbit(value) ? 0x8000 : 0));
}

PORTABLE double from_bf16(uint16_t half)
{
    return float_from_bits((uint32_t)half << 16);
}

PORTABLE uint16_t to_bf16(double value)
{
    return isnan(value) ? 0x7fc0 : (uint16_t)round_off(float_bits(round_to_odd(value)), 16);
}

PORTABLE bool dtype_is_fp8(enum dtype type)
{
    return type == DTYPE_f8e4m3 || type == DTYPE_f8e5m2;
}

/* It has no infinity, and its largest code is NaN. */
PORTABLE double from_f8e4m3(uint8_t byte)
{
    uint32_t exponent = byte >> 3 & 0xf, fraction = byte & 7;
    float magnitude = (byte & 0x7f) == 0x7f ? NAN
                      : exponent == 0       ? (float)fraction * 0x1p-9F
                                      : float_from_bits((exponent + 120) << 23 | fraction << 20);
    return byte & 0x80 ? -magnitude : magnitude;
}

/* Like CUDA's own conversions, these two take too large a value to the largest finite one. */
PORTABLE uint8_t to_f8e4m3(double value)
{
    float magnitude = fabsf(round_to_odd(value));
    uint32_t byte = isnan(magnitude)      ? 0x7f
                    : magnitude >= 448    ? 0x7e
                    : magnitude < 0x1p-6F ? (uint32_t)lrintf(magnitude * 0x1p9F)
                                          : round_off(float_bits(magnitude), 20) - (120 << 3);
    return (uint8_t)(byte | (signbit(value) ? 0x80 : 0));
}

PORTABLE double from_f8e5m2(uint8_t byte)
{
    return from_f16((uint16_t)(byte << 8));
}

PORTABLE uint8_t to_f8e5m2(double value)
{
    float magnitude = fabsf(round_to_odd(value));
    uint32_t byte = isnan(magnitude)       ? 0x7f
                    : magnitude >= 57344   ? 0x7b
                    : magnitude < 0x1p-14F ? (uint32_t)lrintf(magnitude * 0x1p16F)
                                           : round_off(float_bits(magnitude), 21) - (112 << 2);
    return (uint8_t)(byte | (signbit(value) ? 0x80 : 0));
}

/* A float type's element, from and to the low bits of a word. */
PORTABLE double real_from_bits(enum dtype type, uint64_t bits)
{
    double wide;
    memcpy(&wide, &bits, sizeof(wide));
    return type == DTYPE_f32      ? float_from_bits((uint32_t)bits)
           : type == DTYPE_f16    ? from_f16((uint16_t)bits)
           : type == DTYPE_bf16   ? from_bf16((uint16_t)bits)
           : type == DTYPE_f8e4m3 ? from_f8e4m3((uint8_t)bits)
           : type == DTYPE_f8e5m2 ? from_f8e5m2((uint8_t)bits)
                                  : wide;
}

PORTABLE uint64_t real_bits(enum dtype type, double value)
{
    uint64_t wide;
    memcpy(&wide, &value, sizeof(wide));
    return type == DTYPE_f32      ? float_bits((float)value)
           : type == DTYPE_f16    ? to_f16(value)
           : type == DTYPE_bf16   ? to_bf16(value)
           : type == DTYPE_f8e4m3 ? to_f8e4m3(value)
           : type == DTYPE_f8e5m2 ? to_f8e5m2(value)
                                  : wide;
}
