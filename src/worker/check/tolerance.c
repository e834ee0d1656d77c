#include "worker/check/tolerance.h"

#include "model/expr.h"

#include <math.h>

enum {
    /* In a longer sum, what the quick rule would allow could hide a dropped term. */
    QUICK_TERMS_LIMIT = 1 << 14,
};

double least_relative(enum dtype type)
{
    if (dtype_is_fp8(type))
        return 2 * rounding_unit(type);
    return type == DTYPE_f64 ? 1e-12 : type == DTYPE_f32 ? 1e-5 : type == DTYPE_f16 ? 2e-3 : 1.6e-2;
}

/* The 16-bit types are taken to be computed and summed in f32. */
static double working_unit(enum dtype type)
{
    return rounding_unit(type == DTYPE_f64 ? DTYPE_f64 : DTYPE_f32);
}

static double terms_per_element(const struct workload *workload, size_t index)
{
    int64_t flops = 0;
    struct error ignored;
    if (workload->problem->flops &&
        expr_evaluate(workload->problem->flops, &workload->names, &flops, &ignored) < 0)
        flops = 0;
    double terms = (double)flops / 2;
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        if (role_is_input(workload->problem->buffers.items[i].role))
            terms = fmax(terms, (double)workload->counts[i]);
    return terms / (double)MAX(workload->counts[index], 1);
}

/* The size that a sum of `terms` elements of the largest float input has. */
static double input_scale(const struct workload *workload, double terms)
{
    double scale = 0;
    for (size_t i = 0; i < workload->problem->buffers.count; i++) {
        const struct buffer_spec *spec = &workload->problem->buffers.items[i];
        if (role_is_input(spec->role) && dtype_is_float(spec->type))
            scale = fmax(scale, values_rms(spec->type,
                                           input_head(workload_input(workload, INPUTS_FIRST, i)),
                                           MIN(workload->counts[i], INPUT_HEAD_ELEMENTS), NULL));
    }
    return scale * sqrt(fmax(terms, 1));
}

/* The root mean square; or, where some elements dwarf the rest, the size of the small ones or of
 * the inputs, whichever is larger. */
static double output_scale(const struct outputs *outputs, size_t index, double of_inputs)
{
    return fmin(outputs->sizes[index].rms, fmax(outputs->sizes[index].low_scale, of_inputs));
}

/* Both truths count, since a lone sum may come out near zero by chance. */
static double flat_scale(const struct workload *workload, const struct outputs *expected,
                         size_t index, double terms)
{
    double of_inputs = input_scale(workload, terms);
    double scale = expected ? output_scale(expected, index, of_inputs) : 0;
    for (size_t set = 0; set < INPUT_SETS && workload->has_truth; set++)
        scale = fmax(scale, output_scale(&workload->truth[set], index, of_inputs));
    return scale;
}

static void apply_setting(const struct tolerance *setting, struct tolerance *tolerance)
{
    if (!setting)
        return;
    tolerance->relative = isnan(setting->relative) ? tolerance->relative : setting->relative;
    tolerance->absolute = isnan(setting->absolute) ? tolerance->absolute : setting->absolute;
    tolerance->allow_nan |= setting->allow_nan;
}

/* What the manifest says, with `relative` NaN for the default. */
static struct tolerance written_tolerance(const struct workload *workload,
                                          const struct tolerance *own, size_t index)
{
    const struct buffer_spec *spec = &workload->problem->buffers.items[index];
    bool is_float = dtype_is_float(spec->type);
    struct tolerance tolerance = {is_float ? NAN : 0};
    apply_setting(is_float ? workload->problem->tolerance : NULL, &tolerance);
    apply_setting(spec->tolerance, &tolerance);
    apply_setting(is_float ? own : NULL, &tolerance);
    return tolerance;
}

bool tolerance_is_looser(const struct workload *workload, const struct tolerance *own)
{
    for (size_t i = 0; own && i < workload->problem->buffers.count; i++) {
        const struct buffer_spec *spec = &workload->problem->buffers.items[i];
        struct tolerance shared = written_tolerance(workload, NULL, i);
        struct tolerance its = written_tolerance(workload, own, i);
        /* Beside the default, a written figure of the same size excuses more. */
        bool relative = isnan(shared.relative) ? its.relative >= rounding_unit(spec->type)
                                               : its.relative > shared.relative;
        if (role_is_output(spec->role) &&
            (relative || its.absolute > shared.absolute || its.allow_nan > shared.allow_nan))
            return true;
    }
    return false;
}

/* The mean change of the elements that change by a small part of their size, as weights do in a step of
 * training. It is 0 unless most of those that change do so. */
