#include "report/comparison.h"

#include <math.h>

/* Runs of the same code differ by about this much, however narrow their intervals are. */
#define SIMILAR_WITHIN 0.01

const char *const advice_names[] = {"similar", "slower", "faster", "not_comparable",
                                    "only_a",  "only_b", NULL};
const char comparison_note[] =
    "This is advice, not a verdict: the runs were measured apart, and their intervals know nothing "
    "of what else changed in between. A gate runs both sides together.";

/* The conditions that affect a run's timings. Devices are keyed by kind, since their ids differ
 * between machines. */
static cJSON *describe_conditions(const struct run *run)
{
    static const char *const settings[] = {"cache",  "pace",       "seed",
                                           "inputs", "iterations", "warmup"};
    cJSON *json =
        run->environment ? codec_write(&environment_codec, run->environment) : cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(json, "devices");
    for (size_t i = 0; run->environment && i < run->environment->devices.count; i++) {
        const struct device_info *device = &run->environment->devices.items[i];
        cJSON *described = codec_write(&device_codec, device);
        cJSON_DeleteItemFromObjectCaseSensitive(described, "features");
        cJSON_DeleteItemFromObjectCaseSensitive(described, "ceilings");
        json_put(json, runs_on_names[device->kind], described);
    }
    json_put_text(json, "source", run->source);
    cJSON *request = cJSON_AddObjectToObject(json, "request");
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        json_put(request, settings[i], cJSON_Duplicate(json_get(run->request, settings[i]), true));
    return json;
}

static const char *why_not_comparable(const struct result *a, const struct result *b)
{
    if (!result_timing(a) || !result_timing(b))
        return "a result that failed, was skipped or was not timed";
    if (!string_equal(a->problem_id, b->problem_id))
        return "another definition of the problem, or other inputs";
    if (a->cache != b->cache)
        return "another cache mode";
    if (a->clock != b->clock && a->execution != EXECUTION_CPU && b->execution != EXECUTION_CPU)
        return "another clock";
    if (!(result_timing(a)->summary.estimate_ns > 0))
        return "a time too short for the clock";
    return result_timed_unlike(a, b);
}

/* The host's time has no interval, and varies far more than the GPU's. */
static void advise_on_calls(struct compared_row *row)
{
    row->ratio = result_call_ns(row->b) / result_call_ns(row->a);
    row->message = "a launcher spends its time on the host, so whole calls are compared";
    row->advice = row->ratio > HOST_NOISE       ? ADVICE_SLOWER
                  : row->ratio < 1 / HOST_NOISE ? ADVICE_FASTER
                                                : ADVICE_SIMILAR;
}

static void advise(struct compared_row *row)
{
    const struct summary *a = &result_timing(row->a)->summary, *b = &result_timing(row->b)->summary;
    row->ratio = b->estimate_ns / a->estimate_ns;
    if (a->ci_low_ns > 0) {
        row->ci_low = b->ci_low_ns / a->ci_high_ns;
        row->ci_high = b->ci_high_ns / a->ci_low_ns;
    }
    bool slower = b->ci_low_ns > a->ci_high_ns && row->ratio > 1 + SIMILAR_WITHIN;
    bool faster = b->ci_high_ns < a->ci_low_ns && row->ratio < 1 / (1 + SIMILAR_WITHIN);
    row->advice = slower ? ADVICE_SLOWER : faster ? ADVICE_FASTER : ADVICE_SIMILAR;
}

static bool differ_in(const struct run_comparison *comparison, const char *part_of_field)
{
    LIST_EACH(difference, comparison->differences)
        if (strstr(difference->field, part_of_field))
            return true;
    return false;
}

/* Without the machine code, one plugin is the same code only with the same compilers, libraries and Python. */
static bool ran_same_code(const struct run_comparison *comparison, const struct result *a,
                          const struct result *b)
{
    return ((a->code_id && b->code_id) || !differ_in(comparison, ".versions.")) &&
           result_same_code(a, b);
}

