/* Each element is first held to its allowance. An output that keeps within it is then asked three
 * questions about its errors as a whole, since a bug can be as small as rounding but seldom looks
 * like it: whether its small elements have kept their values, whether the errors lean one way, and,
 * for an update in place, whether the change is the right one. */
#include "worker/check/assess.h"

#include <math.h>

enum {
    LEAST_PATTERN = 8, /* fewer elements than this can agree by chance */
    LONG_SUM = 64,
};

bool is_many(const struct output *output, size_t count)
{
    return count >= MAX(output->count / 100, LEAST_PATTERN);
}

bool is_lost_to_zero(const struct output *output, const struct block *block, size_t i)
{
    return block->actual[i] == 0 && block->error[i] > output->flat.absolute &&
           block->error[i] >= smallest_normal(output->spec->type) &&
           dtype_is_float(output->spec->type);
}

/* Whether an element needs the size of others to excuse it. Near the end of a type's range, a step
 * on the way to the result may have underflowed. And a truth of 0 may be the reference's own loss. */
static bool borrows(const struct output *output, const struct block *block, size_t i)
{
    enum dtype type = output->spec->type;
    double error = block->error[i];
    if (error <= block->own[i] || error <= smallest_normal(type) * (type == DTYPE_f16 ? 1 : 1024))
        return false;
    return block->truth[i] != 0 || error > least_relative(type == DTYPE_f64 ? type : DTYPE_f32) *
                                               output_ordinary_size(output);
}

struct element_counts {
    struct tally wrong, wrong_zeros, nan, zeros, borrowers, borrowing_zeros;
    double largest_borrowed;
    /* Of the elements other than zeros whose errors are about as large as the borrowers': */
    size_t witnesses, keep_digits, too_large;
};

struct element_pass {
    const struct output *output;
    double witness_error; /* about which witnesses' errors lie; 0 when they are not wanted */
    struct element_counts parts[PART_LIMIT];
};

static void count_block(const struct element_pass *pass, const struct block *block,
                        struct element_counts *counts)
{
    const struct output *output = pass->output;
    double least = least_relative(output->spec->type);
    for (size_t i = 0; i < block->count; i++) {
        double error = block->error[i], size = fabs(block->truth[i]);
        if (error < 16 * pass->witness_error && 16 * error > pass->witness_error &&
            error > least * size && block->actual[i] != 0) {
            counts->witnesses++;
            counts->keep_digits += error <= size / 4;
            counts->too_large += fabs(block->actual[i]) > size;
        }
        if (error <= block->own[i] && block->actual[i] != 0)
            continue;
        bool zero = is_lost_to_zero(output, block, i);
        tally_add(&counts->zeros, zero, block->at + i);
        if (error > block->most[i]) {
            tally_add(&counts->wrong, 1, block->at + i);
            tally_add(&counts->wrong_zeros, zero, block->at + i);
            tally_add(&counts->nan, !!isnan(block->actual[i]), block->at + i);
        } else if (borrows(output, block, i)) {
            tally_add(&counts->borrowers, 1, block->at + i);
            tally_add(&counts->borrowing_zeros, zero, block->at + i);
            counts->largest_borrowed = MAX(counts->largest_borrowed, error);
        }
    }
}

/* The truth has been checked for NaN, so the same bits are right. With no truth, all else is. */
static bool is_plainly_right(const struct output *output, size_t at, size_t end)
{
    size_t size = dtype_size(output->spec->type), count = MIN(BLOCK_ELEMENTS, end - at);
    const char *actual = (const char *)output->actual + at * size;
    if (output->truth)
        return memcmp(actual, (const char *)output->truth + at * size, count * size) == 0;
    double values[BLOCK_ELEMENTS];
    bool has_nan = false;
    dtype_load(output->spec->type, actual, values, count);
    for (size_t i = 0; i < count; i++)
        has_nan |= isnan(values[i]) != 0;
    return !has_nan;
}

