/* kgauge counters: the metrics that a profile can read. */
#include "cli/connection.h"
#include "terminal/format.h"
#include "terminal/table.h"

#define AT(member) offsetof(struct daemon_query, member)
static const struct flag flags[] = {
    {"device", "ID", FIELD_TEXT, AT(fields), "The GPU (default the first)"},
    {"chip", "NAME", FIELD_TEXT, AT(fields), "A chip instead, such as GA10B; it needs no GPU"},
    FLAGS_OF(daemon_query_flags, 0),
    {0},
};

static void view(const cJSON *reply)
{
    SCOPED(table_clear) struct table table = {"metric|type|description"};
    JSON_EACH(metric, reply, "metrics") {
        table_add(&table, STYLE_BOLD, json_text(metric, "name"));
        table_add(&table, STYLE_PLAIN, json_text(metric, "type"));
        table_add(&table, STYLE_PLAIN, json_text(metric, "description"));
    }
    table_print_or(&table, "no metric matches");
    JSON_EACH(type, reply, "suffixes") {
        AUTO(free) char *suffixes = format_list(type, 4);
        if (suffixes && json_find(json_at(reply, "metrics"), "type", type->string))
            terminal_print(STYLE_DIM, "A %s takes a suffix: %s\n", type->string, suffixes);
    }
}

static int list(struct daemon_query *query, struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    if (query->operands.count > 1)
        return command_misused(&counters_command, "give one text to look for", err);
    text_add(&path, "/counters");
    path_add_query(&path, "match", daemon_query_operand(query, 0));
    path_add_fields(&path, query->fields);
    return daemon_query_show(query, &(struct client_request){.path = path.data}, view, err);
}

static int run(int argc, char **argv)
{
    return daemon_query_main(&counters_command, argc, argv, &(struct daemon_query){0}, list);
}

const struct command counters_command = {
    .name = "counters",
    .operands = "[TEXT]",
    .summary = "List the metrics that a profile can read",
    .example = "kgauge counters dram__bytes",
    .flags = flags,
    .run = run,
};
