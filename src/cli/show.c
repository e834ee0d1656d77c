/* kgauge show: a stored run. */
#include "cli/output.h"

#include <inttypes.h>

struct show_arguments {
    struct daemon_query query;
    struct output_settings output;
    bool wait;
};

#define AT(member) offsetof(struct show_arguments, member)
static const struct flag flags[] = {
    {"wait", NULL, FLAG_SWITCH, AT(wait),
     "Wait for the run to end, and exit with the status that it would have given"},
    FLAGS_OF(output_flags, AT(output)),
    FLAGS_OF(connection_flags, AT(query.connection)),
    {0},
};

static int fetch_newest(struct client *client, struct fetched_run *reply, struct error *err)
{
    SCOPED(run_list_clear) run_list runs = {0};
    TRY(client_fetch(client, "/runs?limit=1", LIST_IN("runs", &run_outline_codec), &runs, err));
    if (!runs.count)
        return error_set(err, ERROR_NOT_FOUND, "there are no runs yet; try kgauge run vector_add");
    AUTO(free) char *id = xasprintf("%" PRId64, runs.items[0].id);
    return client_get_run(client, id, reply, err);
}

static int show(struct daemon_query *query, struct error *err)
{
    const struct show_arguments *settings = (const struct show_arguments *)query;
    SCOPED(fetched_run_clear) struct fetched_run reply = {0};
    if (query->operands.count > 1)
        return command_misused(&show_command, "name one run", err);
    TRY(output_check(&settings->output, err));
    TRY(daemon_query_connect(query, err));
    TRY(query->operands.count
            ? client_get_run(query->client, daemon_query_operand(query, 0), &reply, err)
            : fetch_newest(query->client, &reply, err));
    if (settings->wait)
        TRY(client_await(query->client, &reply, false, err));
    TRY(output_run(query->client, &settings->output, &reply, NULL, err));
    return settings->wait ? run_exit_status(&reply.run) : 0;
}

static int run(int argc, char **argv)
{
    struct show_arguments settings = {0};
    return daemon_query_main(&show_command, argc, argv, &settings.query, show);
}

const struct command show_command = {
    .name = "show",
    .operands = "[RUN]",
    .summary = "Print a run, by default the newest",
    .example = "kgauge show 42 --csv",
    .flags = flags,
    .run = run,
};
