#include "analysis/timing_warnings.h"
#include "random.h"
#include "unit.h"

enum { COUNT = 300, TICK_NS = 32 };

/* A measurement that deserves no warning, until a test spoils it. */
struct measurement {
    int64_t samples[COUNT];
    struct options options;
    struct device_info device;
    struct result result;
    double output_bytes;
};

static int set_up(void **state)
{
    struct measurement *measurement = *state = NEW(struct measurement);
    struct random random = {{4, 5, 6}};
    for (int i = 0; i < COUNT; i++)
        measurement->samples[i] = llround(1e5 + 300 * random_normal(&random));
    options_defaults(&measurement->options);
    measurement->options.iterations = COUNT;
    measurement->device = (struct device_info){.sm_count = 100,
                                               .cores_per_sm = 128,
                                               .l2_bytes = 50000000,
                                               .max_sm_clock_mhz = 2000,
                                               .peak_gbps = 3000};
    result_init(&measurement->result);
    measurement->result.clock = CLOCK_KIND_GPU;
    measurement->result.timings.gpu = codec_new(&timing_codec);
    measurement->result.timings.gpu->floor_ns = 900;
    measurement->result.telemetry = codec_new(&telemetry_codec);
    return 0;
}

static int tear_down(void **state)
{
    struct measurement *measurement = *state;
    result_clear(&measurement->result);
    free(measurement);
    return 0;
}

/* Warnings stay on the result, so `codes` lists all of them so far. */
static void expect(struct measurement *measurement, const char *codes)
{
    struct result *result = &measurement->result;
    SCOPED(text_clear) struct text found = {0};
    result->timings.gpu->summary = summarise(measurement->samples, COUNT, TICK_NS);
    result_set_rates(result);
    add_timing_warnings(&(struct timing_context){&measurement->options, &measurement->device,
                                                 TICK_NS, measurement->output_bytes},
                        &(sample_list){.items = measurement->samples, .count = COUNT}, result);
    LIST_EACH(warning, result->warnings) {
        assert_true(*warning->message && *warning->remedy);
        text_add_item(&found, warning->code);
    }
    assert_string_equal(text_string(&found), codes);
}

static void test_outliers_and_a_long_tail_draw_no_warning(void **state)
{
    struct measurement *measurement = *state;
    struct random random = {{7}};
    for (int i = 0; i < COUNT; i += 40)
        measurement->samples[i] *= 5;
    expect(measurement, "");
    for (int i = 0; i < COUNT; i++)
        measurement->samples[i] += llround(-5000 * log(1 - random_uniform(&random)));
    expect(measurement, "");
}

static void test_a_ramp_is_drift_and_not_two_modes(void **state)
{
    struct measurement *measurement = *state;
    for (int64_t i = 0; i < COUNT; i++)
        measurement->samples[i] += 50 * i;
    expect(measurement, "drift");
}

static void test_two_groups_are_named_with_their_share(void **state)
{
    struct measurement *measurement = *state;
    for (int i = 0; i < COUNT; i += 4)
        measurement->samples[i] += 20000;
    expect(measurement, "two_modes");
    assert_non_null(strstr(measurement->result.warnings.items[0].message, "(25% of them)"));
}

static void test_the_timer_s_ticks_are_not_modes(void **state)
{
    struct measurement *measurement = *state;
    for (int i = 0; i < COUNT; i++)
        measurement->samples[i] = 896 + i % 2 * 2 * TICK_NS;
    expect(measurement, "near_floor");
}

static void test_precision_is_owed_only_when_the_rule_chose_the_count(void **state)
{
    struct measurement *measurement = *state;
    measurement->options.precision = 0.00001;
    expect(measurement, "");
    measurement->options.iterations = -1;
    expect(measurement, "precision_not_reached");
}

static void test_throttling_and_company_come_from_telemetry(void **state)
{
    struct measurement *measurement = *state;
    *LIST_ADD(measurement->result.telemetry->throttle_reasons) = xstrdup("power_cap");
    expect(measurement, "throttled");
    assert_non_null(strstr(measurement->result.warnings.items[0].message, "power_cap"));
    measurement->result.telemetry->other_processes = 1;
    expect(measurement, "throttled, other_process");
}

static void test_output_that_stays_in_the_cache_is_not_beyond_the_hardware(void **state)
{
    struct measurement *measurement = *state;
    measurement->result.bytes = 340e6;
    measurement->output_bytes = 100e6;
    expect(measurement, "");
    measurement->output_bytes = 0;
    expect(measurement, "faster_than_hardware");
}

static void test_flops_are_held_to_the_units_that_do_them(void **state)
{
    struct measurement *measurement = *state;
    measurement->result.flops = 6e9;
    measurement->result.arithmetic = ARITHMETIC_TENSOR;
    expect(measurement, "");
    measurement->result.arithmetic = ARITHMETIC_FP32;
    expect(measurement, "faster_than_hardware");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void test_tracing_is_blamed_only_where_blocks_are_many(void **state)
{
    struct measurement *measurement = *state;
    struct timing *gpu = measurement->result.timings.gpu;
    struct launch *launch = LIST_ADD(measurement->result.launches);
    *LIST_ADD(launch->grid) = 256;
    *LIST_ADD(launch->grid) = 4;
    gpu->method = METHOD_CONCURRENT_TRACE;
    expect(measurement, "");
    launch->grid.items[1] = 256;
    gpu->method = METHOD_SERIAL_TRACE;
    expect(measurement, "");
    gpu->method = METHOD_CONCURRENT_TRACE;
    expect(measurement, "tracing_overhead");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_outliers_and_a_long_tail_draw_no_warning),
        TEST(test_a_ramp_is_drift_and_not_two_modes),
        TEST(test_two_groups_are_named_with_their_share),
        TEST(test_the_timer_s_ticks_are_not_modes),
        TEST(test_precision_is_owed_only_when_the_rule_chose_the_count),
        TEST(test_throttling_and_company_come_from_telemetry),
        TEST(test_output_that_stays_in_the_cache_is_not_beyond_the_hardware),
        TEST(test_tracing_is_blamed_only_where_blocks_are_many),
        TEST(test_flops_are_held_to_the_units_that_do_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
