/* kgauge token: access for other people and for CI. */
#include "cli/action.h"
#include "terminal/format.h"
#include "terminal/table.h"

#define AT(member) offsetof(struct daemon_query, member)
static const struct flag flags[] = {
    {"scope", "read|run|admin", FIELD_TEXT, AT(fields),
     "What a new token allows (default run); uploads need admin, which can run any code"},
    {"expires", "DAYS", FIELD_NUMBER, AT(fields), "When a new token ends (default never)",
     "expires_in_days"},
    FLAGS_OF(daemon_query_flags, 0),
    {0},
};

static void view_list(const cJSON *reply)
{
    SCOPED(table_clear) struct table table = {"token|scope|created|expires|last used"};
    JSON_EACH(token, reply, "tokens") {
        table_add(&table, STYLE_BOLD, json_text(token, "name"));
        table_add(&table, STYLE_PLAIN, json_text(token, "scope"));
        table_take(&table, STYLE_PLAIN, format_date(json_text(token, "created_at")));
        table_take(&table, STYLE_PLAIN, format_date(json_text(token, "expires_at")));
        table_take(&table, STYLE_PLAIN, format_date(json_text(token, "last_used_at")));
    }
    table_print_or(&table, "no tokens have been made");
}

static void view_secret(const cJSON *reply)
{
    terminal_print(STYLE_PLAIN, "%s\n", json_text(reply, "token"));
    terminal_note("that is the token %s, with the scope %s; it cannot be shown again",
                  json_text(reply, "name"), json_text(reply, "scope"));
}

static int list(struct daemon_query *query, struct error *err)
{
    return daemon_query_show(query, &(struct client_request){.path = "/tokens"}, view_list, err);
}

static int create(struct daemon_query *query, struct error *err)
{
    cJSON *body = query->fields = query->fields ?: cJSON_CreateObject();
    cJSON_AddStringToObject(body, "name", daemon_query_operand(query, 0));
    if (!json_get(body, "scope"))
        cJSON_AddStringToObject(body, "scope", "run");
    return daemon_query_show(query, &(struct client_request){"POST", "/tokens", body}, view_secret,
                             err);
}

static int erase(struct daemon_query *query, struct error *err)
{
    return action_on_each(query, "DELETE", "/tokens", "", err);
}

static int dispatch(struct daemon_query *query, struct error *err)
{
    static const struct command_action actions[] = {
        {"list", 0, 0, list}, {"create", 1, 1, create}, {"revoke", 1, SIZE_MAX, erase}, {0}};
    return action_dispatch(&token_command, actions, query, err);
}

static int run(int argc, char **argv)
{
    return daemon_query_main(&token_command, argc, argv, &(struct daemon_query){0}, dispatch);
}

const struct command token_command = {
    .name = "token",
    .operands = "list\ncreate NAME\nrevoke NAME...",
    .summary = "Make, list and revoke access tokens",
    .details = "A new token is printed once, alone on standard output.",
    .example = "kgauge token create laptop --scope admin --expires 90\nkgauge token revoke laptop",
    .flags = flags,
    .run = run,
};
