/* kgauge compare: two stored runs, side by side. */
#include "cli/compared_runs.h"
#include "cli/connection.h"
#include "cli/source_text.h"
#include "report/comparison.h"
#include "terminal/table.h"
#include "terminal/view.h"

struct compare_arguments {
    struct daemon_query query;
    bool markdown;
};

static const struct flag flags[] = {
    {"markdown", NULL, FLAG_SWITCH, offsetof(struct compare_arguments, markdown),
     "Print the timings as Markdown"},
    FLAGS_OF(daemon_query_flags, 0),
    {0},
};

/* The reply of GET /compare. In a difference, `baseline` is a's value and `candidate` is b's. */
struct listed_side {
    char *kernel, *plugin;
    param_list params;
    double estimate_ns;
};

struct listed_pair {
    struct listed_side a, b; /* one may have no kernel */
    enum advice advice;
    char *message;
    double ratio;
    difference_list changes;
};

struct listed_comparison {
    struct run a, b;
    LIST(struct listed_pair) rows;
    difference_list differences;
    char *note;
};

static const struct field side_fields[] = {
    FIELD(struct listed_side, kernel, &codec_string),
    FIELD(struct listed_side, plugin, &codec_string),
    FIELD(struct listed_side, params, &params_codec),
    FIELD(struct listed_side, estimate_ns, &codec_number),
    {0},
};
static const struct codec side_codec = {RECORD(struct listed_side, side_fields)};

static const struct field pair_fields[] = {
    FIELD(struct listed_pair, a, &side_codec),
    FIELD(struct listed_pair, b, &side_codec),
    FIELD(struct listed_pair, advice, ENUM_OF(advice_names)),
    FIELD(struct listed_pair, message, &codec_string),
    FIELD(struct listed_pair, ratio, &codec_number),
    FIELD(struct listed_pair, changes, &changes_codec),
    {0},
};
static const struct codec pair_codec = {RECORD(struct listed_pair, pair_fields)};

static const struct field reply_fields[] = {
    FIELD(struct listed_comparison, a, &run_codec),
    FIELD(struct listed_comparison, b, &run_codec),
    FIELD(struct listed_comparison, rows, LIST_OF(&pair_codec)),
    FIELD(struct listed_comparison, differences, &changes_codec),
    FIELD(struct listed_comparison, note, &codec_string),
    {0},
};
static const struct codec reply_codec = {RECORD(struct listed_comparison, reply_fields)};

/* --json needs only the two runs' kinds. */
static const struct field outline_fields[] = {
    FIELD(struct listed_comparison, a, &run_outline_codec),
    FIELD(struct listed_comparison, b, &run_outline_codec),
    {0},
};
static const struct codec outline_codec = {RECORD(struct listed_comparison, outline_fields)};

static void listed_comparison_clear(struct listed_comparison *comparison)
{
    codec_clear(&reply_codec, comparison);
}

static char *row_label(const struct listed_pair *row)
{
    const char *a = row->a.kernel, *b = row->b.kernel;
    AUTO(free) char *params = format_params(a ? &row->a.params : &row->b.params, NULL);
    bool differ = a && b && !string_equal(a, b);
    return xasprintf("%s%s%s%s%s", a ?: b ?: "", differ ? " and " : "", differ ? b : "",
                     params ? " " : "", params ?: "");
}

static void add_row(struct table *table, const struct listed_pair *row)
{
    table_take(table, STYLE_PLAIN, row_label(row));
    table_take(table, STYLE_PLAIN, format_time(row->a.estimate_ns));
    table_take(table, STYLE_PLAIN, format_time(row->b.estimate_ns));
    table_take(table, STYLE_BOLD, format_change(row->ratio - 1));
    table_add(table,
              row->advice == ADVICE_FASTER   ? STYLE_GOOD
              : row->advice == ADVICE_SLOWER ? STYLE_BAD
                                             : STYLE_PLAIN,
              enum_name(advice_names, row->advice));
    table_add(table, STYLE_DIM, row->message);
}

static void print_differences(const char *label, const difference_list *differences)
{
    LIST_EACH(difference, *differences) {
        AUTO(free) char *a = format_value(difference->baseline);
        AUTO(free) char *b = format_value(difference->candidate);
        terminal_print(STYLE_PLAIN, "%s: %s is %s in a, and %s in b\n", label, difference->field,
                       a ?: "absent", b ?: "absent");
    }
}

static void print_comparison(struct client *client, const struct listed_comparison *comparison)
{
    SCOPED(table_clear) struct table table = {"kernel|>a|>b|>change|advice|"};
    LIST_EACH(row, comparison->rows)
        add_row(&table, row);
    table_print(&table, 0);
    terminal_print(STYLE_PLAIN, "\n");
    LIST_EACH(row, comparison->rows) {
        AUTO(free) char *label = row_label(row);
        print_differences(label, &row->changes);
    }
    print_differences("conditions", &comparison->differences);
    terminal_print(STYLE_DIM, "%s\n", comparison->note ?: "");
    SCOPED(string_list_clear) string_list shown = {0};
    LIST_EACH(row, comparison->rows)
        explain_difference(client, row->a.plugin, row->b.plugin, &shown);
}

