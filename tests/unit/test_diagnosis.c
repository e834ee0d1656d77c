/* The rules, on made-up figures. tests/gpu/test_diagnosis.py holds them to real kernels. */
#include "analysis/diagnosis.h"
#include "unit.h"

/* One kernel of 100 µs, in which `figures` is JSON, on a GPU whose memory gives 1000 GB/s. */
static void assert_diagnosis(const char *figures, int blocks, double gbps, const char *expected)
{
    struct device_info device = {
        .kind = RUNS_ON_GPU, .sm_count = 100, .max_sm_clock_mhz = 2000, .peak_gbps = 1000};
    SCOPED(result_clear) struct result result;
    SCOPED(text_clear) struct text codes = {0};
    result_init(&result);
    result.clock = CLOCK_KIND_GPU;
    result.gbps = gbps;
    result.timings.gpu = codec_new(&timing_codec);
    *result.timings.gpu = (struct timing){{.estimate_ns = 1e5}, .floor_ns = 900};
    result.profile = codec_new(&profile_codec);
    struct launch *launch = LIST_ADD(result.launches);
    codec_init(&launch_codec, launch);
    launch->duration_ns = 1e5;
    *LIST_ADD(launch->grid) = blocks;
    assert_succeeds(
        codec_parse(&number_map_codec, figures, strlen(figures), &launch->figures, &err));

    diagnose(&device, &result);
    LIST_EACH(remark, result.profile->diagnosis) {
        text_printf(&codes, "%s%s", codes.length ? " " : "", remark->code);
        require(!strstr(remark->message, "nan"), "%s", remark->message);
    }
    assert_string_equal(text_string(&codes), expected);
}

#define PAIR(name, value) "\"" name "\": " #value
#define BUSY(sm, l1, l2)                                                    \
    PAIR("ipc", 1)                                                          \
    "," PAIR("sm_throughput_percent", sm) "," PAIR("l1_throughput_percent", \
                                                   l1) "," PAIR("l2_throughput_percent", l2)
#define DRAM(bytes) "," PAIR("dram_read_bytes", bytes) "," PAIR("dram_write_bytes", 0)
#define LOADS(sectors, use)                                             \
    "," PAIR("load_requests", 1e6) "," PAIR("load_sectors_per_request", \
                                            sectors) "," PAIR("load_sector_use_percent", use)

static void test_without_counters_only_the_shape_and_the_rate_speak(void **state)
{
    assert_diagnosis("{}", 1000, 100, "roofline");
    assert_diagnosis("{}", 10, 100, "roofline too_few_blocks");
    assert_diagnosis("{}", 10, 900, "roofline dram");
}

static void test_a_chip_with_no_dram_throughput_is_judged_by_its_bytes(void **state)
{
    assert_diagnosis("{" BUSY(10, 10, 30) DRAM(9e7) "}", 1000, 300, "roofline dram");
    assert_diagnosis("{" BUSY(10, 10, 30) DRAM(3e7) "}", 1000, 300, "roofline latency");
}

static void test_an_l2_that_mostly_misses_is_busy_for_dram(void **state)
{
    assert_diagnosis("{" BUSY(20, 16, 80) DRAM(6.7e7) "," PAIR("l2_hit_percent", 35) "}", 1000, 600,
                     "roofline dram");
    assert_diagnosis("{" BUSY(20, 16, 80) DRAM(6.7e7) "," PAIR("l2_hit_percent", 90) "}", 1000, 600,
                     "roofline cache");
}

static void test_neither_a_broadcast_nor_a_vector_load_is_uncoalesced(void **state)
{
    assert_diagnosis("{" BUSY(60, 93, 20) DRAM(1e6) LOADS(2, 56) "}", 1000, 20, "roofline cache");
    assert_diagnosis("{" BUSY(60, 93, 20) DRAM(1e6) LOADS(16, 100) "}", 1000, 20, "roofline cache");
    assert_diagnosis("{" BUSY(60, 93, 20) DRAM(1e6) LOADS(16, 25) "}", 1000, 20,
                     "roofline uncoalesced cache");
}

static void test_a_pattern_that_costs_nothing_is_no_fault(void **state)
{
    assert_diagnosis("{" BUSY(95, 20, 20) DRAM(1e6) LOADS(16, 25) "}", 1000, 20,
                     "roofline compute");
}

static void test_idle_threads_are_named_only_where_they_cost_time(void **state)
{
    assert_diagnosis("{" BUSY(55, 62, 20) DRAM(1e6) "," PAIR("working_threads_per_warp", 18) "}",
                     1000, 20, "roofline predication cache");
    assert_diagnosis("{" BUSY(10, 10, 30) DRAM(9e7) "," PAIR("working_threads_per_warp", 18) "}",
                     1000, 300, "roofline dram");
}

static void test_a_cache_that_is_not_busy_does_not_set_the_pace(void **state)
{
    assert_diagnosis("{" BUSY(62, 58, 20) DRAM(1e6) "}", 1000, 20, "roofline compute");
}