static double small_update(const struct output *output, const void *before)
{
    size_t changed = 0, slightly = 0;
    double total = 0;
    for (size_t i = 0; i < MIN(output->count, SAMPLE_SIZE); i++) {
        size_t at = sample_index(i, output->count);
        double truth = value_at(output->spec->type, output->truth, at);
        double change = fabs(truth - value_at(output->spec->type, before, at));
        bool slight = change > 0 && isfinite(change) && change <= fabs(truth) / 16;
        changed += change > 0;
        slightly += slight;
        total += slight ? change : 0;
    }
    return 2 * slightly > changed ? total / (double)slightly : 0;
}

void output_use_probes(struct output *output, const struct probes *probes, size_t index)
{
    output->sensitivity = probes->of[index].moves.data ? &probes->of[index] : NULL;
    output->rule = output->sensitivity ? RULE_MEASURED : RULE_FLAT;
    output->has_wider_inputs = probes->widest_input > dtype_size(output->spec->type);
}

struct output output_new(const struct workload *workload, enum input_set set,
                         const struct outputs *expected, const struct tolerance *own, size_t index)
{
    const struct buffer_spec *spec = &workload->problem->buffers.items[index];
    const struct outputs *other = &workload->truth[INPUT_SETS - 1 - set];
    bool is_truth = expected == &workload->truth[set];
    struct output output = {spec, expected ? expected->valid[index] : workload->counts[index],
                            .truth = expected ? expected->values[index].data : NULL,
                            .flat = written_tolerance(workload, own, index)};
    if (is_truth && other->valid[index] == output.count)
        output.other = other->values[index].data;
    if (!dtype_is_float(spec->type))
        return output;
    output.terms = terms_per_element(workload, index);
    output.scale = flat_scale(workload, expected, index, output.terms);
    output.one_bulk = expected && expected->sizes[index].one_bulk;
    if (!isnan(output.flat.relative))
        return output;
    output.flat.relative =
        fmax(least_relative(spec->type), 8 * working_unit(spec->type) * sqrt(output.terms));
    if (!is_truth || !expected)
        return output;
    const void *before = workload_elements(workload, set, index);
    if (spec->role == ROLE_INOUT && spec->order == ORDER_FIXED)
        output.usual_change = small_update(&output, before);
    output.before = output.usual_change > 0 ? before : NULL;
    output.low_scale = expected->sizes[index].low_scale;
    output.by_default = true;
    output.rule = RULE_QUICK;
    return output;
}

double output_ordinary_size(const struct output *output)
{
    const struct sensitivity *sensitivity = output->sensitivity;
    return sensitivity && sensitivity->high ? fmin(output->scale, 2 * sensitivity->high)
                                            : output->scale;
}

bool output_takes_steps(const struct output *output)
{
    return output->before && dtype_size(output->spec->type) >= 4;
}

double output_flat_size(const struct output *output, double truth)
{
    return MAX(fabs(truth) + output->scale, smallest_normal(output->spec->type));
}

static struct flat_allowance flat_allowance(const struct output *output, double relative,
                                            double fixed)
{
    return (struct flat_allowance){output->flat.absolute, relative, fixed,
                                   relative * smallest_normal(output->spec->type)};
}

struct flat_allowance output_flat_allowance(const struct output *output)
{
    enum dtype type = output->spec->type;
    /* A step in the last digit, and what computing in f16 on the way may add. */
    if (dtype_is_fp8(type) && output->by_default)
        return flat_allowance(output, least_relative(type),
                              least_relative(DTYPE_f16) * fmin(output->scale, output->low_scale));
    if (output->rule == RULE_FLAT)
        return flat_allowance(output, output->flat.relative, output->flat.relative * output->scale);
    double last_digit = 2 * rounding_unit(type);
    double summing = 4 * working_unit(type) * sqrt(fmin(fmax(output->terms, 4), QUICK_TERMS_LIMIT));
    /* A few elements cannot show a trend, so nothing but closeness speaks for them. */
    if (output->count < FEW_ELEMENTS || output->before)
        return flat_allowance(output, last_digit, 0);
    return flat_allowance(
        output, dtype_size(type) < 4 ? last_digit + summing : fmax(least_relative(type), summing),
        output->one_bulk ? summing * output->scale : 0);
}

static void set_flat_allowances(const struct output *output, struct block *block)
{
    struct flat_allowance allowance = output_flat_allowance(output);
    for (size_t i = 0; i < block->count; i++)
        block->own[i] = block->most[i] = flat_allowance_for(&allowance, block->truth[i]);
}

/* An allowance, as the parts that it takes of each size that bears on an element. */
struct shares {
    double of_truth, of_moves, of_change, of_others;
};

static struct shares rounding_shares(const struct output *output)
{
    double unit = rounding_unit(output->spec->type), least = least_relative(output->spec->type);
    bool narrow = dtype_size(output->spec->type) < 4;
    if (output->before)
        return narrow ? (struct shares){2 * unit, unit, least, 2 * unit}
                      : (struct shares){16 * unit, 16 * unit, least, 16 * unit};
    return narrow ? (struct shares){3 * unit, 2 * unit, 0, least}
                  : (struct shares){least, least / 8, 0, least};
}

