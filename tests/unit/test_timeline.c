#include "cuda/timeline.h"
#include "unit.h"

static const struct trace_costs concurrent = {900, 1000}, serial = {2700, 1500, 1800};

#define KERNEL(start, end, ...)                          \
    {                                                    \
        LAUNCH_KERNEL, "kernel", start, end, __VA_ARGS__ \
    }
#define READ(costs, ...)                                               \
    ({                                                                 \
        struct activity trace[] = {KERNEL(0, 1000), __VA_ARGS__};      \
        timeline_read(trace, &trace[ARRAY_SIZE(trace) - 1], &(costs)); \
    })

static void test_gaps_and_the_trace_s_cost_are_left_out(void **state)
{
    struct timeline timeline =
        READ(serial, KERNEL(2500, 14300), KERNEL(16300, 23100), KERNEL(24600, 27300));
    assert_near(timeline.busy_ns, 10000 + 5000, 0);
    assert_near(timeline.overhead_ns, 3600, 0);
    assert_near(timeline.idle_ns, 1500 + 2000 + 1500, 0);
    assert_near(timeline.unseen_ns, 0, 0);
    assert_false(timeline.concurrent);
}

static void test_overlap_counts_once(void **state)
{
    struct timeline timeline = READ(concurrent, KERNEL(4000, 5000), KERNEL(2000, 12000),
                                    KERNEL(11000, 15000), KERNEL(16000, 17000));
    assert_near(timeline.busy_ns, 13000, 0);
    assert_near(timeline.idle_ns, 2000, 0);
    assert_true(timeline.concurrent);
}

static void test_graphs_and_several_streams_might_overlap(void **state)
{
    assert_true(
        READ(concurrent, KERNEL(2000, 3000, .in_graph = true), KERNEL(4000, 5000)).concurrent);
    assert_false(READ(concurrent, KERNEL(2000, 3000, .stream = 7), KERNEL(4000, 5000)).concurrent);
    assert_true(
        READ(concurrent, KERNEL(2000, 3000, .stream = 7), KERNEL(4000, 5000), KERNEL(6000, 7000))
            .concurrent);
}

static void test_a_long_gap_is_unseen_work(void **state)
{
    struct timeline timeline = READ(concurrent, KERNEL(2000, 11000), KERNEL(212000, 213000));
    assert_near(timeline.busy_ns, 9000, 0);
    assert_near(timeline.unseen_ns, 200000, 0);
    assert_near(timeline.idle_ns, 2000, 0);
    assert_near(READ(concurrent, KERNEL(52000, 53000)).unseen_ns, 50000, 0);
}

static void test_a_copy_engine_has_longer_gaps_and_no_cost(void **state)
{
    struct timeline timeline =
        READ(serial, {LAUNCH_MEMCPY, "copy", 8000, 13000, .is_transfer = true},
             {LAUNCH_MEMSET, "small", 20000, 20700}, {LAUNCH_MEMSET, "large", 22000, 33800},
             KERNEL(35000, 38000));
    assert_near(timeline.busy_ns, 5000 + 700 + 10000, 0);
    assert_near(timeline.unseen_ns, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gaps_and_the_trace_s_cost_are_left_out),
        cmocka_unit_test(test_overlap_counts_once),
        cmocka_unit_test(test_graphs_and_several_streams_might_overlap),
        cmocka_unit_test(test_a_long_gap_is_unseen_work),
        cmocka_unit_test(test_a_copy_engine_has_longer_gaps_and_no_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
