#include "model/result.h"

#include "model/gate.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *const result_status_names[] = {"ok",    "wrong_result", "crashed", "timeout",
                                           "error", "skipped",      NULL};
const char *const verification_status_names[] = {"unverified", "passed", "failed", "reference",
                                                 NULL};
static const char *const execution_names[] = {"module", "library", "cpu", "python", NULL};
static const char *const launch_kind_names[] = {"kernel", "memset", "memcpy", NULL};

static const struct field verification_fields[] = {
    FIELD(struct verification, status, ENUM_OF(verification_status_names), REQUIRED),
    FIELD(struct verification, reference, &codec_string),
    FIELD(struct verification, reference_plugin, &codec_string),
    FIELD(struct verification, recorded, &codec_bool, OMIT_ZERO),
    FIELD(struct verification, cause, &codec_string),
    FIELD(struct verification, buffer, &codec_string),
    FIELD(struct verification, mismatches, &codec_optional),
    FIELD(struct verification, first_index, &codec_optional),
    FIELD(struct verification, expected, &codec_string),
    FIELD(struct verification, actual, &codec_string),
    FIELD(struct verification, where, &codec_string),
    FIELD(struct verification, largest_error, &codec_number),
    FIELD(struct verification, advice, POINTER_TO(&tolerance_codec)),
    {0},
};

static const struct field transfer_fields[] = {
    FIELD(struct transfer, bytes, &codec_int),
    FIELD(struct transfer, time_ns, DURATION),
    FIELD(struct transfer, gbps, &codec_number),
    {0},
};
static const struct codec transfer_codec = {RECORD(struct transfer, transfer_fields)};

static const struct field transfers_fields[] = {
    FIELD(struct transfers, h2d, POINTER_TO(&transfer_codec)),
    FIELD(struct transfers, d2h, POINTER_TO(&transfer_codec)),
    {0},
};
static const struct codec transfers_codec = {RECORD(struct transfers, transfers_fields)};

static const char *const energy_scope_names[] = {"gpu", "module", NULL};
static const struct field energy_fields[] = {
    FIELD(struct energy, scope, ENUM_OF(energy_scope_names), REQUIRED),
    FIELD(struct energy, joules_per_launch, &codec_number, REQUIRED),
    FIELD(struct energy, power_w, &codec_number),
    FIELD(struct energy, gb_per_joule, &codec_number),
    FIELD(struct energy, gflop_per_joule, &codec_number),
    FIELD(struct energy, launches, &codec_int),
    FIELD(struct energy, duration_s, &codec_number),
    {0},
};
static const struct codec energy_codec = {RECORD(struct energy, energy_fields)};

static const struct field launch_fields[] = {
    FIELD(struct launch, name, &codec_string, REQUIRED),
    FIELD(struct launch, kind, ENUM_OF(launch_kind_names)),
    FIELD(struct launch, duration_ns, DURATION),
    FIELD(struct launch, grid, LIST_OF(&codec_int)),
    FIELD(struct launch, block, LIST_OF(&codec_int)),
    FIELD(struct launch, registers, &codec_optional),
    FIELD(struct launch, shared_bytes, &codec_optional),
    FIELD(struct launch, local_bytes, &codec_optional),
    FIELD(struct launch, bytes, &codec_optional),
    FIELD(struct launch, code_digest, &codec_string),
    FIELD(struct launch, instructions, &params_codec),
    FIELD(struct launch, occupancy, POINTER_TO(&occupancy_codec)),
    FIELD(struct launch, counters, &number_map_codec),
    FIELD(struct launch, figures, &number_map_codec),
    {0},
};
const struct codec launch_codec = {RECORD(struct launch, launch_fields)};

static const struct field warning_fields[] = {
    FIELD(struct warning, code, &codec_string, REQUIRED),
    FIELD(struct warning, message, &codec_string, REQUIRED),
    FIELD(struct warning, remedy, &codec_string),
    {0},
};

static const struct field head_fields[] = {
    FIELD(struct output_head, type, ENUM_OF(dtype_names)),
    FIELD(struct output_head, count, &codec_int),
    FIELD(struct output_head, head, LIST_OF(&codec_string), ALWAYS),
    {0},
};

