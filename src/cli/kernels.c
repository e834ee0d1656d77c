/* kgauge kernels: the catalogue. */
#include "cli/connection.h"
#include "terminal/format.h"
#include "terminal/table.h"

static void print_buffers(const cJSON *problem)
{
    SCOPED(table_clear) struct table table = {"buffer|role|type|count"};
    JSON_EACH(buffer, problem, "definition.buffers") {
        table_add(&table, STYLE_PLAIN, json_text(buffer, "name"));
        table_add(&table, STYLE_PLAIN, json_text(buffer, "role"));
        table_add(&table, STYLE_PLAIN, json_text(buffer, "type"));
        table_take(&table, STYLE_PLAIN, format_value(json_at(buffer, "count")));
    }
    table_print(&table, 2);
    terminal_print(STYLE_PLAIN, "\n");
}

static void print_variants(const cJSON *problem, const cJSON *kernels)
{
    SCOPED(table_clear) struct table table = {"variant|on|origin|parameters|description"};
    JSON_EACH(kernel, kernels, "") {
        if (!json_is(kernel, "problem", json_text(problem, "name")))
            continue;
        table_add(&table, json_true(kernel, "available") ? STYLE_PLAIN : STYLE_DIM,
                  json_text(kernel, "variant"));
        table_add(&table, STYLE_PLAIN, json_text(kernel, "runs_on"));
        table_add(&table, STYLE_PLAIN, json_text(kernel, "origin"));
        table_take(&table, STYLE_PLAIN, format_pairs(json_at(kernel, "variant_params"), NULL));
        table_add(&table, STYLE_PLAIN,
                  json_true(kernel, "available") ? json_text(kernel, "description")
                                                 : "(cannot run here)");
    }
    table_print(&table, 2);
}

static void print_reasons(const cJSON *kernels)
{
    SCOPED(string_list_clear) string_list said = {0};
    JSON_EACH(kernel, kernels, "") {
        const char *reason = json_text(kernel, "reason");
        if (!reason || string_list_has(&said, reason))
            continue;
        *LIST_ADD(said) = xstrdup(reason);
        terminal_print(STYLE_WARNING, "%s cannot run here: %s\n", json_text(kernel, "name"),
                       reason);
    }
}

static void view(const cJSON *reply, bool in_detail)
{
    JSON_EACH(problem, reply, "problems") {
        AUTO(free) char *params = format_pairs(json_at(problem, "params"), NULL);
        const char *description = json_text(problem, "description");
        terminal_print(STYLE_BOLD, "%s", json_text(problem, "name"));
        terminal_print(STYLE_PLAIN, "%s%s%s%s\n", params ? " " : "", params ?: "",
                       description ? ": " : "", description ?: "");
        if (in_detail)
            print_buffers(problem);
        print_variants(problem, json_at(reply, "kernels"));
        terminal_print(STYLE_PLAIN, "\n");
    }
    print_reasons(json_at(reply, "kernels"));
}

static void keep_named(cJSON *list, const char *path, const string_list *names)
{
    for (cJSON *item = json_first(list), *next; item; item = next) {
        next = item->next;
        if (!string_list_has(names, json_text(item, path) ?: ""))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

static int list(struct daemon_query *query, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    const cJSON *problem = NULL;
    TRY(daemon_query_connect(query, err));
    TRY(client_get(query->client, "/kernels", &reply, err));
    LIST_EACH(name, query->operands)
        TRY(catalogue_find_problem(reply, *name, &problem, err));
    if (query->operands.count) {
        keep_named(json_at(reply, "problems"), "name", &query->operands);
        keep_named(json_at(reply, "kernels"), "problem", &query->operands);
    }
    if (query->json)
        print_json(reply);
    else
        view(reply, query->operands.count > 0);
    return 0;
}

static int run(int argc, char **argv)
{
    return daemon_query_main(&kernels_command, argc, argv, &(struct daemon_query){0}, list);
}

const struct command kernels_command = {
    .name = "kernels",
    .operands = "[PROBLEM]...",
    .summary = "List the problems and their variants",
    .details = "A problem that is named is shown with its buffers.",
    .example = "kgauge kernels matmul",
    .flags = daemon_query_flags,
    .run = run,
};
