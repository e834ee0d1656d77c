/* The gate's test: its arithmetic, and its error rates on simulated machines that misbehave. */
#include "random.h"
#include "stats/paired.h"
#include "unit.h"

#define THRESHOLD 0.005
#define ALPHA 0.01
#define LAUNCH_NS 1e6
enum { AFFORDABLE = 2000, BRIEF = 720 }; /* samples of each side that there is time for */

static void add_pairs(struct paired_test *test, int count, int64_t candidate_ns)
{
    while (count--)
        paired_add(test, &(int64_t){1000}, &candidate_ns, 0);
}

static enum paired_outcome outcome_of(int64_t cases, int slow_pairs, int equal_pairs)
{
    SCOPED(paired_clear) struct paired_test test;
    paired_start(&test, (struct paired_rule){0.02, ALPHA, cases}, 0);
    add_pairs(&test, slow_pairs, 1030);
    add_pairs(&test, equal_pairs, 1000);
    return paired_estimate(&test).outcome;
}

static void test_outcomes_are_those_of_the_bet(void **state)
{
    for (int cases = 1; cases <= 100; cases *= 10)
        for (int hits = 0; hits < 60; hits++)
            for (int misses = !hits; misses < 60; misses++) {
                bool fails = pow(1.4, hits) * pow(0.6, misses) >= cases / ALPHA;
                bool passes = pow(1.4, misses) * pow(0.6, hits) >= 1 / ALPHA;
                assert_int_equal(outcome_of(cases, hits, misses), fails    ? PAIRED_SLOWER
                                                                  : passes ? PAIRED_WITHIN
                                                                           : PAIRED_UNDECIDED);
            }
}

static void test_the_interval_is_two_order_statistics(void **state)
{
    SCOPED(paired_clear) struct paired_test test;
    paired_start(&test, (struct paired_rule){0.02, ALPHA, 1}, 0);
    for (int i = 0; i < 25; i++) {
        assert_int_equal(i >= 14, i && isfinite(paired_estimate(&test).high));
        add_pairs(&test, 1, 501 + i * 7 % 25);
    }
    /* 1.4^21 * 0.6^4 is 152, and 1.4^20 * 0.6^5 is 65. */
    struct paired_estimate estimate = paired_estimate(&test);
    assert_near(estimate.low, 0.505, 1e-12);
    assert_near(estimate.ratio, 0.513, 1e-12);
    assert_near(estimate.high, 0.521, 1e-12);
    assert_int_equal(estimate.outcome, PAIRED_FASTER);
}

/* The exact chance that a case ever fails, if each pair is a hit by a fair coin. */
static double chance_of_alarm(struct paired_rule rule)
{
    enum { PAIRS = 1500 };
    SCOPED(paired_clear) struct paired_test test;
    double by_misses[PAIRS + 1] = {1}, alarm = 0;
    paired_start(&test, rule, 0);
    for (int pairs = 1; pairs <= PAIRS; pairs++) {
        /* With ratios of 1, 2, 3..., the interval's low end is the fewest misses that spare it. */
        add_pairs(&test, 1, INT64_C(1000) * pairs);
        for (int misses = pairs; misses >= 0; misses--)
            by_misses[misses] = (by_misses[misses] + (misses ? by_misses[misses - 1] : 0)) / 2;
        for (long misses = lround(paired_estimate(&test).low); misses-- > 0;) {
            alarm += by_misses[misses];
            by_misses[misses] = 0;
        }
    }
    return alarm;
}

static void test_cases_and_shards_share_one_alpha(void **state)
{
    for (int shards = 1; shards <= 8; shards *= 8)
        for (int cases = 1; cases <= 400; cases *= 20) {
            struct paired_rule rule = {THRESHOLD, ALPHA / shards, cases};
            double total = shards * cases * chance_of_alarm(rule);
            assert_true(total <= ALPHA && total > ALPHA / 2);
        }
}

struct machine {
    const char *name;
    double noise, correlation; /* of one sample, and between neighbours */
    double drift;              /* a sample */
    double slow_mode, switch_chance;
    double second_penalty; /* for every other turn */
    double tick_ns;        /* of its timer; a launch takes LAUNCH_NS */

    struct random random;
    double level, wander;
    bool slow;
};

static const struct machine machines[] = {
    {"quiet", .noise = 0.002},
    {"noisy", .noise = 0.02},
    {"drift", .noise = 0.005, .drift = 0.0005},
    {"correlated noise", .noise = 0.01, .correlation = 0.95},
    {"two modes", .noise = 0.005, .slow_mode = 0.2, .switch_chance = 0.005},
    {"a penalty for going second", .noise = 0.005, .second_penalty = 0.03},
};

static int64_t sample(struct machine *machine, double ratio, size_t turn)
{
    machine->level += machine->drift;
    machine->wander = random_follow(&machine->random, machine->wander, machine->correlation);
    machine->slow ^= random_uniform(&machine->random) < machine->switch_chance;
    double time_ns =
        LAUNCH_NS * ratio *
        exp(machine->level + machine->noise * machine->wander + machine->slow * machine->slow_mode +
            (double)(turn % 2) * machine->second_penalty);
    double tick_ns = machine->tick_ns;
    return llround(tick_ns ? tick_ns * floor(time_ns / tick_ns + random_uniform(&machine->random))
                           : time_ns);
}