/* DAEMON marks the fields that the daemon works out, and WORKER those that a worker sends. */
// clang-format off
#define RESULT_FIELDS(DAEMON, WORKER) \
    DAEMON(kernel, &codec_string, REQUIRED) \
    DAEMON(was, &codec_string) \
    DAEMON(plugin, &codec_string) \
    DAEMON(problem_id, &codec_string) \
    DAEMON(work_id, &codec_string) \
    DAEMON(device, &codec_string) \
    DAEMON(params, MAP_OF(&codec_int), ALWAYS) \
    DAEMON(variant_params, &params_codec) \
    DAEMON(execution, ENUM_OF(execution_names)) \
    DAEMON(library, &codec_string) \
    WORKER(status, ENUM_OF(result_status_names), REQUIRED) \
    WORKER(message, &codec_string) \
    WORKER(verification, CODEC(RECORD(struct verification, verification_fields))) \
    DAEMON(inputs, MAP_OF(&fill_codec)) \
    WORKER(outputs, MAP_OF(CODEC(RECORD(struct output_head, head_fields)))) \
    WORKER(threads_per_sm, LIST_OF(&codec_int)) \
    WORKER(blocks_per_sm, LIST_OF(&codec_int)) \
    WORKER(placement, POINTER_TO(&sm_map_codec)) \
    WORKER(clock, ENUM_OF(clock_kind_names), OMIT_ZERO) \
    DAEMON(cache, ENUM_OF(cache_mode_names)) \
    WORKER(pace, ENUM_OF(pace_names), OMIT_ZERO) \
    WORKER(timings, &timings_codec) \
    WORKER(host_call_ns, DURATION) \
    WORKER(host_overhead_percent, &codec_number) \
    WORKER(bytes, &codec_number) \
    WORKER(flops, &codec_number) \
    DAEMON(arithmetic, ENUM_OF(arithmetic_names)) \
    DAEMON(gbps, &codec_number) \
    DAEMON(tflops, &codec_number) \
    WORKER(transfers, &transfers_codec) \
    WORKER(launches, LIST_OF(&launch_codec)) \
    WORKER(code_id, &codec_string) \
    WORKER(telemetry, POINTER_TO(&telemetry_codec)) \
    WORKER(energy, POINTER_TO(&energy_codec)) \
    WORKER(profile, POINTER_TO(&profile_codec)) \
    WORKER(listing, POINTER_TO(&sass_listing_codec)) \
    WORKER(warnings, LIST_OF(CODEC(RECORD(struct warning, warning_fields))), ALWAYS) \
    WORKER(compile_log, &codec_string) \
    DAEMON(log, &codec_string) \
    WORKER(elapsed_s, &codec_number) \
    DAEMON(ranking, POINTER_TO(&ranking_codec)) \
    DAEMON(ceiling, POINTER_TO(&ceiling_share_codec)) \
    DAEMON(gate, POINTER_TO(&gate_mark_codec)) \
    DAEMON(imported, POINTER_TO(&import_mark_codec))
// clang-format on

#define LISTED_FIELD(...) FIELD(struct result, __VA_ARGS__),
#define UNLISTED_FIELD(...)
static const struct field result_fields[] = {RESULT_FIELDS(LISTED_FIELD, LISTED_FIELD){0}};
static const struct field measured_fields[] = {RESULT_FIELDS(UNLISTED_FIELD, LISTED_FIELD){0}};

static int check_result(void *value, const struct json_place *place)
{
    const struct result *result = value;
    if (result->status != STATUS_OK)
        return result->message ? 0 : place_fail(place, "a result that is not ok needs a message");
    if (result->verification.status == VERIFICATION_FAILED)
        return place_fail(place, "a result that failed its check cannot be ok");
    if (result->placement)
        return result->clock ? place_fail(place, "a placement cannot have a time") : 0;
    return result_timing(result)
               ? 0
               : place_fail(place, "a result that is ok needs the timing that its clock names");
}

const struct codec result_codec = {RECORD(struct result, result_fields), .check = check_result};

const struct codec measurements_codec = {RECORD(struct result, measured_fields),
                                         .check = check_result};

void result_take_measurements(struct result *result, struct result *measurements)
{
    typeof(result->warnings) own_warnings = result->warnings;
    result->warnings = (typeof(own_warnings)){0};
    for (const struct field *field = measured_fields; field->name; field++) {
        char *to = (char *)result + field->offset, *from = (char *)measurements + field->offset;
        codec_clear(field->codec, to);
        memcpy(to, from, field->codec->size);
        memset(from, 0, field->codec->size);
    }
    LIST_EACH(warning, result->warnings)
        *LIST_ADD(own_warnings) = *warning;
    free(result->warnings.items);
    result->warnings = own_warnings;
    if (result->status == STATUS_OK)
        result_set_rates(result);
    else
        result_fail(result, result->status, "%s", result->message);
}

/* A stored shape came from a worker, and so may be anything. */
static int64_t product_of(const int64_t *factors, size_t count)
{
    int64_t product = 1;
    for (size_t i = 0; i < count; i++)
        if (__builtin_mul_overflow(product, factors[i], &product))
            return INT64_MAX;
    return product;
}

int64_t launch_blocks(const struct launch *launch)
{
    return product_of(launch->grid.items, launch->grid.count);
}

int64_t launch_threads_per_block(const struct launch *launch)
{
    return product_of(launch->block.items, launch->block.count);
}

