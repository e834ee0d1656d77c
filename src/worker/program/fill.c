#include "worker/program/fill.h"

#include "model/expr.h"
#include "worker/program/dataset.h"
#include "worker/program/host.h"

#include <inttypes.h>
#include <math.h>

enum { BLOCK = 512 };

/* A value in both forms; the buffer's type decides which is used. */
struct number {
    double real;
    int64_t whole;
};

/* Every fill is `base + step * x`, with x random, the index, or 0. */
struct fill_plan {
    enum fill_kind kind;
    enum dtype type;
    struct number base, step;
    uint64_t choices; /* of a uniform x; 0 for any fraction from 0 to 1, or for all 64 bits */
    uint64_t key;
    char *data;
};

/* SplitMix64's finaliser: the n-th value needs none of those before it. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

uint64_t fill_random_bits(uint64_t key, size_t index)
{
    return mix(key + index * 0x9e3779b97f4a7c15U);
}

static double fraction(uint64_t bits)
{
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

static uint64_t choice(const struct fill_plan *plan, size_t index)
{
    uint64_t bits = fill_random_bits(plan->key, index);
    return plan->choices ? (uint64_t)((unsigned __int128)bits * plan->choices >> 64) : bits;
}

static double real_x(const struct fill_plan *plan, size_t index)
{
    if (plan->kind == FILL_UNIFORM)
        return plan->choices ? (double)(int64_t)choice(plan, index)
                             : fraction(fill_random_bits(plan->key, index));
    if (plan->kind != FILL_NORMAL)
        return (double)index;
    uint64_t bits = fill_random_bits(plan->key, index);
    return sqrt(-2 * log(1 - fraction(bits))) * cos(2 * M_PI * fraction(mix(bits)));
}

static void fill_part(void *context, size_t part, size_t start, size_t end)
{
    const struct fill_plan plan = *(const struct fill_plan *)context;
    for (size_t at = start; at < end; at += BLOCK) {
        size_t count = MIN(BLOCK, end - at);
        char *to = plan.data + at * dtype_size(plan.type);
        if (dtype_is_float(plan.type)) {
            double values[BLOCK];
            for (size_t i = 0; i < count; i++)
                values[i] = plan.base.real + plan.step.real * real_x(&plan, at + i);
            dtype_store(plan.type, values, to, count);
        } else {
            int64_t values[BLOCK];
            for (size_t i = 0; i < count; i++) {
                uint64_t x = plan.kind == FILL_UNIFORM ? choice(&plan, at + i) : at + i;
                values[i] = (int64_t)((uint64_t)plan.base.whole + (uint64_t)plan.step.whole * x);
            }
            dtype_store_integers(plan.type, values, to, count);
        }
    }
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
    plan->kind = fill->kind;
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

int fill_buffer(const struct job *job, const struct buffer_spec *spec, const param_list *names,
                uint64_t seed, void *data, size_t count, struct error *err)
{
    if (spec->fill && spec->fill->dataset)
        return dataset_fill(job, spec, data, count, err);
    struct fill uniform;
    struct fill_plan plan = {.type = spec->type, .key = mix(seed), .data = data};
    codec_init(&fill_codec, &uniform);
    for (const char *c = spec->name; *c; c++)
        plan.key = mix(plan.key + (unsigned char)*c);
    if (make_plan(spec->fill ? spec->fill : &uniform, names, &plan, err) < 0)
        return error_prefix(err, "the fill of buffer \"%s\"", spec->name);
    host_parallel(count, fill_part, &plan);
    return 0;
}

bool fill_is_seeded(const struct buffer_spec *spec)
{
    return !spec->fill || spec->fill->kind == FILL_UNIFORM || spec->fill->kind == FILL_NORMAL;
}
