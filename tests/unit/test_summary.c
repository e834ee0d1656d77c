#include "random.h"
#include "stats/summary.h"
#include "unit.h"

/* The values are NumPy's: mean, std(ddof=1), percentile, and the mean of sorted[3:-3]. */
static void test_a_summary_agrees_with_numpy(void **state)
{
    int64_t samples[37];
    for (int i = 0; i < 37; i++)
        samples[i] = i == 5 ? 9000 : 1000 + i * 7919 % 101;
    struct summary summary = summarise(samples, 37, 0);
    assert_int_equal(summary.count, 37);
    assert_near(summary.mean_ns, 1266.24324324324, 1e-9);
    assert_near(summary.stddev_ns, 1307.05163133174, 1e-9);
    assert_near(summary.min_ns, 1000, 0);
    assert_near(summary.p50_ns, 1053, 1e-9);
    assert_near(summary.p95_ns, 1097.6, 1e-9);
    assert_near(summary.p99_ns, 6156, 1e-9);
    assert_near(summary.max_ns, 9000, 0);
    assert_near(summary.estimate_ns, 1052.87096774194, 1e-9);
    assert_near(trimmed_mean(samples, 37, 0), summary.estimate_ns, 0);
}

static void test_one_sample_has_no_interval(void **state)
{
    struct summary summary = summarise((int64_t[]){42}, 1, 16);
    assert_near(summary.estimate_ns, 42, 0);
    assert_near(summary.p99_ns, 42, 0);
    assert_true(isnan(summary.ci_low_ns) && isnan(summary.ci_high_ns));
    assert_true(isinf(summary_precision(&summary)));
}

static void test_equal_samples_are_no_more_precise_than_the_timer(void **state)
{
    struct summary summary = summarise((int64_t[]){800, 800, 800, 800}, 4, 16);
    double margin_ns = hypot(16 / 4.0, 3 * 16 / 4.0);
    assert_near(summary.ci_low_ns, 800 - margin_ns, 1e-9);
    assert_near(summary_precision(&summary), margin_ns / 800, 1e-12);
}

static void test_a_coarse_timer_s_intervals_cover_the_truth(void **state)
{
    enum { TICK_NS = 1024, COUNT = 1000, RUNS = 100 };
    struct random random = {{1, 2, 3}};
    for (int truth_ns = 5 * TICK_NS + 2; truth_ns < 6 * TICK_NS; truth_ns += 85) {
        int covered = 0;
        for (int run = 0; run < RUNS; run++) {
            int64_t samples[COUNT];
            for (int i = 0; i < COUNT; i++)
                samples[i] =
                    TICK_NS * (int64_t)(random_uniform(&random) + (double)truth_ns / TICK_NS);
            samples[run] *= 20;
            struct summary summary = summarise(samples, COUNT, TICK_NS);
            covered += summary.ci_low_ns <= truth_ns && truth_ns <= summary.ci_high_ns;
            assert_true(summary_precision(&summary) < 0.02);
        }
        assert_true(covered >= 0.9 * RUNS);
    }
}

static void test_the_tick_is_what_most_readings_are_multiples_of(void **state)
{
    const int64_t coarse[] = {2048, 3072, 2912, 4096, 0, 7168, 5120, 1024};
    const int64_t fine[] = {2048, 2080, 3104, 4096, 2112, 2976, 3040, 5152};
    assert_near(find_tick_ns(coarse, ARRAY_SIZE(coarse)), 1024, 0);
    assert_near(find_tick_ns(fine, ARRAY_SIZE(fine)), 32, 0);
    assert_near(find_tick_ns((int64_t[]){0, 0, 0}, 3), 1, 0);
}

static void test_readings_that_another_process_interrupted_are_dropped(void **state)
{
    sample_list some = {.items = (int64_t[]){2100000, 2656, 40000, 2720}, .count = 4};
    sample_list all = {.items = (int64_t[]){2100000, 2200000}, .count = 2};
    sample_list coarse = {.items = (int64_t[]){0, 1024, 3072}, .count = 3};
    drop_interrupted(&some, 32);
    drop_interrupted(&all, 32);
    drop_interrupted(&coarse, 1024);
    assert_int_equal(some.count, 2);
    assert_memory_equal(some.items, ((int64_t[]){2656, 2720}), 2 * sizeof(int64_t));
    assert_int_equal(all.count, 0);
    assert_int_equal(coarse.count, 3);
}

static void test_t_factors_are_those_of_the_tables(void **state)
{
    assert_near(student_t95(1), 12.706, 0.001);
    assert_near(student_t95(10), 2.228, 0.001);
    assert_near(student_t95(30), 2.042, 0.001);
    assert_near(student_t95(1000), 1.962, 0.001);
}

static double coverage(double correlation)
{
    enum { TRIALS = 1000, COUNT = 1000 };
    struct random random = {{1, 2, 3}};
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t samples[COUNT];
        double noise = random_normal(&random);
        for (int i = 0; i < COUNT; i++) {
            noise = random_follow(&random, noise, correlation);
            samples[i] = lround(100000 + 2000 * noise);
        }
        struct summary summary = summarise(samples, COUNT, 0);
        covered += summary.ci_low_ns <= 100000 && 100000 <= summary.ci_high_ns;
    }
    return (double)covered / TRIALS;
}

static void test_the_interval_covers_95_percent_even_when_neighbours_are_correlated(void **state)
{
    assert_near(coverage(0), 0.95, 0.02);
    assert_near(coverage(0.8), 0.95, 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_summary_agrees_with_numpy),
        cmocka_unit_test(test_one_sample_has_no_interval),
        cmocka_unit_test(test_equal_samples_are_no_more_precise_than_the_timer),
        cmocka_unit_test(test_a_coarse_timer_s_intervals_cover_the_truth),
        cmocka_unit_test(test_the_tick_is_what_most_readings_are_multiples_of),
        cmocka_unit_test(test_readings_that_another_process_interrupted_are_dropped),
        cmocka_unit_test(test_t_factors_are_those_of_the_tables),
        cmocka_unit_test(test_the_interval_covers_95_percent_even_when_neighbours_are_correlated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