/* The first 256 of some launches: one of 300 µs on a single block, and then those of 1 µs. */
static void assert_cut_short(double gpu_ns, double wall_ns, const char *expected)
{
    struct device_info device = {.kind = RUNS_ON_GPU, .sm_count = 100};
    SCOPED(result_clear) struct result result;
    SCOPED(text_clear) struct text said = {0};
    result_init(&result);
    result.clock = CLOCK_KIND_GPU;
    result.profile = codec_new(&profile_codec);
    *(result.timings.gpu = codec_new(&timing_codec)) = (struct timing){{.estimate_ns = gpu_ns}};
    *(result.timings.wall = codec_new(&timing_codec)) = (struct timing){{.estimate_ns = wall_ns}};
    for (int i = 0; i < LAUNCH_LIMIT; i++) {
        struct launch *launch = LIST_ADD(result.launches);
        codec_init(&launch_codec, launch);
        launch->name = xstrdup("step");
        launch->duration_ns = i ? 1e3 : 3e5;
        *LIST_ADD(launch->grid) = 1;
    }
    diagnose(&device, &result);
    LIST_EACH(remark, result.profile->diagnosis)
        text_add(&said, remark->message);
    require(strstr(text_string(&said), expected), "%s", text_string(&said));
}

static void test_the_listed_launches_are_not_taken_for_all(void **state)
{
    assert_cut_short(1e6, 1e6, "In step (30% of the time)");
    assert_cut_short(1e6, 3e6, "256 launches or more work for 1000.0 µs");
}

/* Two kernels on one block each, where an empty launch takes 0.9 µs. The first takes 4 µs. */
static void diagnose_pair(const char *const names[2], double second_ns, struct result *result)
{
    struct device_info device = {.kind = RUNS_ON_GPU, .sm_count = 100};
    result_init(result);
    result->clock = CLOCK_KIND_GPU;
    result->profile = codec_new(&profile_codec);
    *(result->timings.gpu = codec_new(&timing_codec)) =
        (struct timing){{.estimate_ns = 4000 + second_ns}, .floor_ns = 900};
    for (int i = 0; i < 2; i++) {
        struct launch *launch = LIST_ADD(result->launches);
        codec_init(&launch_codec, launch);
        launch->name = xstrdup(names[i]);
        launch->duration_ns = i ? second_ns : 4000;
        *LIST_ADD(launch->grid) = 1;
    }
    diagnose(&device, result);
}

static void test_a_last_step_as_short_as_a_launch_is_not_examined(void **state)
{
    SCOPED(result_clear) struct result result;
    diagnose_pair((const char *[]){"partial_sums", "total"}, 1300, &result);
    assert_int_equal(result.profile->diagnosis.count, 1);
    assert_int_equal(result.profile->diagnosis.items[0].launch, 0);
}

#define GEMM "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_tilesize64x64x8_stage3_warpsize1x4x1_ffma_"

static void test_long_names_keep_the_ends_that_tell_them_apart(void **state)
{
    SCOPED(result_clear) struct result result;
    diagnose_pair((const char *[]){GEMM "execute", GEMM "split_k"}, 3000, &result);
    assert_int_equal(result.profile->diagnosis.count, 2);
    const char *message = result.profile->diagnosis.items[1].message;
    require(strstr(message, "In sm80_") && strstr(message, "_split_k (43%"), "%s", message);
}

static void test_a_rate_over_the_memory_roof_is_explained(void **state)
{
    struct device_info device = {.kind = RUNS_ON_GPU, .sm_count = 100, .peak_gbps = 1000};
    for (int gbps = 900; gbps <= 1100; gbps += 200) {
        SCOPED(result_clear) struct result result;
        result_init(&result);
        result.gbps = gbps;
        result.profile = codec_new(&profile_codec);
        diagnose(&device, &result);
        const char *message = result.profile->diagnosis.items[0].message;
        require(!!strstr(message, "still in the cache") == (gbps > 1000), "%s", message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_without_counters_only_the_shape_and_the_rate_speak),
        cmocka_unit_test(test_a_chip_with_no_dram_throughput_is_judged_by_its_bytes),
        cmocka_unit_test(test_an_l2_that_mostly_misses_is_busy_for_dram),
        cmocka_unit_test(test_neither_a_broadcast_nor_a_vector_load_is_uncoalesced),
        cmocka_unit_test(test_a_pattern_that_costs_nothing_is_no_fault),
        cmocka_unit_test(test_idle_threads_are_named_only_where_they_cost_time),
        cmocka_unit_test(test_a_cache_that_is_not_busy_does_not_set_the_pace),
        cmocka_unit_test(test_the_listed_launches_are_not_taken_for_all),
        cmocka_unit_test(test_a_last_step_as_short_as_a_launch_is_not_examined),
        cmocka_unit_test(test_long_names_keep_the_ends_that_tell_them_apart),
        cmocka_unit_test(test_a_rate_over_the_memory_roof_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