static void count_part(void *context, size_t part, size_t start, size_t end)
{
    struct element_pass *pass = context;
    struct element_counts counts = {0};
    struct block block;
    for (size_t at = start; at < end; at += BLOCK_ELEMENTS) {
        if (is_plainly_right(pass->output, at, end))
            continue;
        block_load(pass->output, at, end, &block);
        count_block(pass, &block, &counts);
    }
    pass->parts[part] = counts;
}

static struct element_counts count_elements(const struct output *output, double witness_error)
{
    struct element_pass pass = {output, witness_error};
    struct element_counts total = {0};
    host_parallel(output->count, count_part, &pass);
    for (const struct element_counts *part = pass.parts; part < pass.parts + PART_LIMIT; part++) {
        tally_add(&total.wrong, part->wrong.count, part->wrong.first);
        tally_add(&total.wrong_zeros, part->wrong_zeros.count, part->wrong_zeros.first);
        tally_add(&total.nan, part->nan.count, part->nan.first);
        tally_add(&total.zeros, part->zeros.count, part->zeros.first);
        tally_add(&total.borrowers, part->borrowers.count, part->borrowers.first);
        tally_add(&total.borrowing_zeros, part->borrowing_zeros.count, part->borrowing_zeros.first);
        total.largest_borrowed = fmax(total.largest_borrowed, part->largest_borrowed);
        total.witnesses += part->witnesses;
        total.keep_digits += part->keep_digits;
        total.too_large += part->too_large;
    }
    return total;
}

/* A formula such as 1 + erf(x) cancels, and leaves errors of one size in its tail: they wipe out
 * the smallest elements, and only blur those a little larger, in both directions. A clamp, a flush
 * to zero or a wrong branch wipes elements out and leaves the larger ones alone. */
static void assess_small_elements(const struct output *output, const struct element_counts *counts,
                                  struct assessment *assessment)
{
    if (counts->borrowers.count < LEAST_PATTERN)
        return;
    struct element_counts seen = count_elements(output, counts->largest_borrowed);
    bool blurred = seen.witnesses && 5 * seen.keep_digits >= 2 * seen.witnesses;
    bool both_ways = 16 * MIN(seen.too_large, seen.witnesses - seen.too_large) >= seen.witnesses;
    /* In 16 bits, the size of others excuses a great deal, so using much of that counts too. */
    bool narrow = dtype_size(output->spec->type) < 4;
    bool large = counts->largest_borrowed >
                 2 * rounding_unit(output->spec->type) * output_ordinary_size(output);
    int signs_of_a_bug = 2 * !blurred + narrow * (!both_ways + large);
    if (signs_of_a_bug >= 2 && is_many(output, counts->borrowers.count)) {
        assessment->flaw = FLAW_SMALL;
        assessment->wrong = counts->borrowers;
        assessment->all_zeros = counts->borrowing_zeros.count == counts->borrowers.count;
    } else if (signs_of_a_bug >= 2 ||
               (signs_of_a_bug && is_many(output, counts->borrowers.count))) {
        assessment->doubts.small = counts->largest_borrowed;
    }
}

/* The errors, summed with a sign that says which way each leans. Every sum is weighted so that no
 * few large elements rule it. */
struct lean {
    double signed_errors, errors, sizes;
};

struct trends {
    struct lean outward, upward, onward; /* from zero, and along the true change */
    double moves;                        /* the sensitivities, weighted as `outward` is */
    /* The errors beyond the last rounding: in terms of each element's sum, and over its size. */
    double in_terms, relative;
    size_t summed, differing, changed;
    size_t leaning_blocks; /* whose own errors nearly all lie to one side */
    double block_biases;   /* the sum of the sizes of their mean errors */
};

static void lean_add(struct lean *lean, double weight, double error, double size)
{
    lean->signed_errors += weight * error;
    lean->errors += weight * fabs(error);
    lean->sizes += weight * size;
}

