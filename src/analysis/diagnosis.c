/* The part of a diagnosis that is about a whole variant. */
#include "analysis/diagnosis.h"

#include "analysis/diagnosis_parts.h"

#include <math.h>

/* At this share of its roof, a variant has no fault that is worth mending. */
static const double near_roof = 0.7;
/* The longest kernel is examined, and so is any other that takes this share of the time. */
static const double notable_share = 0.2;
/* A traced launch that takes less than this many times as long as an empty one is mostly overhead. */
static const double least_floors = 3;

static double compute_roof_tflops(const struct device_info *device, enum arithmetic arithmetic)
{
    const struct ceilings *ceilings = device->ceilings;
    if (arithmetic == ARITHMETIC_TENSOR && ceilings)
        return ceilings->tensor_tflops;
    if (arithmetic != ARITHMETIC_FP32)
        return NAN;
    if (ceilings && !isnan(ceilings->fp32_tflops))
        return ceilings->fp32_tflops;
    return device_rated_fp32_tflops(device);
}

static const char *memory_roof_caveat(const struct result *result, double share)
{
    if (result->cache == CACHE_HOT)
        return "; with a hot cache, that roof does not hold";
    return share <= 1
               ? ""
               : "; a kernel can pass that roof if some output is still in the cache when it "
                 "ends, or if it moves less than the problem's `bytes`";
}

static void describe_roofline(const struct diagnosis_input *input, const struct roofline *roofline)
{
    const struct result *result = input->result;
    bool memory = roofline->roof == ROOF_MEMORY;
    double rate = memory ? result->gbps : result->tflops;
    SCOPED(text_clear) struct text place = {0};
    if (isfinite(roofline->flops_per_byte) && isfinite(roofline->ridge_flops_per_byte))
        text_printf(&place, "at %.3g flops a byte, %s the ridge at %.3g, ",
                    roofline->flops_per_byte, memory ? "below" : "above",
                    roofline->ridge_flops_per_byte);
    remark(input, REMARK_NOTE, "roofline", NULL,
           "%sit reaches %.4g %s, which is %.0f%% of the %s roof of %.4g%s", text_string(&place),
           rate, memory ? "GB/s" : "TFLOP/s", 100 * roofline->share, memory ? "memory" : "compute",
           rate / roofline->share, memory ? memory_roof_caveat(result, roofline->share) : "");
}

/* The roof that limits a variant is the one of which it reaches the larger share. If the compute roof
 * of its arithmetic is not known, the memory roof is used, though it may not be the limit. */
static void place_on_roofline(const struct diagnosis_input *input)
{
    const struct result *result = input->result;
    double gbps = memory_roof_gbps(input->device);
    double tflops = compute_roof_tflops(input->device, result->arithmetic);
    double of_memory = result->gbps / gbps, of_compute = result->tflops / tflops;
    struct roofline roofline = {
        result->flops / result->bytes, isnan(result->flops) ? NAN : 1e3 * tflops / gbps,
        of_compute > of_memory || isnan(of_memory) ? ROOF_COMPUTE : ROOF_MEMORY,
        fmax(of_memory, of_compute)};
    if (!isfinite(roofline.share) || roofline.share <= 0)
        return;
    roofline.flops_per_byte = isfinite(roofline.flops_per_byte) ? roofline.flops_per_byte : NAN;
    result->profile->roofline = memcpy(NEW(struct roofline), &roofline, sizeof(roofline));
    describe_roofline(input, &roofline);
}

static bool is_near_roof(const struct result *result)
{
    const struct roofline *roofline = result->profile->roofline;
    return roofline && roofline->share >= near_roof &&
           (roofline->roof == ROOF_COMPUTE || result->cache == CACHE_COLD);
}