static void take_pair(struct paired_test *test, struct machine *machine, double ratio,
                      double *affordable)
{
    int64_t samples[SIDE_COUNT][AFFORDABLE];
    size_t taken[SIDE_COUNT] = {0};
    enum side first = random_uniform(&machine->random) < 0.5;
    for (size_t turn = 0; turn < paired_turns(test); turn++) {
        enum side side = paired_turn_side(turn, first);
        for (size_t i = 0; i < paired_turn_samples(test); i++)
            samples[side][taken[side]++] =
                sample(machine, side == SIDE_CANDIDATE ? ratio : 1, turn);
    }
    require(taken[0] == test->block && taken[1] == test->block, "the turns do not fill a block");
    *affordable -= (double)test->block;
    paired_add(test, samples[SIDE_BASELINE], samples[SIDE_CANDIDATE], *affordable);
}

struct rates {
    double failed, passed, covered, block;
};

static struct rates simulate(struct machine machine, double ratio, int gates, double budget)
{
    struct rates sums = {0};
    machine.random = (struct random){{7, 8, 9}};
    for (int gate = 0; gate < gates; gate++) {
        SCOPED(paired_clear) struct paired_test test;
        double affordable = budget;
        machine.level = 0;
        paired_start(&test, (struct paired_rule){THRESHOLD, ALPHA, 1, machine.tick_ns, LAUNCH_NS},
                     affordable);
        while (!paired_finished(&test, affordable))
            take_pair(&test, &machine, ratio, &affordable);
        struct paired_estimate estimate = paired_estimate(&test);
        sums.failed += estimate.outcome == PAIRED_SLOWER;
        sums.passed += estimate.outcome >= PAIRED_WITHIN;
        sums.covered += estimate.low <= ratio && ratio <= estimate.high;
        sums.block += (double)test.block;
    }
    struct rates rates = {sums.failed / gates, sums.passed / gates, sums.covered / gates,
                          sums.block / gates};
    print_message("%-27s ratio %.3f: failed %.4f, passed %.4f, covered %.4f, block %.0f\n",
                  machine.name, ratio, rates.failed, rates.passed, rates.covered, rates.block);
    return rates;
}

/* The hardest case: a candidate that is exactly as slow as it may be. It uses its whole budget,
 * so a brief one keeps this quick; chance_of_alarm() covers the longest. */
static void test_errors_at_the_threshold_stay_under_alpha(void **state)
{
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
        struct rates rates = simulate(machines[i], 1 + THRESHOLD, 1500, BRIEF);
        assert_true(rates.failed <= ALPHA);
        assert_true(rates.passed <= ALPHA);
        assert_true(rates.covered >= 1 - 2 * ALPHA);
    }
}

static void test_identical_code_passes_and_slower_code_fails(void **state)
{
    for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
        struct rates same = simulate(machines[i], 1, 200, AFFORDABLE);
        assert_true(same.failed == 0 && same.passed >= 0.95);
        struct rates slower = simulate(machines[i], 1.01, 200, AFFORDABLE);
        assert_true(slower.passed == 0 && slower.failed >= 0.95);
    }
}

/* A launch is about five ticks long, as a 5 µs kernel is on a timer of 1,024 ns. */
static void test_a_coarse_timer_keeps_both_rates(void **state)
{
    for (int step = 0; step < 3; step++) {
        struct machine machine = {"a coarse timer", .noise = 0.005,
                                  .tick_ns = LAUNCH_NS / (4.97 + 0.265 * step)};
        struct rates same = simulate(machine, 1, 20, 60000);
        assert_true(same.failed == 0 && same.passed >= 0.9);
        struct rates slower = simulate(machine, 1.01, 20, 60000);
        assert_true(slower.passed == 0 && slower.failed >= 0.9);
        struct rates edge = simulate(machine, 1 + THRESHOLD, 100, 4000);
        assert_true(edge.failed <= ALPHA && edge.passed <= ALPHA);
    }
}

static void test_blocks_grow_only_for_noise(void **state)
{
    assert_near(simulate(machines[0], 1, 50, AFFORDABLE).block, PAIRED_TURN_LIMIT, 0);
    assert_true(simulate(machines[1], 1, 50, AFFORDABLE).block >= 2 * PAIRED_TURN_LIMIT);
}

static void test_a_slow_kernel_takes_the_fewest_samples_that_decide(void **state)
{
    SCOPED(paired_clear) struct paired_test test;
    paired_start(&test, (struct paired_rule){0.02, ALPHA, 1}, 3);
    assert_int_equal(test.block, 1);
    while (!paired_finished(&test, 0))
        add_pairs(&test, 1, 1000);
    assert_int_equal(test.ratios.count, 14);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_outcomes_are_those_of_the_bet),
        cmocka_unit_test(test_the_interval_is_two_order_statistics),
        cmocka_unit_test(test_errors_at_the_threshold_stay_under_alpha),
        cmocka_unit_test(test_cases_and_shards_share_one_alpha),
        cmocka_unit_test(test_identical_code_passes_and_slower_code_fails),
        cmocka_unit_test(test_a_coarse_timer_keeps_both_rates),
        cmocka_unit_test(test_blocks_grow_only_for_noise),
        cmocka_unit_test(test_a_slow_kernel_takes_the_fewest_samples_that_decide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
