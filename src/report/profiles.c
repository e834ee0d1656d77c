#include "report/profiles.h"

#include "report/comparison.h"

#include <math.h>

static const struct field row_fields[] = {
    FIELD(struct profile_row, name, &codec_string),
    FIELD(struct profile_row, label, &codec_string),
    FIELD(struct profile_row, unit, &codec_string),
    FIELD(struct profile_row, a, &codec_number),
    FIELD(struct profile_row, b, &codec_number),
    FIELD(struct profile_row, ratio, &codec_number),
    {0},
};
static const struct codec rows_codec = {LISTED(CODEC(RECORD(struct profile_row, row_fields)))};

static const struct field launch_fields[] = {
    FIELD(struct compared_launch, a, &codec_string),
    FIELD(struct compared_launch, b, &codec_string),
    FIELD(struct compared_launch, rows, &rows_codec, ALWAYS),
    {0},
};

static const struct field line_fields[] = {
    FIELD(struct compared_line, a, &codec_string),
    FIELD(struct compared_line, b, &codec_string),
    FIELD(struct compared_line, text, &codec_string),
    FIELD(struct compared_line, a_ns, &codec_number),
    FIELD(struct compared_line, b_ns, &codec_number),
    {0},
};

static const struct field comparison_fields[] = {
    FIELD(struct profile_comparison, differences, LIST_OF(&codec_string), ALWAYS),
    FIELD(struct profile_comparison, same_code, &codec_bool, OMIT_ZERO),
    FIELD(struct profile_comparison, message, &codec_string),
    FIELD(struct profile_comparison, changes, &changes_codec, ALWAYS),
    FIELD(struct profile_comparison, rows, &rows_codec, ALWAYS),
    FIELD(struct profile_comparison, launches,
          LIST_OF(CODEC(RECORD(struct compared_launch, launch_fields))), ALWAYS),
    FIELD(struct profile_comparison, lines,
          LIST_OF(CODEC(RECORD(struct compared_line, line_fields)))),
    {0},
};
static const struct codec comparison_rows_codec = {
    RECORD(struct profile_comparison, comparison_fields)};

void profile_comparison_clear(struct profile_comparison *comparison)
{
    codec_clear(&comparison_rows_codec, comparison);
}

static cJSON *side_json(const struct profile_side *side)
{
    const struct result *result = side->result;
    cJSON *json = cJSON_CreateObject();
    json_put(json, "run", codec_write(&codec_int, &side->run.id));
    json_put(json, "result", codec_write(&codec_int, &(int64_t){result - side->run.results.items}));
    json_put_text(json, "kernel", result->kernel);
    json_put_text(json, "plugin", result->plugin);
    json_put(json, "params", codec_write(&params_codec, &result->params) ?: cJSON_CreateObject());
    json_put_text(json, "bound", result->profile->bound);
    json_put(json, "diagnosis",
             codec_write(LIST_OF(&remark_codec), &result->profile->diagnosis)
                 ?: cJSON_CreateArray());
    return json;
}

cJSON *profile_comparison_json(const struct profile_comparison *comparison)
{
    cJSON *json = codec_write(&comparison_rows_codec, comparison);
    json_put(json, "a", side_json(comparison->a));
    json_put(json, "b", side_json(comparison->b));
    return json;
}

static void add_row(profile_rows *rows, const char *name, const char *label, const char *unit,
                    double a, double b)
{
    LIST_EACH(row, *rows)
        if (string_equal(row->name, name))
            return;
    if (!isnan(a) || !isnan(b))
        *LIST_ADD(*rows) = (struct profile_row){
            xstrdup(name), xstrdup(label), xstrdup(unit), a, b, isfinite(b / a) ? b / a : NAN};
}

/* Adds a row of `value`, an expression of `it`, for `a` and `b`; either may be NULL. */
#define VALUE_OF(side, value)       \
    ({                              \
        typeof(side) it = (side);   \
        it ? (double)(value) : NAN; \
    })
#define ADD_ROW(name, label, unit, value) \
    add_row(rows, name, label, unit, VALUE_OF(a, value), VALUE_OF(b, value))

static void compare_totals(const struct result *a, const struct result *b, profile_rows *rows)
{
    ADD_ROW("estimate_ns", "Time", "ns",
            result_timing(it) ? result_timing(it)->summary.estimate_ns : NAN);
    ADD_ROW("gbps", "Bandwidth", "GB/s", it->gbps);
    ADD_ROW("tflops", "Arithmetic", "TFLOP/s", it->tflops);
    ADD_ROW("roofline_percent", "Share of the roof", "%",
            it->profile->roofline ? 100 * it->profile->roofline->share : NAN);
    ADD_ROW("launches", "Launches", "", result_launches_cut(it) ? NAN : (double)it->launches.count);
}