/* The same code can truly be slower on another kind of device, or with other inputs. */
static void note_same_code(const struct run_comparison *comparison, struct compared_row *row)
{
    const struct device_info *a = run_device(comparison->a, row->a->device),
                             *b = run_device(comparison->b, row->b->device);
    bool same_seed = !differ_in(comparison, "request.seed");
    row->same_code = true;
    row->message = same_seed
                       ? SAME_CODE_WORDS
                       : "both sides are the same code, but another seed gave them other inputs";
    if (same_seed && a && b && string_equal(a->name, b->name))
        row->advice = ADVICE_SIMILAR;
}

static struct compared_row make_row(const struct run_comparison *comparison, const struct result *a,
                                    const struct result *b)
{
    struct compared_row row = {a, b, a ? ADVICE_ONLY_A : ADVICE_ONLY_B, NULL, NAN, NAN, NAN};
    if (!a || !b)
        return row;
    differences_add_params(&row.changes, &a->params, &b->params);
    if (result_timing(a) && result_timing(b))
        differences_add_launches(&row.changes, &a->launches, &b->launches);
    row.advice = ADVICE_NOT_COMPARABLE;
    row.message = why_not_comparable(a, b);
    if (row.message)
        return row;
    if (result_host_work(a) || result_host_work(b))
        advise_on_calls(&row);
    else
        advise(&row);
    if (ran_same_code(comparison, a, b))
        note_same_code(comparison, &row);
    return row;
}

/* One run's results, each with its partner in the other, or NULL. */
struct paired_run {
    const struct run *run;
    const struct result **partners;
};

typedef bool likeness(const struct result *a, const struct result *b);

static bool same_point(const struct result *a, const struct result *b)
{
    return string_equal(a->kernel, b->kernel) && params_equal(&a->params, &b->params);
}

static bool same_kernel_and_sizes(const struct result *a, const struct result *b)
{
    return string_equal(a->kernel, b->kernel) && result_same_sizes(a, b);
}

/* Of a gate, only the candidates take part. */
static bool is_unpaired(const struct paired_run *side, size_t index)
{
    return !side->partners[index] && !result_is_baseline(&side->run->results.items[index]);
}

/* The first unpaired result that is like this one, or -1. With `alone`, it must be the only one. */
static ptrdiff_t find_like(const struct paired_run *side, const struct result *result,
                           likeness *alike, bool alone)
{
    ptrdiff_t found = -1;
    for (size_t i = 0; i < side->run->results.count && (alone || found < 0); i++)
        if (is_unpaired(side, i) && alike(result, &side->run->results.items[i])) {
            if (found >= 0)
                return -1;
            found = (ptrdiff_t)i;
        }
    return found;
}

static void pair_up(const struct paired_run *a, const struct paired_run *b, likeness *alike,
                    bool alone)
{
    for (size_t i = 0; i < a->run->results.count; i++) {
        const struct result *result = &a->run->results.items[i];
        ptrdiff_t other = is_unpaired(a, i) ? find_like(b, result, alike, alone) : -1;
        if (other < 0 || (alone && find_like(a, result, alike, true) < 0))
            continue;
        a->partners[i] = &b->run->results.items[other];
        b->partners[other] = result;
    }
}

static struct run_comparison compare_conditions(const struct run *a, const struct run *b)
{
    struct run_comparison comparison = {a, b};
    AUTO(cJSON_Delete) cJSON *of_a = describe_conditions(a);
    AUTO(cJSON_Delete) cJSON *of_b = describe_conditions(b);
    differences_add(&comparison.differences, "", of_a, of_b);
    return comparison;
}

struct compared_row results_compare(const struct run *run_a, const struct result *a,
                                    const struct run *run_b, const struct result *b)
{
    SCOPED(run_comparison_clear) struct run_comparison runs = compare_conditions(run_a, run_b);
    return make_row(&runs, a, b);
}

