/* kgauge counters: the metrics that a profile can read. */
#include "cli/connection.h"
#include "model/metrics.h"
#include "terminal/format.h"
#include "terminal/table.h"

#define AT(member) offsetof(struct daemon_query, member)
static const struct flag flags[] = {
    {"device", "ID", FIELD_TEXT, AT(fields), "The GPU (default the first)"},
    {"chip", "NAME", FIELD_TEXT, AT(fields), "A chip instead, such as GA10B; it needs no GPU"},
    FLAGS_OF(daemon_query_flags, 0),
    {0},
};

static bool has_type(const struct chip_metrics *chip, enum metric_type type)
{
    LIST_EACH(metric, chip->metrics)
        if (metric->type == type)
            return true;
    return false;
}

static void print_metrics(const void *value)
{
    const struct chip_metrics *chip = value;
    SCOPED(table_clear) struct table table = {"metric|type|description"};
    LIST_EACH(metric, chip->metrics) {
        table_add(&table, STYLE_BOLD, metric->name);
        table_add(&table, STYLE_PLAIN, enum_name(metric_type_names, metric->type));
        table_add(&table, STYLE_PLAIN, metric->description);
    }
    table_print_or(&table, "no metric matches");
    for (enum metric_type type = 0; type < METRIC_TYPES; type++) {
        AUTO(free) char *suffixes = format_list(&chip->suffixes.of[type], 4);
        if (suffixes && has_type(chip, type))
            terminal_print(STYLE_DIM, "A %s takes a suffix: %s\n", metric_type_names[type],
                           suffixes);
    }
}

static const struct reply_view view = {&chip_metrics_codec, print_metrics};

static int list(struct daemon_query *query, struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    if (query->operands.count > 1)
        return command_misused(&counters_command, "give one text to look for", err);
    text_add(&path, "/counters");
    path_add_query(&path, "match", daemon_query_operand(query, 0));
    path_add_fields(&path, query->fields);
    return daemon_query_show(query, &(struct client_request){.path = path.data}, &view, err);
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