static void add_trends(const struct output *output, const struct block *block,
                       struct trends *trends)
{
    enum dtype type = output->spec->type;
    double ordinary = output_ordinary_size(output) + smallest_normal(type);
    double other[BLOCK_ELEMENTS];
    if (output->other)
        dtype_load(type, (const char *)output->other + block->at * dtype_size(type), other,
                   block->count);
    for (size_t i = 0; i < block->count; i++) {
        double truth = block->truth[i], size = fabs(truth), weight = 1 / (size + ordinary);
        double excess = fmax(block->error[i] - output->flat.absolute, 0);
        double error = copysign(excess, block->actual[i] - truth);
        double moves = output->rule == RULE_MEASURED ? block->moves[i] : 0;
        /* An element that is the same for other inputs is a mask or padding. */
        if (!isfinite(truth) || !isfinite(error) || (!error && output->other && other[i] == truth))
            continue;
        trends->differing += error != 0;
        lean_add(&trends->outward, size * weight * weight, truth < 0 ? -error : error, size);
        lean_add(&trends->upward, weight, error, size + ordinary);
        trends->moves += size * weight * weight * moves;
        /* One term of a sum of n moves it by its sensitivity over sqrt(n), or by its mean. */
        double term = fmax(moves / sqrt(output->terms), size / output->terms);
        trends->summed += term > 0;
        double beyond_rounding = fmax(excess - 2 * rounding_unit(type) * size, 0);
        trends->in_terms += term > 0 ? beyond_rounding / term : 0;
        trends->relative += term > 0 ? beyond_rounding / (moves + size) : 0;
        double change = output->before ? truth - block->before[i] : 0;
        if (change == 0 || !isfinite(change))
            continue;
        trends->changed++;
        lean_add(&trends->onward, 1 / (size + fabs(change)), change < 0 ? -error : error,
                 fabs(change));
    }
}

size_t trend_block_count(const struct output *output)
{
    return MIN(howmany(output->count, BLOCK_ELEMENTS), TREND_BLOCKS);
}

size_t trend_block_start(const struct output *output, size_t number)
{
    return number * howmany(output->count, BLOCK_ELEMENTS) / trend_block_count(output) *
           BLOCK_ELEMENTS;
}

static double one_sidedness(const struct lean *lean)
{
    return lean->errors > 0 ? lean->signed_errors / lean->errors : 0;
}

static double mean_error(const struct lean *lean)
{
    return lean->sizes > 0 ? lean->signed_errors / lean->sizes : 0;
}

/* The size of the mean error that was added between two sums, or 0 unless nearly all of it has one sign. */
static double bias_between(const struct lean *earlier, const struct lean *later)
{
    struct lean added = {later->signed_errors - earlier->signed_errors,
                         later->errors - earlier->errors, later->sizes - earlier->sizes};
    return fabs(one_sidedness(&added)) > 0.8 ? fabs(mean_error(&added)) : 0;
}

/* `gathered` is NULL, or stands for `actual` as in assess_screened(). */
static struct trends find_trends(const struct output *output, const char *gathered)
{
    struct trends trends = {0};
    struct block block;
    size_t size = dtype_size(output->spec->type);
    for (size_t i = 0; i < trend_block_count(output); i++) {
        size_t at = trend_block_start(output, i);
        const char *actual = gathered ? gathered + i * BLOCK_ELEMENTS * size
                                      : (const char *)output->actual + at * size;
        block_load_from(output, actual, at, output->count, &block);
        struct trends earlier = trends;
        add_trends(output, &block, &trends);
        double bias = fmax(bias_between(&earlier.outward, &trends.outward),
                           bias_between(&earlier.upward, &trends.upward));
        if (bias > 0 && trends.differing >= earlier.differing + 2 * (size_t)LEAST_PATTERN) {
            trends.leaning_blocks++;
            trends.block_biases += bias;
        }
    }
    return trends;
}

