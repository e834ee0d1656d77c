/* One pass over a buffer's elements, which makes an input or checks a launch. Like model/element.h, this
 * is both C and CUDA C++: gpu/pass.cu runs pass_element() for every index. */
#pragma once

#include "model/element.h"

/* A value in both forms; the buffer's type decides which is used. */
struct number {
    double real;
    int64_t whole;
};

enum fill_variable { X_INDEX, X_UNIFORM, X_NORMAL };

/* Every fill but a data set is `base + step * x`. A normal x needs the host's own log and cos. */
struct fill_plan {
    enum dtype type;
    enum fill_variable x;
    struct number base, step;
    uint64_t choices; /* of a uniform x; 0 for any fraction from 0 to 1, or for all 64 bits */
    uint64_t key;
};

/* SplitMix64's finaliser: the n-th value needs none of those before it. */
PORTABLE uint64_t fill_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* The bits at one index of the random sequence that a key stands for. */
PORTABLE uint64_t fill_random_bits(uint64_t key, uint64_t index)
{
    return fill_mix(key + index * 0x9e3779b97f4a7c15U);
}

PORTABLE double fill_fraction(uint64_t bits)
{
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

PORTABLE uint64_t fill_whole_x(const struct fill_plan *plan, uint64_t index)
{
    if (plan->x == X_INDEX)
        return index;
    uint64_t bits = fill_random_bits(plan->key, index);
    return plan->choices ? (uint64_t)((unsigned __int128)bits * plan->choices >> 64) : bits;
}

PORTABLE int64_t fill_whole(const struct fill_plan *plan, uint64_t index)
{
    return (int64_t)((uint64_t)plan->base.whole +
                     (uint64_t)plan->step.whole * fill_whole_x(plan, index));
}

PORTABLE bool fill_takes_fractions(const struct fill_plan *plan)
{
    return plan->x == X_UNIFORM && !plan->choices;
}

PORTABLE double fill_real_at(const struct fill_plan *plan, double x)
{
    return plan->base.real + plan->step.real * x;
}

PORTABLE double fill_real(const struct fill_plan *plan, uint64_t index)
{
    uint64_t x = fill_whole_x(plan, index);
    return fill_real_at(plan, fill_takes_fractions(plan) ? fill_fraction(x) : (double)(int64_t)x);
}

/* An element may be off by `absolute + max(relative * |truth| + fixed, least)`. */
struct flat_allowance {
    double absolute, relative, fixed, least;
};

PORTABLE double flat_allowance_for(const struct flat_allowance *allowance, double truth)
{
    double allowed = allowance->relative * fabs(truth) + allowance->fixed;
    return allowance->absolute + (allowed > allowance->least ? allowed : allowance->least);
}

struct screen_rule {
    enum dtype type;
    struct flat_allowance allowance;
    double least_loss; /* a zero in the place of a smaller float has lost nothing */
};

/* What a pass has found. */
struct screening {
    uint32_t differs; /* the bits of some element are not the expected ones */
    uint32_t apart;   /* some element is beyond its allowance, or is not finite */
    uint64_t zeros;   /* the floats that are within it, but have been lost to zero */
};

enum pass_kind { PASS_FILL, PASS_VERIFY_FILL, PASS_SCREEN };

struct buffer_pass {
    enum pass_kind kind;
    uint32_t element_bytes;
    uint64_t count;
    void *data;
    const void *expected; /* for PASS_SCREEN, with `rule`; the others have `plan` */
    struct screen_rule rule;
    struct fill_plan plan;
};

PORTABLE uint64_t pass_load(const struct buffer_pass *pass, const void *elements, uint64_t index)
{
    return pass->element_bytes == 4   ? ((const uint32_t *)elements)[index]
           : pass->element_bytes == 2 ? ((const uint16_t *)elements)[index]
           : pass->element_bytes == 1 ? ((const uint8_t *)elements)[index]
                                      : ((const uint64_t *)elements)[index];
}

PORTABLE void pass_store(const struct buffer_pass *pass, uint64_t index, uint64_t bits)
{
    if (pass->element_bytes == 4)
        ((uint32_t *)pass->data)[index] = (uint32_t)bits;
    else if (pass->element_bytes == 2)
        ((uint16_t *)pass->data)[index] = (uint16_t)bits;
    else if (pass->element_bytes == 1)
        ((uint8_t *)pass->data)[index] = (uint8_t)bits;
    else
        ((uint64_t *)pass->data)[index] = bits;
}

/* With the sign bit flipped, signed integers are in the order of unsigned ones. */
PORTABLE double pass_integer_error(const struct buffer_pass *pass, uint64_t actual, uint64_t truth)
{
    uint64_t sign = pass->rule.type <= DTYPE_i64 ? UINT64_C(1) << (8 * pass->element_bytes - 1) : 0;
    actual ^= sign;
    truth ^= sign;
    return (double)(actual > truth ? actual - truth : truth - actual);
}

PORTABLE void pass_screen(const struct buffer_pass *pass, uint64_t index, struct screening *found)
{
    const struct screen_rule *rule = &pass->rule;
    uint64_t bits = pass_load(pass, pass->data, index);
    uint64_t true_bits = pass_load(pass, pass->expected, index);
    if (bits == true_bits)
        return;
    found->differs = 1;
    if (!dtype_is_float(rule->type)) {
        found->apart |= pass_integer_error(pass, bits, true_bits) > rule->allowance.absolute;
        return;
    }
    double actual = real_from_bits(rule->type, bits), truth = real_from_bits(rule->type, true_bits);
    double error = fabs(actual - truth);
    found->apart |= !isfinite(error) || error > flat_allowance_for(&rule->allowance, truth);
    found->zeros += actual == 0 && error > rule->allowance.absolute && error >= rule->least_loss;
}

PORTABLE void pass_element(const struct buffer_pass *pass, uint64_t index, struct screening *found)
{
    if (pass->kind == PASS_SCREEN) {
        pass_screen(pass, index, found);
        return;
    }
    const struct fill_plan *plan = &pass->plan;
    uint64_t bits = dtype_is_float(plan->type) ? real_bits(plan->type, fill_real(plan, index))
                                               : (uint64_t)fill_whole(plan, index);
    if (pass->kind == PASS_FILL)
        pass_store(pass, index, bits);
    else
        found->differs |=
            (pass_load(pass, pass->data, index) ^ bits) << (64 - 8 * pass->element_bytes) != 0;
}
