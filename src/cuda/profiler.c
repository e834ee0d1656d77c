#include "base/suggest.h"
#include "cuda/jetson.h"
#include "cuda/profiler_api.h"

#include <cupti_target.h>
#include <strings.h>
#include <unistd.h>

// clang-format off
#define CALLS(X)                           \
    X(cuptiGetVersion)                     \
    X(cuptiGetResultString)                \
    X(cuptiProfilerInitialize)             \
    X(cuptiDeviceGetChipName)              \
    X(cuptiProfilerGetCounterAvailability)
// clang-format on

static struct {
    CALLS(PROFILER_MEMBER)
} calls;

static const struct profiler_api *api;

/* Some versions of CUPTI report a lack of permission as an unknown error. */
const char *profiler_remedy(const struct error *err, bool integrated)
{
    if (err->kind == ERROR_FORBIDDEN || (api && geteuid() != 0 && counters_are_kept_for_root()))
        return counters_permission_remedy(integrated && !jetson_has_desktop_restriction());
    return "stop other users of the counters (DCGM with `dcgmi profile --pause`, MPS, Nsight), and "
           "check that CUPTI suits the driver and the GPU; KGAUGE_CUPTI names another library";
}

static int open_api(const struct profiler_api *candidate, struct error *err)
{
    const char *name = candidate == &range_api ? "the range profiler" : "the Profiling API";
    if (!candidate->open)
        return error_set(err, ERROR_UNAVAILABLE, "kgauge was built with a toolkit that lacks %s",
                         name);
    if (candidate->open(err) < 0)
        return error_prefix(err, "this CUPTI lacks %s", name);
    api = candidate;
    return 0;
}

static bool is_hopper_or_older(const char *chip)
{
    static const char *const families[] = {"TU", "GA", "AD", "GH"};
    for (size_t i = 0; chip && i < ARRAY_SIZE(families); i++)
        if (strncasecmp(chip, families[i], 2) == 0)
            return true;
    return false;
}

/* CUPTI 12.8's range profiler goes through its passes and yields no range, where its older API
 * counts. With 13.0 both work, and the older is quicker to start. Being deprecated, it is not
 * relied on for later versions or chips. */
static int open_best_api(const char *chip, struct error *err)
{
    uint32_t version = 0;
    calls.cuptiGetVersion(&version);
    if (version < 130000 || (version < 130100 && is_hopper_or_older(chip)))
        return open_api(&profiling_api, err) == 0 ? 0 : open_api(&range_api, err);
    return open_api(&range_api, err) == 0 ? 0 : open_api(&profiling_api, err);
}

int profiler_open(enum counter_api wanted, const char *chip, int driver_version, struct error *err)
{
    static const struct library_symbol symbols[] = {CALLS(PROFILER_SYMBOL)};
    TRY(toolkit_open("cupti", driver_version ?: CUDA_VERSION, &profiler.library, err));
    TRY(library_bind(profiler.library, symbols, ARRAY_SIZE(symbols), &calls, err));
    profiler.name_result = calls.cuptiGetResultString;
    if (wanted == COUNTER_API_AUTO)
        return open_best_api(chip, err);
    return open_api(wanted == COUNTER_API_RANGE ? &range_api : &profiling_api, err);
}

static int read_availability(struct error *err)
{
    CUpti_Profiler_GetCounterAvailability_Params query =
        PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, .ctx = profiler.context);
    CUPTI(cuptiProfilerGetCounterAvailability, &query);
    AUTO(free) uint8_t *image = xcalloc(query.counterAvailabilityImageSize, 1);
    query.pCounterAvailabilityImage = image;
    CUPTI(cuptiProfilerGetCounterAvailability, &query);
    profiler.availability = STEAL(image);
    return 0;
}

static int find_chip(const char *given, struct error *err)
{
    struct suggestion suggestion = {.given = given};
    const char *const *names;
    size_t count;
    TRY(api->list_chips(&names, &count, err));
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(names[i], given) == 0) {
            profiler.chip = names[i];
            return 0;
        }
        suggest_offer(&suggestion, names[i]);
    }
    error_format(err, ERROR_NOT_FOUND, "this CUPTI does not know the chip \"%.80s\"", given);
    return suggest_explain(&suggestion, err);
}