void result_init(struct result *result)
{
    codec_init(&result_codec, result);
}

void result_clear(struct result *result)
{
    codec_clear(&result_codec, result);
}

const struct timing *result_timing(const struct result *result)
{
    if (result->status != STATUS_OK || result->clock == CLOCK_KIND_NONE)
        return NULL;
    return result->clock == CLOCK_KIND_GPU ? result->timings.gpu : result->timings.wall;
}

double result_call_ns(const struct result *result)
{
    return fmax(result_timing(result)->summary.estimate_ns, result->host_call_ns);
}

/* A result with no pace is from kgauge 0.1, which also warned so of a launcher that only waited. */
const struct warning *result_host_work(const struct result *result)
{
    return result->pace && result_timing(result) ? result_warning(result, "host_work") : NULL;
}

struct summary result_counted(const struct result *result, const struct timing *timing)
{
    struct summary counted = timing->summary;
    if (result_host_work(result) && result->host_call_ns > counted.estimate_ns)
        counted.estimate_ns = counted.ci_low_ns = counted.ci_high_ns = counted.min_ns =
            counted.max_ns = result->host_call_ns;
    return counted;
}

/* Comparing with the CPU, or with another tool's times, is asked for knowingly. */
const char *result_timed_unlike(const struct result *a, const struct result *b)
{
    if (a->execution == EXECUTION_CPU || b->execution == EXECUTION_CPU || !a->plugin || !b->plugin)
        return NULL;
    if (!timing_methods_agree(result_timing(a)->method, result_timing(b)->method))
        return "another method of timing";
    return a->pace != b->pace ? "another pace" : NULL;
}

/* One plugin's launcher can reach other kernels in another version of a library. */
static bool launch_other_code(const launch_list *a, const launch_list *b)
{
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        if (a->items[i].code_digest && b->items[i].code_digest &&
            !string_equal(a->items[i].code_digest, b->items[i].code_digest))
            return true;
    return false;
}

bool result_same_code(const struct result *a, const struct result *b)
{
    if (!params_equal(&a->params, &b->params) || !string_equal(a->problem_id, b->problem_id))
        return false;
    if (a->code_id && b->code_id)
        return string_equal(a->code_id, b->code_id);
    return a->plugin && string_equal(a->plugin, b->plugin) && string_equal(a->kernel, b->kernel) &&
           !launch_other_code(&a->launches, &b->launches);
}

void result_set_rates(struct result *result)
{
    const struct timing *timing = result_timing(result);
    double time_ns = timing ? timing->summary.estimate_ns : NAN;
    result->gbps = result->bytes / time_ns;
    result->tflops = result->flops / time_ns / 1e3;
}

void result_fail(struct result *result, enum result_status status, const char *format, ...)
{
    struct error formatted;
    va_list args;
    va_start(args, format);
    vsnprintf(formatted.message, sizeof(formatted.message), format, args);
    va_end(args);
    string_replace(&result->message, xstrdup(formatted.message));
    result->status = status;
    result->clock = CLOCK_KIND_NONE;
    result->pace = PACE_AUTO;
    result->gbps = result->tflops = result->host_call_ns = result->host_overhead_percent = NAN;
    codec_clear(&timings_codec, &result->timings);
    codec_clear(&transfers_codec, &result->transfers);
    codec_clear(LIST_OF(&launch_codec), &result->launches);
    codec_clear(POINTER_TO(&energy_codec), &result->energy);
    codec_clear(POINTER_TO(&profile_codec), &result->profile);
    codec_clear(POINTER_TO(&sass_listing_codec), &result->listing);
    free(STEAL(result->code_id));
    codec_clear(LIST_OF(&codec_int), &result->threads_per_sm);
    codec_clear(LIST_OF(&codec_int), &result->blocks_per_sm);
    codec_clear(POINTER_TO(&sm_map_codec), &result->placement);
}

const struct warning *result_warning(const struct result *result, const char *code)
{
    LIST_EACH(warning, result->warnings)
        if (string_equal(warning->code, code))
            return warning;
    return NULL;
}

const struct warning *result_weakness(const struct result *result)
{
    static const char *const codes[] = {"unset_variable", "weak_check", "untimed_work",
                                        "fixed_inputs"};
    const struct warning *found = NULL;
    for (size_t i = 0; i < ARRAY_SIZE(codes) && result->status == STATUS_OK; i++)
        found = found ?: result_warning(result, codes[i]);
    return found;
}

void result_warn(struct result *result, const char *code, const char *remedy, const char *format,
                 ...)
{
    if (result_warning(result, code))
        return;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);
    *LIST_ADD(result->warnings) =
        (struct warning){xstrdup(code), xstrdup(message), xstrdup(remedy)};
}