/* Right code leans too: by a constant that was rounded, more so where the result is sensitive, and
 * by the small terms that a long sum absorbs. A bias beyond those is a fault. */
static void assess_bias(const struct output *output, const struct trends *trends,
                        const struct lean *lean, struct assessment *assessment)
{
    enum dtype type = output->spec->type;
    bool narrow = dtype_size(type) < 4;
    double unit = rounding_unit(type), bias = fabs(mean_error(lean));
    double sided = fabs(one_sidedness(lean));
    double terms = fmax(output->terms, output->sensitivity ? output->sensitivity->terms : 0);
    double sensitive = trends->outward.sizes > 0 ? trends->moves / trends->outward.sizes : 0;
    double absorbed = (type == DTYPE_f64 ? unit : rounding_unit(DTYPE_f32)) * terms / 6;
    double limit = narrow ? 1.25 * unit : least_relative(type);
    /* Many small steps can each lean by a rounding, but not by much of the change that they make. */
    if (output_takes_steps(output))
        limit =
            fmin(limit, fmax(6 * unit, output->usual_change / output_ordinary_size(output) / 50));
    double noticed = narrow ? unit / 50 : output->before ? 2 * unit : least_relative(type) / 14;
    /* Elements that all share one sum, as a scan's do, share its random error too. */
    if (2 * terms > (double)output->count)
        noticed += rounding_unit(type == DTYPE_f64 ? type : DTYPE_f32) * sqrt(terms);
    if (trends->differing < 2 * (size_t)LEAST_PATTERN)
        return;
    if (sided > 0.6 && bias > fmax(limit, absorbed) + (narrow ? 0.5 : 2) * unit * sensitive)
        assessment->flaw = FLAW_BIAS;
    else if (sided > 0.8 && bias > noticed + (narrow ? 0 : unit * sensitive) &&
             !assessment->doubts.bias)
        assessment->doubts.bias = mean_error(lean);
}

/* A wrong mean or norm of a long row moves the whole row by less than 16 bits allow, and the rows' errors cancel.
 * Rounding a right one to the output's type moves a row by about 0.4 of a unit on average. */
static void assess_rows(const struct output *output, const struct trends *trends,
                        struct assessment *assessment)
{
    double bias = trends->block_biases / (double)MAX(trends->leaning_blocks, 1);
    if (dtype_size(output->spec->type) < 4 &&
        2 * trends->leaning_blocks > trend_block_count(output) &&
        bias > 0.55 * rounding_unit(output->spec->type))
        assessment->doubts.rows = bias;
}

static bool change_is_off_by(const struct trends *trends, double share)
{
    return trends->changed >= LEAST_PATTERN && fabs(mean_error(&trends->onward)) > share;
}

/* An update of a step or two in the last digit is within any allowance, and so is leaving it out.
 * Summed over the elements, the change that was made must still be the true one. */
static void assess_update(const struct trends *trends, struct assessment *assessment)
{
    if (change_is_off_by(trends, 0.45))
        assessment->flaw = FLAW_UPDATE;
    else if (change_is_off_by(trends, 0.04) && fabs(one_sidedness(&trends->onward)) > 0.8)
        assessment->doubts.update = mean_error(&trends->onward);
}

/* Whether the output is a hundred times nearer to the truth for coarse inputs than to the truth. */
static bool matches_coarse_truth(const struct output *output)
{
    double from_truth = 0, from_coarse = 0;
    struct block block;
    if (!output->sensitivity->has_coarse)
        return false;
    block_load(output, 0, output->count, &block);
    for (size_t i = 0; i < block.count; i++) {
        from_truth += fmax(block.error[i] - output->flat.absolute, 0);
        from_coarse += fabs(block.actual[i] - output->sensitivity->coarse[i]) +
                       rounding_unit(DTYPE_f32) * fabs(block.actual[i]);
    }
    return from_truth > 100 * from_coarse;
}

