#include "stats/paired.h"

#include "stats/summary.h"

#include <math.h>

/* The share of its wealth that a bet stakes on each pair. */
#define STAKE 0.4

enum {
    BLOCK_LIMIT = 64 * PAIRED_TURN_LIMIT,
    PAIR_LIMIT = 1500, /* so that a side's samples number under a million */
    /* With the fewest pairs that can decide, the interval reaches to the wildest of them. */
    SPARE_PAIRS = 10,
};

/* The fewest wins, of that many pairs, that multiply a bet's wealth by 1 / alpha. */
static size_t wins_needed(size_t pairs, double alpha)
{
    double gain = log(1 + STAKE), loss = -log(1 - STAKE);
    return (size_t)ceil((-log(alpha) + (double)pairs * loss) / (gain + loss));
}

/* Any one case can fail a gate, so they share alpha. A pass needs them all, so it is not shared. */
static double case_alpha(const struct paired_rule *rule)
{
    return rule->alpha / (double)rule->cases;
}

static size_t least_pairs(const struct paired_rule *rule)
{
    return (size_t)ceil(-log(case_alpha(rule)) / log(1 + STAKE));
}

static double affordable_block(const struct paired_test *test, double affordable)
{
    return affordable / (double)(least_pairs(&test->rule) + SPARE_PAIRS);
}

/* A block's mean moves in steps of the timer's tick over its length, and the median of such ratios
 * cannot fall between two steps. So blocks are made long enough that a step is small beside the
 * threshold, and the interval is widened by half a step. */
void paired_start(struct paired_test *test, struct paired_rule rule, double affordable)
{
    *test = (struct paired_test){rule};
    double most = fmin(BLOCK_LIMIT, affordable_block(test, affordable));
    double tick = rule.tick_ns / fmax(rule.launch_ns, 1);
    test->block = (size_t)fmax(1, fmin(PAIRED_TURN_LIMIT, most));
    while (tick / (double)test->block > rule.threshold / 4 && 2 * (double)test->block <= most)
        test->block *= 2;
    test->step = tick / (double)test->block;
}

void paired_clear(struct paired_test *test)
{
    free(test->ratios.items);
    *test = (struct paired_test){0};
}

size_t paired_turn_samples(const struct paired_test *test)
{
    size_t samples = test->block;
    while (samples > PAIRED_TURN_LIMIT)
        samples /= 2;
    return samples;
}

size_t paired_turns(const struct paired_test *test)
{
    return SIDE_COUNT * test->block / paired_turn_samples(test);
}

/* A B B A, again and again, which cancels a steady drift and a cost of going second. */
enum side paired_turn_side(size_t turn, enum side first)
{
    return (first + (turn + 1) / 2) % SIDE_COUNT;
}

static void insert_ratio(struct paired_test *test, double ratio)
{
    double *place = LIST_ADD(test->ratios);
    for (; place > test->ratios.items && place[-1] > ratio; place--)
        place[0] = place[-1];
    *place = ratio;
}

/* Pairs that disagree win a bet slowly or never; longer blocks make each of them surer. */
static void grow_if_noisy(struct paired_test *test, double affordable)
{
    size_t dissent = MIN(test->over, test->under);
    bool noisy = dissent >= 2 && 6 * dissent >= test->over + test->under;
    size_t doubled = 2 * test->block;
    if (noisy && doubled <= BLOCK_LIMIT && (double)doubled <= affordable_block(test, affordable)) {
        test->block = doubled;
        test->over = test->under = 0;
    }
}

void paired_add(struct paired_test *test, const int64_t *baseline_ns, const int64_t *candidate_ns,
                double affordable)
{
    double ratio = fmax(trimmed_mean(candidate_ns, test->block, test->rule.tick_ns), 1) /
                   fmax(trimmed_mean(baseline_ns, test->block, test->rule.tick_ns), 1);
    insert_ratio(test, ratio);
    ++*(ratio > 1 + test->rule.threshold ? &test->over : &test->under);
    grow_if_noisy(test, affordable);
}

enum paired_outcome paired_outcome(double low, double high, double threshold)
{
    double limit = 1 + threshold;
    return low > limit        ? PAIRED_SLOWER
           : high < 1 / limit ? PAIRED_FASTER
           : high <= limit    ? PAIRED_WITHIN
                              : PAIRED_UNDECIDED;
}

struct paired_estimate paired_estimate(const struct paired_test *test)
{
    const double *ratios = test->ratios.items;
    size_t pairs = test->ratios.count;
    size_t above = wins_needed(pairs, case_alpha(&test->rule));
    size_t below = wins_needed(pairs, test->rule.alpha);
    double low = above <= pairs ? fmax(ratios[pairs - above] - test->step / 2, 0) : 0;
    double high = below <= pairs ? ratios[below - 1] + test->step / 2 : INFINITY;
    return (struct paired_estimate){percentile(ratios, pairs, 0.5), low, high,
                                    paired_outcome(low, high, test->rule.threshold)};
}

bool paired_finished(const struct paired_test *test, double affordable)
{
    size_t pairs = test->ratios.count, least = least_pairs(&test->rule);
    if (pairs < least)
        return false;
    if (pairs >= PAIR_LIMIT)
        return true;
    bool decided = paired_estimate(test).outcome != PAIRED_UNDECIDED;
    bool out_of_time = affordable < (double)test->block;
    return pairs >= least + SPARE_PAIRS ? decided || out_of_time : decided && out_of_time;
}
