/* A run as CSV, a row for each result. Columns are only ever added at the end of COLUMNS. */
#include "report/export.h"
#include "report/report.h"

#include <inttypes.h>
#include <math.h>

/* A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first. */
static void text_cell(struct text *out, const char *value)
{
    if (!value || !*value)
        return;
    char first = value[strspn(value, " ")];
    bool formula = first && strchr("=+-@\t\r\n", first), quoted = strpbrk(value, ",;\"\t\r\n");
    text_printf(out, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (const char *c = value; *c; c++)
        text_add_bytes(out, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    text_add(out, quoted ? "\"" : "");
}

static void number_cell(struct text *out, double value)
{
    if (isfinite(value))
        text_printf(out, "%.10g", value);
}

static void flag_cell(struct text *out, const bool *value)
{
    if (value)
        text_add(out, *value ? "true" : "false");
}

static void warnings_cell(struct text *out, const struct result *result)
{
    SCOPED(text_clear) struct text codes = {0};
    LIST_EACH(warning, result->warnings)
        text_printf(&codes, "%s%s", codes.length ? " " : "", warning->code);
    text_cell(out, codes.data);
}

#define TIMED(member) (timing ? (double)timing->summary.member : NAN)
#define MOVED(way, member) (result->transfers.way ? result->transfers.way->member : NAN)
#define SPENT(member) (result->energy ? result->energy->member : NAN)
#define RANKED(member) (result->ranking ? (double)result->ranking->member : NAN)

/* name, kind of cell, value */
#define COLUMNS(X)                                                                                \
    X(iterations, number, TIMED(count))                                                           \
    X(warmup, number, timing && timing->warmup >= 0 ? (double)timing->warmup : NAN)               \
    X(avg_ms, number, TIMED(mean_ns) / 1e6)                                                       \
    X(min_ms, number, TIMED(min_ns) / 1e6)                                                        \
    X(p50_ms, number, TIMED(p50_ns) / 1e6)                                                        \
    X(p95_ms, number, TIMED(p95_ns) / 1e6)                                                        \
    X(p99_ms, number, TIMED(p99_ns) / 1e6)                                                        \
    X(max_ms, number, TIMED(max_ns) / 1e6)                                                        \
    X(stddev_ms, number, TIMED(stddev_ns) / 1e6)                                                  \
    X(kernel_gbps, number, result->gbps)                                                          \
    X(h2d_ms, number, MOVED(h2d, time_ns) / 1e6)                                                  \
    X(h2d_gbps, number, MOVED(h2d, gbps))                                                         \
    X(d2h_ms, number, MOVED(d2h, time_ns) / 1e6)                                                  \
    X(d2h_gbps, number, MOVED(d2h, gbps))                                                         \
    X(tflops, number, result->tflops)                                                             \
    X(kernel, text, result->kernel)                                                               \
    X(status, text, result_status_names[result->status])                                          \
    X(estimate_ms, number, TIMED(estimate_ns) / 1e6)                                              \
    X(ci_low_ms, number, TIMED(ci_low_ns) / 1e6)                                                  \
    X(ci_high_ms, number, TIMED(ci_high_ns) / 1e6)                                                \
    X(clock, text, timing ? clock_kind_names[result->clock] : NULL)                               \
    X(cache, text, cache_mode_names[result->cache])                                               \
    X(device, text, result->device)                                                               \
    X(verification, text, verification_status_names[result->verification.status])                 \
    X(rank, number, RANKED(rank))                                                                 \
    X(speedup_over_slowest, number, RANKED(speedup_over_slowest))                                 \
    X(speedup_over_library, number, RANKED(speedup_over_library))                                 \
    X(ceiling_share, number, result->ceiling ? result->ceiling->share : NAN)                      \
    X(side, text, result->gate ? side_names[result->gate->side] : NULL)                           \
    X(verdict, text, judged ? verdict_names[judged->verdict] : NULL)                              \
    X(ratio, number, judged ? judged->comparison.ratio : NAN)                                     \
    X(ratio_ci_low, number, judged ? judged->comparison.ci_low : NAN)                             \
    X(ratio_ci_high, number, judged ? judged->comparison.ci_high : NAN)                           \
    X(library, text, result->library)                                                             \
    X(imported_from, text, result->imported ? result->imported->source : NULL)                    \
    X(plugin, text, result->plugin)                                                               \
    X(message, text, result->message)                                                             \
    X(joules_per_launch, number, SPENT(joules_per_launch))                                        \
    X(power_w, number, SPENT(power_w))                                                            \
    X(gb_per_joule, number, SPENT(gb_per_joule))                                                  \
    X(gflop_per_joule, number, SPENT(gflop_per_joule))                                            \
    X(group, number, RANKED(group))                                                               \
    X(tied, flag, result->ranking ? &result->ranking->tied : NULL)                                \
    X(warnings, warnings, result)                                                                 \
    X(timing_method, text, timing && timing->method ? timing_method_names[timing->method] : NULL) \
    X(timing_pace, text, result->pace ? pace_names[result->pace] : NULL)

#define AS_NAME(name, kind, value) #name,
static const char *const column_names[] = {COLUMNS(AS_NAME) NULL};

/* The problems' parameters open a row, and the variants' close it. */
struct csv_columns {
    param_list leading, trailing;
};

static void csv_columns_clear(struct csv_columns *layout)
{
    params_clear(&layout->leading);
    params_clear(&layout->trailing);
}

static void plan_layout(const struct run *run, struct csv_columns *layout)
{
    LIST_EACH(result, run->results)
        LIST_EACH(param, result->params)
            if (!params_find(&result->variant_params, param->name))
                params_set(&layout->leading, param->name, 0);
    LIST_EACH(result, run->results)
        LIST_EACH(param, result->variant_params)
            if (!params_find(&layout->leading, param->name))
                params_set(&layout->trailing, param->name, 0);
}

/* Parameters' names are identifiers, so they need no quoting; but one may be a column's name. */
static void add_param_names(const param_list *params, struct text *out)
{
    LIST_EACH(param, *params)
        text_printf(out, "%s%s,", enum_find(column_names, param->name) >= 0 ? "param." : "",
                    param->name);
}

static void add_param_values(const param_list *columns, const struct result *result,
                             struct text *out)
{
    LIST_EACH(column, *columns) {
        const struct param *param = params_find(&result->params, column->name);
        if (param)
            text_printf(out, "%" PRId64, param->value);
        text_add(out, ",");
    }
}

static void add_columns(const struct run *run, const struct result *result, struct text *out)
{
    const struct gate_case *judged = report_case_of(run, result);
    const struct timing *timing = result_timing(result);
#define AS_CELL(name, kind, value) \
    kind##_cell(out, value);       \
    text_add(out, ",");
    COLUMNS(AS_CELL)
}

/* Every cell is followed by a comma, so the last one becomes the line's end. */
static void end_row(struct text *out)
{
    out->data[out->length - 1] = '\n';
}

void export_csv(const struct run *run, struct text *out)
{
    SCOPED(csv_columns_clear) struct csv_columns layout = {0};
    plan_layout(run, &layout);
    add_param_names(&layout.leading, out);
    for (const char *const *name = column_names; *name; name++)
        text_printf(out, "%s,", *name);
    add_param_names(&layout.trailing, out);
    end_row(out);
    LIST_EACH(result, run->results) {
        add_param_values(&layout.leading, result, out);
        add_columns(run, result, out);
        add_param_values(&layout.trailing, result, out);
        end_row(out);
    }
}
