/* kgauge plugin: uploads, without running them. */
#include "cli/action.h"
#include "cli/sources.h"
#include "terminal/format.h"
#include "terminal/table.h"

static void view(const cJSON *reply)
{
    SCOPED(table_clear) struct table table = {"plugin|version|origin|added|kernels"};
    JSON_EACH(plugin, reply, "plugins") {
        table_add(&table, json_true(plugin, "current") ? STYLE_BOLD : STYLE_DIM,
                  json_text(plugin, "name"));
        table_take(&table, STYLE_PLAIN, format_id(json_text(plugin, "id")));
        table_add(&table, STYLE_PLAIN, json_text(plugin, "origin"));
        table_take(&table, STYLE_PLAIN, format_date(json_text(plugin, "added_at")));
        table_take(&table, STYLE_PLAIN, format_list(json_at(plugin, "kernels"), 3));
    }
    table_print_or(&table, "there is no plugin of that name");
    JSON_EACH(rejection, reply, "rejected")
        terminal_print(STYLE_BAD, "rejected %s: %s\n", json_text(rejection, "path"),
                       json_text(rejection, "reason"));
}

static int list(struct daemon_query *query, struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    text_add(&path, "/plugins");
    path_add_query(&path, "name", daemon_query_operand(query, 0));
    return daemon_query_show(query, &(struct client_request){.path = path.data}, view, err);
}

static int upload(struct daemon_query *query, struct error *err)
{
    const struct source_query *settings = (const struct source_query *)query;
    TRY(daemon_query_connect(query, err));
    LIST_EACH(path, query->operands) {
        AUTO(cJSON_Delete) cJSON *plugin = NULL;
        TRY(source_upload(query->client, &settings->source, *path, NULL, &plugin, err));
        if (query->json)
            print_json(plugin);
        else
            terminal_print(STYLE_PLAIN, "%s\n", json_text(plugin, "id"));
    }
    return 0;
}

static int erase(struct daemon_query *query, struct error *err)
{
    return action_on_each(query, "DELETE", "/plugins", "", err);
}

static int dispatch(struct daemon_query *query, struct error *err)
{
    static const struct command_action actions[] = {
        {"list", 0, 1, list}, {"upload", 1, SIZE_MAX, upload}, {"delete", 1, SIZE_MAX, erase}, {0}};
    return action_dispatch(&plugin_command, actions, query, err);
}

static int run(int argc, char **argv)
{
    struct source_query settings = {0};
    return daemon_query_main(&plugin_command, argc, argv, &settings.query, dispatch);
}

const struct command plugin_command = {
    .name = "plugin",
    .operands = "list [NAME]\nupload FILE...\ndelete ID...",
    .summary = "List, upload and retire plugins",
    .details = "With a name, the list is of that plugin's versions. An upload prints its id.",
    .example = "kgauge plugin upload saxpy.cu\nkgauge plugin list saxpy",
    .flags = source_query_flags,
    .run = run,
};