static void compare_shapes(const struct launch *a, const struct launch *b, profile_rows *rows)
{
    ADD_ROW("duration_ns", "Duration", "ns", it->duration_ns);
    ADD_ROW("blocks", "Blocks", "", launch_blocks(it));
    ADD_ROW("threads_per_block", "Threads a block", "", launch_threads_per_block(it));
    ADD_ROW("registers", "Registers a thread", "", it->registers);
    ADD_ROW("shared_bytes", "Shared memory a block", "bytes", it->shared_bytes);
    ADD_ROW("local_bytes", "Local memory a thread", "bytes", it->local_bytes);
    ADD_ROW("theoretical_occupancy_percent", "Theoretical occupancy", "%",
            it->occupancy ? it->occupancy->theoretical_percent : NAN);
}

/* Figures, and then the metrics that the run's request named. */
static void compare_counters(const struct profile_side *side, const struct launch *a,
                             const struct launch *b, profile_rows *rows)
{
    const cJSON *metric;
    LIST_EACH(entry, side->result->profile->legend)
        ADD_ROW(entry->name, entry->label, entry->unit, number_map_get(&it->figures, entry->name));
    cJSON_ArrayForEach(metric, json_get(side->run.request, "metrics")) {
        const char *name = cJSON_GetStringValue(metric) ?: "";
        ADD_ROW(name, name, "", number_map_get(&it->counters, name));
    }
}

typedef LIST(const struct launch *) kernel_launches;

static void kernel_launches_clear(kernel_launches *kernels)
{
    free(kernels->items);
}

static void list_kernels(const struct result *result, kernel_launches *kernels)
{
    LIST_EACH(launch, result->launches)
        if (launch->kind == LAUNCH_KERNEL)
            *LIST_ADD(*kernels) = launch;
}

static bool are_alike(const kernel_launches *a, const kernel_launches *b)
{
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        if (!string_equal(a->items[i]->name, b->items[i]->name))
            return false;
    return a->count == b->count;
}

static int longest_first(const void *left, const void *right)
{
    const struct launch *a = *(struct launch *const *)left, *b = *(struct launch *const *)right;
    return (a->duration_ns < b->duration_ns) - (a->duration_ns > b->duration_ns)
               ?: (a > b) - (a < b);
}

static void compare_launches(struct profile_comparison *comparison)
{
    SCOPED(kernel_launches_clear) kernel_launches ours = {0};
    SCOPED(kernel_launches_clear) kernel_launches theirs = {0};
    list_kernels(comparison->a->result, &ours);
    list_kernels(comparison->b->result, &theirs);
    if (ours.count && theirs.count && !are_alike(&ours, &theirs)) {
        qsort(ours.items, ours.count, sizeof(void *), longest_first);
        qsort(theirs.items, theirs.count, sizeof(void *), longest_first);
    }
    for (size_t i = 0; i < MAX(ours.count, theirs.count); i++) {
        const struct launch *a = i < ours.count ? ours.items[i] : NULL;
        const struct launch *b = i < theirs.count ? theirs.items[i] : NULL;
        struct compared_launch *pair = LIST_ADD(comparison->launches);
        pair->a = a ? xstrdup(a->name) : NULL;
        pair->b = b ? xstrdup(b->name) : NULL;
        compare_shapes(a, b, &pair->rows);
        compare_counters(comparison->a, a, b, &pair->rows);
        compare_counters(comparison->b, a, b, &pair->rows);
    }
}

static void note_difference(string_list *differences, const char *what, const char *a,
                            const char *b)
{
    if (!string_equal(a, b))
        *LIST_ADD(*differences) = xasprintf("the %s is %s in a, and %s in b", what, a, b);
}

static const char *device_name(const struct profile_side *side)
{
    const struct device_info *device = run_device(&side->run, side->result->device);
    return device ? device->name : "unknown";
}

static void list_differences(struct profile_comparison *comparison)
{
    const struct result *a = comparison->a->result, *b = comparison->b->result;
    string_list *differences = &comparison->differences;
    note_difference(differences, "device", device_name(comparison->a), device_name(comparison->b));
    note_difference(differences, "cache", cache_mode_names[a->cache], cache_mode_names[b->cache]);
    note_difference(differences, "clock", clock_kind_names[a->clock], clock_kind_names[b->clock]);
    if (!string_equal(a->problem_id, b->problem_id))
        *LIST_ADD(*differences) = xstrdup("they are of different problems, or definitions of one");
    else if (!result_same_sizes(a, b))
        *LIST_ADD(*differences) = xstrdup("they are of different sizes of the problem");
}

void profiles_compare(const struct profile_side *a, const struct profile_side *b,
                      struct profile_comparison *comparison)
{
    struct compared_row row = results_compare(&a->run, a->result, &b->run, b->result);
    *comparison = (struct profile_comparison){
        a, b, .same_code = row.same_code, .message = row.same_code ? xstrdup(row.message) : NULL,
        .changes = row.changes};
    list_differences(comparison);
    compare_totals(a->result, b->result, &comparison->rows);
    compare_launches(comparison);
}