struct run_comparison runs_compare(const struct run *a, const struct run *b)
{
    struct run_comparison comparison = compare_conditions(a, b);
    AUTO(free) const struct result **for_a = xcalloc(a->results.count, sizeof(struct result *));
    AUTO(free) const struct result **for_b = xcalloc(b->results.count, sizeof(struct result *));
    const struct paired_run first = {a, for_a}, second = {b, for_b};
    pair_up(&first, &second, same_point, false);
    pair_up(&first, &second, same_kernel_and_sizes, true);
    pair_up(&first, &second, result_same_sizes, true);
    for (size_t i = 0; i < a->results.count; i++)
        if (!result_is_baseline(&a->results.items[i]))
            *LIST_ADD(comparison.rows) = make_row(&comparison, &a->results.items[i], for_a[i]);
    for (size_t i = 0; i < b->results.count; i++)
        if (is_unpaired(&second, i))
            *LIST_ADD(comparison.rows) = make_row(&comparison, NULL, &b->results.items[i]);
    return comparison;
}

void run_comparison_clear(struct run_comparison *comparison)
{
    LIST_EACH(row, comparison->rows)
        difference_list_clear(&row->changes);
    free(comparison->rows.items);
    difference_list_clear(&comparison->differences);
}

static const struct field difference_fields[] = {
    FIELD(struct difference, field, &codec_string, REQUIRED),
    {"a", offsetof(struct difference, baseline), &codec_any},
    {"b", offsetof(struct difference, candidate), &codec_any},
    {0},
};
const struct codec changes_codec = {LISTED(CODEC(RECORD(struct difference, difference_fields)))};

static const struct field comparison_fields[] = {
    FIELD(struct run_comparison, differences, &changes_codec, ALWAYS),
    {0},
};

static const struct field row_fields[] = {
    FIELD(struct compared_row, advice, ENUM_OF(advice_names)),
    FIELD(struct compared_row, message, &codec_string),
    FIELD(struct compared_row, same_code, &codec_bool, OMIT_ZERO),
    FIELD(struct compared_row, ratio, &codec_number),
    FIELD(struct compared_row, ci_low, &codec_number),
    FIELD(struct compared_row, ci_high, &codec_number),
    FIELD(struct compared_row, changes, &changes_codec, ALWAYS),
    {0},
};

static cJSON *describe_result(const struct run *run, const struct result *result)
{
    if (!result)
        return NULL;
    const struct timing *timing = result_timing(result);
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "result", (double)(result - run->results.items));
    cJSON_AddStringToObject(json, "kernel", result->kernel);
    json_put_text(json, "plugin", result->plugin);
    json_put(json, "params", codec_write(&params_codec, &result->params) ?: cJSON_CreateObject());
    cJSON_AddStringToObject(json, "status", result_status_names[result->status]);
    if (!timing)
        return json;
    cJSON_AddStringToObject(json, "clock", clock_kind_names[result->clock]);
    json_put(json, "estimate_ns", codec_write(&codec_number, &timing->summary.estimate_ns));
    json_put(json, "ci_low_ns", codec_write(&codec_number, &timing->summary.ci_low_ns));
    json_put(json, "ci_high_ns", codec_write(&codec_number, &timing->summary.ci_high_ns));
    return json;
}

cJSON *run_comparison_json(const struct run_comparison *comparison)
{
    cJSON *json = codec_write(CODEC(RECORD(struct run_comparison, comparison_fields)), comparison);
    json_put(json, "a", run_summary(comparison->a));
    json_put(json, "b", run_summary(comparison->b));
    cJSON_AddStringToObject(json, "note", comparison_note);
    cJSON *rows = cJSON_AddArrayToObject(json, "rows");
    LIST_EACH(row, comparison->rows) {
        cJSON *described = codec_write(CODEC(RECORD(struct compared_row, row_fields)), row);
        json_put(described, "a", describe_result(comparison->a, row->a));
        json_put(described, "b", describe_result(comparison->b, row->b));
        cJSON_AddItemToArray(rows, described);
    }
    return json;
}