static bool find_launch_overhead(const struct diagnosis_input *input)
{
    const struct result *result = input->result;
    const struct timing *timing = result_timing(result), *wall = result->timings.wall;
    bool traced = result->clock == CLOCK_KIND_GPU;
    double time_ns = timing->summary.estimate_ns;
    double idle_ns = traced && wall ? wall->summary.estimate_ns - wall->floor_ns - time_ns : 0;
    if (time_ns < (traced ? least_floors : 1.5) * timing->floor_ns) {
        remark(input, REMARK_FAULT, "launch_overhead",
               "give each launch more work, or fuse it with its neighbours",
               "launching sets the pace: it takes %.2f µs, and an empty launch takes %.2f µs",
               time_ns / 1e3, timing->floor_ns / 1e3);
        remark_saves(input, timing->floor_ns / time_ns);
        return true;
    }
    if (result->launches.count < 2 || idle_ns < time_ns / 2)
        return false;
    remark(input, REMARK_FAULT, "launch_overhead", "do the work in fewer, larger launches",
           "launching sets the pace: %zu launches%s work for %.1f µs in all, and the GPU is idle "
           "for %.1f µs between them",
           result->launches.count, result_launches_cut(result) ? " or more" : "", time_ns / 1e3,
           idle_ns / 1e3);
    return true;
}

static bool is_first_of_its_name(const struct result *result, const struct launch *launch)
{
    LIST_EACH(earlier, result->profile->diagnosis)
        if (earlier->launch >= 0 &&
            string_equal(result->launches.items[earlier->launch].name, launch->name))
            return false;
    return true;
}

/* Without a trace the launches have no durations, so only a variant of one launch is examined. */
static void diagnose_kernels(struct diagnosis_input input, bool is_sound)
{
    const launch_list *launches = &input.result->launches;
    double total_ns = total_duration_ns(input.result), kernels_ns = 0;
    const struct launch *longest = NULL;
    LIST_EACH(launch, *launches)
        if (launch->kind == LAUNCH_KERNEL) {
            kernels_ns += launch->duration_ns;
            longest = !longest || launch->duration_ns > longest->duration_ns ? launch : longest;
        }
    if (!longest || (launches->count > 1 && !(kernels_ns >= notable_share * total_ns)))
        return;
    double least_ns =
        fmax(notable_share * total_ns, least_floors * result_timing(input.result)->floor_ns);
    input.launch = longest;
    diagnose_kernel(&input, is_sound);
    LIST_EACH(launch, *launches) {
        input.launch = launch;
        if (launch != longest && launch->kind == LAUNCH_KERNEL && launch->duration_ns >= least_ns &&
            is_first_of_its_name(input.result, launch))
            diagnose_kernel(&input, is_sound);
    }
}

static void diagnose_on_gpu(const struct diagnosis_input input)
{
    const struct result *result = input.result;
    bool sound = is_near_roof(result);
    if (!sound && find_launch_overhead(&input))
        return;
    diagnose_kernels(input, sound);
    if (!sound || result->profile->bound)
        return;
    bool memory = result->profile->roofline->roof == ROOF_MEMORY;
    remark(&input, REMARK_LIMIT, memory ? "dram" : "compute", NULL,
           "at %.0f%% of its roof, %s sets the pace", 100 * result->profile->roofline->share,
           memory ? "DRAM" : "arithmetic");
}

/* The roofline stays first. Findings follow by what they could save, and the rest keep their order. */
static void rank_findings(struct profile *profile)
{
    struct remark *remarks = profile->diagnosis.items;
    size_t first = profile->roofline != NULL;
    for (size_t i = first + 1; i < profile->diagnosis.count; i++)
        for (size_t at = i; at > first && remarks[at].saves_ns > fmax(remarks[at - 1].saves_ns, 0);
             at--) {
            struct remark later = remarks[at];
            remarks[at] = remarks[at - 1];
            remarks[at - 1] = later;
        }
}

void diagnose(const struct device_info *device, struct result *result)
{
    const struct diagnosis_input input = {device, result};
    place_on_roofline(&input);
    if (device->kind != RUNS_ON_GPU)
        return;
    diagnose_on_gpu(input);
    cite_lines(&input);
    rank_findings(result->profile);
}