static char *comparison_path(const struct run_pair *pair, const char *route, const char *format)
{
    struct text path = {0};
    text_add(&path, route);
    path_add_query(&path, "a", pair->a);
    path_add_query(&path, "b", pair->b);
    path_add_query(&path, "format", format);
    return path.data;
}

static int print_as(struct client *client, const struct run_pair *pair, const char *route,
                    const char *format, struct error *err)
{
    AUTO(free) char *path = comparison_path(pair, route, format);
    return print_reply(client, path, err);
}

/* Of the reply of GET /profiles/compare, it needs only the two plugins. */
static const struct field profile_pair_fields[] = {
    FIELD(struct listed_pair, a, &side_codec),
    FIELD(struct listed_pair, b, &side_codec),
    {0},
};
static const struct codec profile_pair_codec = {RECORD(struct listed_pair, profile_pair_fields)};

static int compare_profiles(struct daemon_query *query, const struct run_pair *pair,
                            struct error *err)
{
    TRY(print_as(query->client, pair, "/profiles/compare", query->json ? "json" : "text", err));
    if (query->json)
        return 0;
    AUTO(free) char *path = comparison_path(pair, "/profiles/compare", NULL);
    SCOPED(string_list_clear) string_list shown = {0};
    struct listed_pair sides = {0};
    int status = client_fetch(query->client, path, &profile_pair_codec, &sides, err);
    if (status == 0)
        explain_difference(query->client, sides.a.plugin, sides.b.plugin, &shown);
    codec_clear(&profile_pair_codec, &sides);
    return status;
}

/* The pairs after the first go into its reply, so that there is one document. */
static int print_as_one(struct client *client, const run_pair_list *pairs, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *whole = NULL;
    cJSON *more = NULL;
    LIST_EACH(pair, *pairs) {
        AUTO(free) char *path = comparison_path(pair, "/compare", NULL);
        cJSON *reply = NULL;
        TRY(client_get(client, path, &reply, err));
        if (whole) {
            cJSON_AddItemToArray(more, reply);
        } else {
            whole = reply;
            more = cJSON_AddArrayToObject(whole, "more");
        }
    }
    print_json(whole);
    return 0;
}

static int compare_pair(struct daemon_query *query, const struct run_pair *pair, struct error *err)
{
    if (((const struct compare_arguments *)query)->markdown)
        return print_as(query->client, pair, "/compare", "markdown", err);
    if (strchr(pair->a, ':') || strchr(pair->b, ':'))
        return compare_profiles(query, pair, err);
    AUTO(free) char *path = comparison_path(pair, "/compare", NULL);
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    SCOPED(listed_comparison_clear) struct listed_comparison comparison = {0};
    TRY(client_get(query->client, path, &reply, err));
    TRY(client_decode(query->json ? &outline_codec : &reply_codec, reply, &comparison, err));
    if (run_traits(&comparison.a).has_profiles && run_traits(&comparison.b).has_profiles)
        return compare_profiles(query, pair, err);
    if (query->json) {
        print_json(reply);
        return 0;
    }
    if (!string_equal(pair->a, daemon_query_operand(query, 0)) ||
        !string_equal(pair->b, daemon_query_operand(query, 1)))
        terminal_print(STYLE_BOLD, "a is run %s, and b is run %s\n", pair->a, pair->b);
    print_comparison(query->client, &comparison);
    return 0;
}

static int compare(struct daemon_query *query, struct error *err)
{
    SCOPED(run_pair_list_clear) run_pair_list pairs = {0};
    if (query->operands.count != 2)
        return command_misused(&compare_command, "name two runs or commits", err);
    if (((const struct compare_arguments *)query)->markdown && query->json)
        return error_set(err, ERROR_INVALID, "choose one of --json and --markdown");
    TRY(daemon_query_connect(query, err));
    TRY(run_pairs_find(query->client, daemon_query_operand(query, 0),
                       daemon_query_operand(query, 1), &pairs, err));
    if (query->json && pairs.count > 1)
        return print_as_one(query->client, &pairs, err);
    LIST_EACH(pair, pairs) {
        if (pair != pairs.items)
            terminal_print(STYLE_PLAIN, "\n");
        TRY(compare_pair(query, pair, err));
    }
    return 0;
}

static int run(int argc, char **argv)
{
    struct compare_arguments settings = {0};
    return daemon_query_main(&compare_command, argc, argv, &settings.query, compare);
}

const struct command compare_command = {
    .name = "compare",
    .operands = "RUN|COMMIT RUN|COMMIT",
    .summary = "Set two stored runs side by side",
    .details =
        "This is advice, since they were measured apart; kgauge gate gives a verdict. Two "
        "profiles are compared by their counters, and RUN:N names one result of a profile. "
        "A commit, such as a hash, a tag or HEAD~3, stands for the runs that are stored for it.",
    .example = "kgauge compare 41 42\nkgauge compare v1.2 HEAD\nkgauge compare 43:0 43:1",
    .flags = flags,
    .run = run,
};
