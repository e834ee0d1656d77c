/* kgauge doctor: what is wrong with a machine, and how to mend it. */
#include "cli/connection.h"
#include "client/checkup.h"
#include "client/endpoint.h"
#include "terminal/terminal.h"

static void view(const cJSON *reply)
{
    JSON_EACH(check, reply, "checks") {
        terminal_print(json_is(check, "status", "ok")      ? STYLE_GOOD
                       : json_is(check, "status", "fault") ? STYLE_BAD
                                                           : STYLE_WARNING,
                       "%-8s", json_text(check, "status"));
        terminal_print(STYLE_PLAIN, "%-5s %-12s %s\n", json_text(check, "device") ?: "",
                       json_text(check, "name"), json_text(check, "message"));
        if (json_text(check, "remedy"))
            terminal_print(STYLE_BOLD, "%27sfix: %s\n", "", json_text(check, "remedy"));
    }
}

/* People ask before they have started a daemon. */
static int choose_daemon(struct client_settings *connection, struct error *err)
{
    SCOPED(endpoint_clear) struct endpoint endpoint = {0};
    if (connection->local)
        return 0;
    TRY(endpoint_find(connection->url, connection->service.data_folder, &endpoint, err));
    connection->local = endpoint.guessed;
    return 0;
}

static int examine(struct daemon_query *query, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = cJSON_CreateObject();
    cJSON *checks = cJSON_AddArrayToObject(reply, "checks");
    TRY(choose_daemon(&query->connection, err));
    TRY(daemon_query_connect(query, err));
    TRY(checkup_run(query->client, checks, err));
    (query->json ? print_json : view)(reply);
    return json_find(checks, "status", "fault") ? EXIT_FAILED : 0;
}

static int run(int argc, char **argv)
{
    return daemon_query_main(&doctor_command, argc, argv, &(struct daemon_query){0}, examine);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check the driver, CUPTI, permissions, NVRTC and clocks, and print fixes",
    .details = "It asks the daemon, whose machine and user are the ones that count. If none is "
               "named or running here, it checks this machine. A warning costs a feature or some "
               "precision. A fault keeps kernels off the GPU, and makes the status 1.",
    .example = "kgauge doctor",
    .flags = daemon_query_flags,
    .run = run,
};
