/* A sequential test of whether a candidate is slower than a baseline, from pairs of blocks of
 * samples. docs/gates.md gives the method.
 *
 * A coin decides which side of each pair goes first. Whatever the machine's noise, a pair's ratio
 * is then as likely to fall above the true ratio as below it, so a bet on either side is fair.
 * By Ville's inequality a fair bet multiplies its stake by 1 / alpha with a chance of at most
 * alpha, however long it goes on. The interval is every ratio that has not lost such a bet. */
#pragma once

#include "base/memory.h"

enum side { SIDE_BASELINE, SIDE_CANDIDATE, SIDE_COUNT };

enum paired_outcome { PAIRED_UNDECIDED, PAIRED_SLOWER, PAIRED_WITHIN, PAIRED_FASTER };

/* The most samples that one side takes before it is the other's turn. */
enum { PAIRED_TURN_LIMIT = 10 };

struct paired_rule {
    double threshold; /* 0.02 lets the candidate be 2% slower */
    double alpha;     /* the chance of a false alarm, over all cases together */
    int64_t cases;
    double tick_ns, launch_ns; /* the timer's step, and about how long a launch is; or both 0 */
};

struct paired_test {
    struct paired_rule rule;
    LIST(double) ratios; /* one a pair, candidate over baseline, sorted */
    size_t block;        /* each side's samples in the next pair */
    double step;         /* how far one tick in one sample moves the ratio of the first pair */
    size_t over, under;  /* pairs on each side of the threshold, since the block last grew */
};

struct paired_estimate {
    double ratio;     /* the median */
    double low, high; /* 0 and infinity while there are too few pairs */
    enum paired_outcome outcome;
};

/* `affordable` is how many more samples of each side there is time for. */
void paired_start(struct paired_test *test, struct paired_rule rule, double affordable);
void paired_clear(struct paired_test *test);

/* The next pair is paired_turns() turns of paired_turn_samples() samples. `first` is the coin. */
size_t paired_turns(const struct paired_test *test);
size_t paired_turn_samples(const struct paired_test *test);
enum side paired_turn_side(size_t turn, enum side first);

/* Adds a pair, of `test->block` samples a side. The block may grow. */
void paired_add(struct paired_test *test, const int64_t *baseline_ns, const int64_t *candidate_ns,
                double affordable);

/* Whether to stop. A few more pairs than can decide are taken even if they are not affordable. */
bool paired_finished(const struct paired_test *test, double affordable);

/* What an interval says of a threshold. A NaN end decides nothing. */
enum paired_outcome paired_outcome(double low, double high, double threshold);

/* Valid whenever, and for whatever reason, sampling stopped. It needs at least one pair. */
struct paired_estimate paired_estimate(const struct paired_test *test);
