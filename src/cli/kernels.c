/* kgauge kernels: the catalogue. */
#include "cli/connection.h"
#include "terminal/format.h"
#include "terminal/table.h"

static void print_buffers(const struct listed_problem *problem)
{
    SCOPED(table_clear) struct table table = {"buffer|role|type|count"};
    LIST_EACH(buffer, problem->definition.buffers) {
        table_add(&table, STYLE_PLAIN, buffer->name);
        table_add(&table, STYLE_PLAIN, buffer->role);
        table_add(&table, STYLE_PLAIN, buffer->type);
        table_take(&table, STYLE_PLAIN, format_value(buffer->count));
    }
    table_print(&table, 2);
    terminal_print(STYLE_PLAIN, "\n");
}

static void print_variants(const struct kernel_listing *listing, const char *problem)
{
    SCOPED(table_clear) struct table table = {"variant|on|origin|parameters|description"};
    LIST_EACH(kernel, listing->kernels) {
        if (!string_equal(kernel->problem, problem))
            continue;
        table_add(&table, kernel->available ? STYLE_PLAIN : STYLE_DIM, kernel->variant);
        table_add(&table, STYLE_PLAIN, kernel->runs_on);
        table_add(&table, STYLE_PLAIN, enum_name(plugin_origin_names, kernel->origin));
        table_take(&table, STYLE_PLAIN, format_params(&kernel->variant_params, NULL));
        table_add(&table, STYLE_PLAIN,
                  kernel->available ? kernel->description : "(cannot run here)");
    }
    table_print(&table, 2);
}

/* Naming no problem asks for all of them. */
static bool is_wanted(const string_list *names, const char *problem)
{
    return !names->count || string_list_has(names, problem);
}

static void print_reasons(const struct kernel_listing *listing, const string_list *names)
{
    SCOPED(string_list_clear) string_list said = {0};
    LIST_EACH(kernel, listing->kernels) {
        if (!kernel->reason || !is_wanted(names, kernel->problem) ||
            string_list_has(&said, kernel->reason))
            continue;
        *LIST_ADD(said) = xstrdup(kernel->reason);
        terminal_print(STYLE_WARNING, "%s cannot run here: %s\n", kernel->name, kernel->reason);
    }
}

static void print_problems(const struct kernel_listing *listing, const string_list *names)
{
    LIST_EACH(problem, listing->problems) {
        if (!is_wanted(names, problem->name))
            continue;
        AUTO(free) char *params = format_params(&problem->params, NULL);
        terminal_print(STYLE_BOLD, "%s", problem->name);
        terminal_print(STYLE_PLAIN, "%s%s%s%s\n", params ? " " : "", params ?: "",
                       problem->description ? ": " : "", problem->description ?: "");
        if (names->count)
            print_buffers(problem);
        print_variants(listing, problem->name);
        terminal_print(STYLE_PLAIN, "\n");
    }
    print_reasons(listing, names);
}

static void keep_wanted(cJSON *list, const char *member, const string_list *names)
{
    for (cJSON *item = json_first(list), *next; item; item = next) {
        next = item->next;
        if (!is_wanted(names, json_text(item, member)))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

/* --json needs only the problems' names, so nothing else in the reply can stand in its way. */
static const struct field name_fields[] = {
    FIELD(struct listed_problem, name, &codec_string, REQUIRED),
    {0},
};
static const struct field names_fields[] = {
    FIELD(struct kernel_listing, problems,
          LIST_OF(CODEC(RECORD(struct listed_problem, name_fields)))),
    {0},
};
static const struct codec names_codec = {RECORD(struct kernel_listing, names_fields)};

static int list(struct daemon_query *query, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    SCOPED(kernel_listing_clear) struct kernel_listing listing = {0};
    TRY(daemon_query_connect(query, err));
    TRY(client_get(query->client, "/kernels", &reply, err));
    TRY(client_decode(query->json ? &names_codec : &kernel_listing_codec, reply, &listing, err));
    LIST_EACH(name, query->operands)
        TRY(listing_check_problem(&listing, *name, err));
    if (!query->json) {
        print_problems(&listing, &query->operands);
        return 0;
    }
    keep_wanted(json_get(reply, "problems"), "name", &query->operands);
    keep_wanted(json_get(reply, "kernels"), "problem", &query->operands);
    print_json(reply);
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