/* A long sum's allowance is for the worst order of adding, and most kernels use little of it. One
 * that uses enough to hide a dropped term, or inputs of half precision, is in doubt. */
static void assess_long_sums(const struct output *output, const struct trends *trends,
                             struct assessment *assessment)
{
    double terms = trends->in_terms / (double)MAX(trends->summed, 1);
    if (matches_coarse_truth(output))
        assessment->flaw = FLAW_COARSE;
    else if (terms > 0.07 || (output->sensitivity->has_coarse &&
                              trends->relative > 0x1p-18 * (double)trends->summed))
        assessment->doubts.terms = terms;
}

static void assess_trends(const struct output *output, const struct trends *trends,
                          struct assessment *assessment)
{
    assess_bias(output, trends, &trends->outward, assessment);
    assess_bias(output, trends, &trends->upward, assessment);
    assess_rows(output, trends, assessment);
    assess_update(trends, assessment);
    if (output->rule == RULE_MEASURED && output->terms >= LONG_SUM)
        assess_long_sums(output, trends, assessment);
}

static void unsettle_if_in_doubt(const struct output *output, struct assessment *assessment)
{
    if (output->rule == RULE_QUICK && (assessment->flaw || assessment->doubts.bias))
        assessment->flaw = FLAW_UNSETTLED;
}

struct assessment assess_screened(const struct output *output, const void *blocks)
{
    struct assessment assessment = {0};
    struct trends trends = find_trends(output, blocks);
    assess_trends(output, &trends, &assessment);
    unsettle_if_in_doubt(output, &assessment);
    return assessment;
}

struct assessment assess(const struct output *output)
{
    struct assessment assessment = {0};
    bool is_float = dtype_is_float(output->spec->type);
    if (!output->truth && !is_float)
        return assessment;
    struct element_counts counts = count_elements(output, 0);
    if (counts.wrong.count)
        assessment = (struct assessment){FLAW_ELEMENTS, counts.wrong, counts.nan,
                                         counts.wrong_zeros.count == counts.wrong.count};
    else if (output->rule == RULE_MEASURED && output_takes_steps(output))
        assessment.doubts.steps = counts.largest_borrowed;
    else if (output->rule == RULE_MEASURED)
        assess_small_elements(output, &counts, &assessment);
    else if (is_many(output, counts.zeros.count))
        assessment = (struct assessment){FLAW_SMALL, counts.zeros, .all_zeros = true};
    else
        assessment.doubts.small = counts.largest_borrowed;
    if (!is_float || !output->truth || counts.nan.count)
        return assessment;

    if (assessment.flaw || output->by_default) {
        struct trends trends = find_trends(output, NULL);
        double outward = one_sidedness(&trends.outward), upward = one_sidedness(&trends.upward);
        if (trends.differing >= 2 * (size_t)LEAST_PATTERN)
            assessment.lean = fabs(outward) > fabs(upward) ? outward : upward;
        assessment.wrong_change = change_is_off_by(&trends, 0.2);
        if (!assessment.flaw)
            assess_trends(output, &trends, &assessment);
        if (assessment.flaw && !assessment.wrong.count)
            assessment.wrong =
                values_differ(output->spec->type, output->actual, output->truth, output->count);
    }
    unsettle_if_in_doubt(output, &assessment);
    return assessment;
}

bool assessment_blames(const struct assessment *assessment, const struct output *output,
                       const struct block *block, size_t i)
{
    switch (assessment->flaw) {
    case FLAW_ELEMENTS:
        return block->error[i] > block->most[i];
    case FLAW_SMALL:
        return output->rule == RULE_MEASURED ? borrows(output, block, i)
                                             : is_lost_to_zero(output, block, i);
    default:
        return assessment->flaw && block->error[i] > 0;
    }
}
