#include "worker/program/fill.h"

#include "model/expr.h"
#include "worker/program/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

enum { BLOCK = 512 };

static double normal_x(const struct fill_plan *plan, size_t index)
{
    uint64_t bits = fill_random_bits(plan->key, index);
    return sqrt(-2 * log(1 - fill_fraction(bits))) * cos(2 * M_PI * fill_fraction(fill_mix(bits)));
}

static void fill_block(struct fill_plan plan, size_t at, size_t count, void *to)
{
    double reals[BLOCK];
    int64_t wholes[BLOCK];
    if (!dtype_is_float(plan.type)) {
        for (size_t i = 0; i < count; i++)
            wholes[i] = fill_whole(&plan, at + i);
        dtype_store_integers(plan.type, wholes, to, count);
        return;
    }
    if (plan.x == X_NORMAL)
        for (size_t i = 0; i < count; i++)
            reals[i] = fill_real_at(&plan, normal_x(&plan, at + i));
    else if (fill_takes_fractions(
                 &plan)) /* the usual case, with its choices made outside the loop */
        for (size_t i = 0; i < count; i++)
            reals[i] = fill_real_at(&plan, fill_fraction(fill_random_bits(plan.key, at + i)));
    else
        for (size_t i = 0; i < count; i++)
            reals[i] = fill_real(&plan, at + i);
    dtype_store(plan.type, reals, to, count);
}

struct host_fill {
    const struct fill_plan *plan;
    char *data;
    atomic_bool differs;
};

static void fill_part(void *context, size_t part, size_t start, size_t end)
{
    const struct host_fill *fill = context;
    for (size_t at = start; at < end; at += BLOCK)
        fill_block(*fill->plan, at, MIN(BLOCK, end - at),
                   fill->data + at * dtype_size(fill->plan->type));
}

void fill_write(const struct fill_plan *plan, void *data, size_t count)
{
    host_parallel(count, fill_part, &(struct host_fill){plan, data});
}

static void verify_part(void *context, size_t part, size_t start, size_t end)
{
    struct host_fill *fill = context;
    size_t size = dtype_size(fill->plan->type);
    for (size_t at = start; at < end; at += BLOCK) {
        _Alignas(double) char expected[BLOCK * sizeof(double)];
        fill_block(*fill->plan, at, MIN(BLOCK, end - at), expected);
        if (memcmp(expected, fill->data + at * size, MIN(BLOCK, end - at) * size) != 0)
            fill->differs = true;
    }
}

bool fill_is_intact(const struct fill_plan *plan, const void *data, size_t count)
{
    struct host_fill fill = {plan, (char *)data};
    host_parallel(count, verify_part, &fill);
    return !fill.differs;
}

static int evaluate(const struct scalar *scalar, const param_list *names, enum dtype type,
                    struct number *number, struct error *err)
{
    if (scalar->expr) {
        TRY(expr_evaluate(scalar->expr, names, &number->whole, err));
        number->real = (double)number->whole;
        if (!dtype_holds_integer(type, number->whole))
            return error_set(err, ERROR_INVALID, "\"%s\" is %" PRId64 ", which does not fit in %s",
                             scalar->expr, number->whole, dtype_names[type]);
    } else if (scalar_given(scalar)) {
        if (!dtype_holds(type, scalar->number))
            return error_set(err, ERROR_INVALID, "%.16g does not fit in %s", scalar->number,
                             dtype_names[type]);
        if (!dtype_is_float(type) && fabs(scalar->number) > (double)JSON_INTEGER_LIMIT)
            return error_set(err, ERROR_INVALID,
                             "a JSON number as large as %.16g is not exact; put it in a string",
                             scalar->number);
        *number =
            (struct number){scalar->number, dtype_is_float(type) ? 0 : (int64_t)scalar->number};
    }
    return 0;
}

int scalar_store(const struct scalar *scalar, const param_list *names, enum dtype type,
                 void *element, struct error *err)
{
    struct number number = {0};
    TRY(evaluate(scalar, names, type, &number, err));
    if (dtype_is_float(type))
        dtype_store(type, &number.real, element, 1);
    else
        dtype_store_integers(type, &number.whole, element, 1);
    return 0;
}

static int plan_uniform(const struct fill *fill, const param_list *names, struct fill_plan *plan,
                        struct error *err)
{
    bool is_float = dtype_is_float(plan->type), is_signed = dtype_is_signed(plan->type);
    struct number max = {1, is_signed ? 100 : 255};
    plan->base = (struct number){-1, is_signed ? -100 : 0};
    TRY(evaluate(&fill->min, names, plan->type, &plan->base, err));
    TRY(evaluate(&fill->max, names, plan->type, &max, err));
    if (is_float ? max.real < plan->base.real : max.whole < plan->base.whole)
        return error_set(err, ERROR_INVALID, "\"min\" is above \"max\"; give both");
    if (plan->step.real <= 0)
        return error_set(err, ERROR_INVALID, "\"step\" must be above 0");
    double steps = floor((max.real - plan->base.real) / plan->step.real * (1 + 1e-12));
    if (!is_float)
        plan->choices =
            ((uint64_t)max.whole - (uint64_t)plan->base.whole) / (uint64_t)plan->step.whole + 1;
    else if (scalar_given(&fill->step) && steps < 0x1p53)
        plan->choices = (uint64_t)steps + 1;
    else
        plan->step.real = max.real - plan->base.real;
    return 0;
}

static int make_plan(const struct fill *fill, const param_list *names, struct fill_plan *plan,
                     struct error *err)
{
    enum dtype step_type = dtype_is_float(plan->type) ? DTYPE_f64 : DTYPE_i64;
    plan->x = fill->kind == FILL_UNIFORM  ? X_UNIFORM
              : fill->kind == FILL_NORMAL ? X_NORMAL
                                          : X_INDEX;
    if (fill->kind != FILL_ZEROS && fill->kind != FILL_CONSTANT)
        plan->step = (struct number){1, 1};
    TRY(evaluate(fill->kind == FILL_NORMAL ? &fill->stddev : &fill->step, names, step_type,
                 &plan->step, err));
    switch (fill->kind) {
    case FILL_UNIFORM:
        return plan_uniform(fill, names, plan, err);
    case FILL_NORMAL:
        if (!dtype_is_float(plan->type))
            return error_set(err, ERROR_INVALID, "a normal fill needs a float type");
        return evaluate(&fill->mean, names, plan->type, &plan->base, err);
    case FILL_RAMP:
        return evaluate(&fill->start, names, plan->type, &plan->base, err);
    default:
        return evaluate(&fill->value, names, plan->type, &plan->base, err);
    }
}

int fill_plan_make(const struct buffer_spec *spec, const param_list *names, uint64_t seed,
                   struct fill_plan *plan, struct error *err)
{
    struct fill uniform;
    *plan = (struct fill_plan){.type = spec->type, .key = fill_mix(seed)};
    codec_init(&fill_codec, &uniform);
    for (const char *c = spec->name; *c; c++)
        plan->key = fill_mix(plan->key + (unsigned char)*c);
    if (make_plan(spec->fill ? spec->fill : &uniform, names, plan, err) < 0)
        return error_prefix(err, "the fill of buffer \"%s\"", spec->name);
    return 0;
}
