/* kgauge compare: two stored runs, side by side. */
#include "cli/connection.h"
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

static char *row_label(const cJSON *row)
{
    const char *a = json_text(row, "a.kernel"), *b = json_text(row, "b.kernel");
    AUTO(free) char *params = format_pairs(json_at(row, a ? "a.params" : "b.params"), NULL);
    bool differ = a && b && !string_equal(a, b);
    return xasprintf("%s%s%s%s%s", a ?: b ?: "", differ ? " and " : "", differ ? b : "",
                     params ? " " : "", params ?: "");
}

static void add_row(struct table *table, const cJSON *row)
{
    table_take(table, STYLE_PLAIN, row_label(row));
    table_take(table, STYLE_PLAIN, format_time(json_number(row, "a.estimate_ns")));
    table_take(table, STYLE_PLAIN, format_time(json_number(row, "b.estimate_ns")));
    table_take(table, STYLE_BOLD, format_change(json_number(row, "ratio") - 1));
    table_add(table,
              json_is(row, "advice", "faster")   ? STYLE_GOOD
              : json_is(row, "advice", "slower") ? STYLE_BAD
                                                 : STYLE_PLAIN,
              json_text(row, "advice"));
    table_add(table, STYLE_DIM, json_text(row, "message"));
}

static void print_differences(const char *label, const cJSON *differences)
{
    JSON_EACH(difference, differences, "") {
        AUTO(free) char *a = format_value(json_at(difference, "a"));
        AUTO(free) char *b = format_value(json_at(difference, "b"));
        terminal_print(STYLE_PLAIN, "%s: %s is %s in a, and %s in b\n", label,
                       json_text(difference, "field"), a ?: "absent", b ?: "absent");
    }
}

static void view(const cJSON *reply)
{
    SCOPED(table_clear) struct table table = {"kernel|>a|>b|>change|advice|"};
    JSON_EACH(row, reply, "rows")
        add_row(&table, row);
    table_print(&table, 0);
    terminal_print(STYLE_PLAIN, "\n");
    JSON_EACH(row, reply, "rows") {
        AUTO(free) char *label = row_label(row);
        print_differences(label, json_at(row, "changes"));
    }
    print_differences("conditions", json_at(reply, "differences"));
    terminal_print(STYLE_DIM, "%s\n", json_text(reply, "note") ?: "");
}

static char *comparison_path(const struct daemon_query *query, const char *route,
                             const char *format)
{
    struct text path = {0};
    text_add(&path, route);
    path_add_query(&path, "a", daemon_query_operand(query, 0));
    path_add_query(&path, "b", daemon_query_operand(query, 1));
    path_add_query(&path, "format", format);
    return path.data;
}

static int print_as(struct daemon_query *query, const char *route, const char *format,
                    struct error *err)
{
    AUTO(free) char *path = comparison_path(query, route, format);
    return print_reply(query->client, path, err);
}

static int compare_profiles(struct daemon_query *query, struct error *err)
{
    return print_as(query, "/profiles/compare", query->json ? "json" : "text", err);
}

static int compare(struct daemon_query *query, struct error *err)
{
    bool markdown = ((const struct compare_arguments *)query)->markdown;
    if (query->operands.count != 2)
        return command_misused(&compare_command, "name two runs", err);
    if (markdown && query->json)
        return error_set(err, ERROR_INVALID, "choose one of --json and --markdown");
    TRY(daemon_query_connect(query, err));
    if (markdown)
        return print_as(query, "/compare", "markdown", err);
    if (strchr(daemon_query_operand(query, 0), ':') || strchr(daemon_query_operand(query, 1), ':'))
        return compare_profiles(query, err);
    AUTO(free) char *path = comparison_path(query, "/compare", NULL);
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    TRY(client_get(query->client, path, &reply, err));
    if (json_is(reply, "a.kind", "profile") && json_is(reply, "b.kind", "profile"))
        return compare_profiles(query, err);
    (query->json ? print_json : view)(reply);
    return 0;
}

static int run(int argc, char **argv)
{
    struct compare_arguments settings = {0};
    return daemon_query_main(&compare_command, argc, argv, &settings.query, compare);
}

const struct command compare_command = {
    .name = "compare",
    .operands = "RUN_A RUN_B",
    .summary = "Set two stored runs side by side",
    .details = "This is advice, since they were measured apart; kgauge gate gives a verdict. Two "
               "profiles are compared by their counters, and RUN:N names one result of a profile.",
    .example = "kgauge compare 41 42\nkgauge compare 43:0 43:1",
    .flags = flags,
    .run = run,
};