int profiler_attach(CUdevice device, CUcontext context, bool known_whole, const char **chip,
                    struct error *err)
{
    CUpti_Device_GetChipName_Params name =
        PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = (size_t)device);
    struct error unlisted;
    profiler.context = context;
    CUPTI(cuptiProfilerInitialize, &PARAMETERS(CUpti_Profiler_Initialize_Params));
    CUPTI(cuptiDeviceGetChipName, &name);
    *chip = name.pChipName;
    return known_whole && find_chip(*chip, &unlisted) == 0 ? 0 : read_availability(err);
}

int profiler_restart(struct error *err)
{
    if (profiler.context)
        CUPTI(cuptiProfilerInitialize, &PARAMETERS(CUpti_Profiler_Initialize_Params));
    return 0;
}

/* Metrics' suffixes are the same on every chip. They are listed here because neither the older API
 * nor CUDA 12.6's newer one can list them. */
static void list_suffixes(struct metric_suffixes *suffixes)
{
    static const char *const rollups[] = {".avg", ".max", ".min", ".sum"};
    static const char *const ratios[] = {".max_rate", ".pct", ".ratio"};
    // clang-format off
    static const char *const rates[] = {
        "", ".per_second", ".per_cycle_active", ".per_cycle_elapsed",
        ".pct_of_peak_sustained_active", ".pct_of_peak_sustained_elapsed", ".peak_sustained",
        ".peak_sustained_active", ".peak_sustained_active.per_second",
        ".peak_sustained_elapsed", ".peak_sustained_elapsed.per_second"};
    // clang-format on
    for (size_t i = 0; i < ARRAY_SIZE(ratios); i++)
        *LIST_ADD(suffixes->of[METRIC_RATIO]) = xstrdup(ratios[i]);
    for (size_t i = 0; i < ARRAY_SIZE(rollups) * ARRAY_SIZE(rates); i++) {
        const char *rollup = rollups[i / ARRAY_SIZE(rates)], *rate = rates[i % ARRAY_SIZE(rates)];
        *LIST_ADD(suffixes->of[METRIC_COUNTER]) = xasprintf("%s%s", rollup, rate);
        if (string_starts(rate, ".pct_"))
            *LIST_ADD(suffixes->of[METRIC_THROUGHPUT]) = xasprintf("%s%s", rollup, rate);
    }
}

int profiler_list(const char *chip_name, bool describe, struct chip_metrics *chip,
                  struct error *err)
{
    /* A GPU's own chip may be one that CUPTI serves and does not list. */
    profiler.chip = chip_name;
    if (!profiler.availability)
        TRY(find_chip(chip_name, err));
    chip->chip = xstrdup(profiler.chip);
    chip->counter_api = api == &range_api ? COUNTER_API_RANGE : COUNTER_API_PROFILING;
    list_suffixes(&chip->suffixes);
    for (enum metric_type type = 0; type < METRIC_TYPES; type++)
        TRY(api->list_metrics(type, describe, chip, err));
    return 0;
}

int profiler_schedule(const string_list *metrics, int64_t *passes, struct error *err)
{
    profiler.metrics = metrics;
    return api->schedule(passes, err);
}

int profiler_begin(size_t range_limit, struct error *err)
{
    if (range_limit == profiler.range_limit)
        return api->begin_again(err);
    profiler_end();
    profiler.range_limit = range_limit;
    return api->begin(err);
}

int profiler_begin_pass(struct error *err)
{
    return api->begin_pass(err);
}

int profiler_end_pass(bool *was_last, struct error *err)
{
    return api->end_pass(was_last, err);
}

int profiler_finish(size_t *range_count, struct error *err)
{
    return api->finish(range_count, err);
}

int profiler_read(size_t range, number_map *counters, struct error *err)
{
    AUTO(free) double *values = xcalloc(profiler.metrics->count, sizeof(double));
    TRY(api->read(range, values, err));
    for (size_t i = 0; i < profiler.metrics->count; i++)
        number_map_add(counters, profiler.metrics->items[i], values[i]);
    return 0;
}

void profiler_end(void)
{
    if (profiler.range_limit)
        api->end();
    profiler.range_limit = 0;
    text_clear(&profiler.counters);
}
