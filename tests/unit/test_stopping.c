#include "random.h"
#include "stats/stopping.h"
#include "unit.h"

static const struct stopping_rule usual = {
    .precision = 0.005, .tick_ns = 32, .least_s = 0.02, .budget_s = 1, .limit = 100000};

struct source {
    double level_ns, noise, correlation;
    double excess, decay; /* a slow start: its share of the level, and what each launch leaves */
    double each_s;        /* with the flush and the wait */
    struct random random;
    double state;
};

static int64_t draw(struct source *source)
{
    source->state = random_follow(&source->random, source->state, source->correlation);
    source->excess *= source->decay;
    return llround(source->level_ns * (1 + source->excess + source->noise * source->state));
}

static struct summary obey(typeof(sampling_wanted) *wanted, const struct stopping_rule *rule,
                           struct source *source)
{
    sample_list samples = {0};
    for (size_t count; (count = wanted(rule, &samples, (double)samples.count * source->each_s));)
        while (count--)
            *LIST_ADD(samples) = draw(source);
    struct summary summary = summarise(samples.items, samples.count, rule->tick_ns);
    free(samples.items);
    return summary;
}

static void test_noisier_timings_take_more_samples_for_the_same_precision(void **state)
{
    struct summary quiet =
        obey(sampling_wanted, &usual, &(struct source){1e4, 0.01, .each_s = 1e-4});
    struct summary noisy =
        obey(sampling_wanted, &usual, &(struct source){1e4, 0.1, .each_s = 1e-4});
    assert_true(summary_precision(&quiet) <= 0.005 && summary_precision(&noisy) <= 0.005);
    assert_in_range(quiet.count, 200, 400);
    assert_in_range(noisy.count, 2 * quiet.count, 9999);
}

static void test_the_budget_ends_what_will_never_be_precise(void **state)
{
    struct summary summary =
        obey(sampling_wanted, &usual, &(struct source){1e6, 0.2, .each_s = 0.01});
    assert_in_range(summary.count, 100, 101);
    assert_true(summary_precision(&summary) > 0.005);
}

static void test_a_launch_longer_than_the_budget_is_still_sampled_three_times(void **state)
{
    assert_int_equal(obey(sampling_wanted, &usual, &(struct source){5e9, .each_s = 5}).count, 3);
    assert_int_equal(obey(warm_up_wanted, &usual, &(struct source){5e9, .each_s = 5}).count, 1);
}

static void test_a_slow_and_steady_launch_is_taken_no_more_than_it_must_be(void **state)
{
    struct source slow = {4e6, 0.001, .each_s = 4e-3};
    assert_int_equal(obey(warm_up_wanted, &usual, &slow).count, 8);
    assert_int_equal(obey(sampling_wanted, &usual, &slow).count, 30);
    struct stopping_rule brief = usual;
    brief.is_brief = true;
    assert_int_equal(
        obey(sampling_wanted, &brief, &(struct source){1e7, 1e-4, .each_s = 0.01}).count, 10);
    assert_true(obey(sampling_wanted, &brief, &(struct source){1e4, 1e-4, .each_s = 1e-4}).count >=
                30);
}

static void test_sampling_ends_at_the_limit_and_at_the_timer_s_resolution(void **state)
{
    struct stopping_rule few = usual;
    few.limit = 50;
    assert_int_equal(obey(sampling_wanted, &few, &(struct source){1e4, 0.2, .each_s = 1e-5}).count,
                     50);
    assert_in_range(obey(sampling_wanted, &usual, &(struct source){800, .each_s = 1e-4}).count, 200,
                    400);
}

/* Stopping when the interval is narrow favours intervals that are too narrow. */
static void test_intervals_cover_the_truth_although_they_chose_when_to_stop(void **state)
{
    for (int tenths = 0; tenths <= 8; tenths += 4) {
        struct source source = {1e5, 0.03, tenths / 10.0, .each_s = 1e-4, .random = {{1, 2, 3}}};
        int covered = 0;
        for (int run = 0; run < 400; run++) {
            struct summary summary = obey(sampling_wanted, &usual, &source);
            covered += summary.ci_low_ns <= 1e5 && 1e5 <= summary.ci_high_ns;
        }
        assert_in_range(covered, 360, 396);
    }
}

static void test_warm_up_outlasts_a_slow_start(void **state)
{
    struct stopping_rule rule = {.tick_ns = 32, .budget_s = 1, .limit = 100000};
    struct source steady = {1e5, 0.001, .each_s = 1e-4};
    struct source ramp = {1e5, 0.001, .excess = 3, .decay = 0.98, .each_s = 1e-4};
    assert_in_range(obey(warm_up_wanted, &rule, &steady).count, 8, 20);
    assert_in_range(obey(warm_up_wanted, &rule, &ramp).count, 200, 2000);
    assert_true(ramp.excess < 0.005);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_noisier_timings_take_more_samples_for_the_same_precision),
        cmocka_unit_test(test_the_budget_ends_what_will_never_be_precise),
        cmocka_unit_test(test_a_launch_longer_than_the_budget_is_still_sampled_three_times),
        cmocka_unit_test(test_a_slow_and_steady_launch_is_taken_no_more_than_it_must_be),
        cmocka_unit_test(test_sampling_ends_at_the_limit_and_at_the_timer_s_resolution),
        cmocka_unit_test(test_intervals_cover_the_truth_although_they_chose_when_to_stop),
        cmocka_unit_test(test_warm_up_outlasts_a_slow_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