/* Adding n terms one by one, which is the worst order, is off by about 0.3 u sqrt(n) times the size
 * of the partial sums, which the sensitivity gives. Terms of one sign can round the same way each
 * time, so the result's own size counts for more. */
static void set_measured_allowances(const struct output *output, struct block *block)
{
    const struct sensitivity *sensitivity = output->sensitivity;
    const struct shares shares = rounding_shares(output);
    enum dtype type = output->spec->type;
    double summing =
        working_unit(type) * sqrt(fmax(fmax(output->terms, sensitivity->terms) - 1, 0));
    double of_truth = fmax(shares.of_truth, 16 * summing), smallest = smallest_normal(type);
    double others = output_ordinary_size(output);
    /* A sensitivity far above the usual comes of a steep function, and not of large partial sums. */
    double partial_sums = fmax(2 * sensitivity->median, output->scale);
    for (size_t i = 0; i < block->count; i++) {
        double size = fabs(block->truth[i]), moves = block->moves[i];
        double change = output->before ? fabs(block->truth[i] - block->before[i]) : 0;
        double flat = least_relative(type) * (size + others), moved = shares.of_moves * moves;
        /* Wider inputs need not be rounded to the output's type, so a steep function excuses less. */
        if (output->has_wider_inputs)
            moved =
                MIN(moved, flat + least_relative(DTYPE_f32) / 8 * moves * (dtype_size(type) < 4));
        double own = of_truth * MAX(size, smallest) + moved + shares.of_change * change +
                     3 * summing * MIN(moves, partial_sums);
        /* A few probes can underrate a sensitivity by chance, though hardly 32 times over. */
        double underrated = MIN(8 * summing * MAX(others - size, 0), 32 * own);
        block->own[i] = output->flat.absolute + own;
        block->most[i] = block->own[i] + MAX(shares.of_others * others, underrated);
        /* An update may be made of many small steps, each with its rounding. */
        if (output_takes_steps(output))
            block->most[i] = MAX(block->most[i], MIN(flat, output->usual_change / 50));
    }
}

/* Without probes, nothing shows whether large elements went into the small ones. So the flat rule decides,
 * and what only the large ones excuse is in doubt. */
static void narrow_own_allowances(const struct output *output, struct block *block)
{
    for (size_t i = 0; i < block->count; i++)
        block->own[i] = output->flat.absolute +
                        output->flat.relative * (fabs(block->truth[i]) + output->low_scale);
}

/* A double cannot tell neighbouring 64-bit integers apart. */
static void set_wide_integer_errors(const struct output *output, const uint64_t *elements,
                                    struct block *block)
{
    uint64_t bias = dtype_is_signed(output->spec->type) ? UINT64_C(1) << 63 : 0;
    for (size_t i = 0; i < block->count; i++) {
        uint64_t actual = elements[i] ^ bias;
        uint64_t truth = ((const uint64_t *)output->truth)[block->at + i] ^ bias;
        block->error[i] = (double)(MAX(actual, truth) - MIN(actual, truth));
    }
}

static void set_errors(const struct output *output, struct block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        double actual = block->actual[i], truth = block->truth[i];
        block->error[i] = fabs(actual - truth);
        if (isfinite(block->error[i]))
            continue;
        bool right = actual == truth || (output->flat.allow_nan && isnan(actual) && isnan(truth));
        block->error[i] = right ? 0 : INFINITY;
        block->own[i] = block->most[i] = 0;
    }
}

void block_load_from(const struct output *output, const void *actual, size_t at, size_t end,
                     struct block *block)
{
    enum dtype type = output->spec->type;
    size_t offset = at * dtype_size(type), count = MIN(BLOCK_ELEMENTS, end - at);
    block->at = at;
    block->count = count;
    dtype_load(type, actual, block->actual, count);
    dtype_load(type, output->truth ? (const char *)output->truth + offset : actual, block->truth,
               count);
    if (output->before)
        dtype_load(type, (const char *)output->before + offset, block->before, count);
    if (output->rule == RULE_MEASURED)
        dtype_load(DTYPE_f64, (const double *)output->sensitivity->moves.data + at, block->moves,
                   count);
    if (output->rule == RULE_MEASURED)
        set_measured_allowances(output, block);
    else
        set_flat_allowances(output, block);
    if (output->rule == RULE_FLAT && output->by_default && !output->one_bulk &&
        !dtype_is_fp8(type) && output->low_scale < output->scale)
        narrow_own_allowances(output, block);
    set_errors(output, block);
    if (output->truth && (type == DTYPE_i64 || type == DTYPE_u64))
        set_wide_integer_errors(output, actual, block);
}

void block_load(const struct output *output, size_t at, size_t end, struct block *block)
{
    block_load_from(output, (const char *)output->actual + at * dtype_size(output->spec->type), at,
                    end, block);
}
