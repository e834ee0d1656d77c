/* kgauge doctor: what is wrong with a machine, and how to mend it. */
#include "cli/connection.h"
#include "client/endpoint.h"
#include "client/health.h"
#include "terminal/terminal.h"

static void print_checks(const health_check_list *checks)
{
    static const enum style styles[] = {
        [HEALTH_OK] = STYLE_GOOD, [HEALTH_WARNING] = STYLE_WARNING, [HEALTH_FAULT] = STYLE_BAD};
    LIST_EACH(check, *checks) {
        terminal_print(styles[check->status], "%-8s", health_status_names[check->status]);
        terminal_print(STYLE_PLAIN, "%-5s %-12s %s\n", check->device ?: "", check->name,
                       check->message);
        if (check->remedy)
            terminal_print(STYLE_BOLD, "%27sfix: %s\n", "", check->remedy);
    }
}

/* People run this before they have started a daemon, so with none it checks this machine. */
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
    SCOPED(health_checks_clear) health_check_list checks = {0};
    TRY(choose_daemon(&query->connection, err));
    TRY(daemon_query_connect(query, err));
    TRY(health_examine(query->client, &checks, err));
    if (query->json)
        print_as_json(health_checks_codec, &checks);
    else
        print_checks(&checks);
    LIST_EACH(check, checks)
        if (check->status == HEALTH_FAULT)
            return EXIT_FAILED;
    return 0;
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
