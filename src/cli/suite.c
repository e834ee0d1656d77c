/* kgauge suite: many runs and gates, shared out among Slurm's tasks or a CI matrix's jobs. */
#include "base/file.h"
#include "cli/action.h"
#include "cli/operands.h"
#include "cli/output.h"
#include "cli/suite_settings.h"
#include "client/endpoint.h"
#include "client/git.h"
#include "client/interrupt.h"
#include "suite/arrivals.h"
#include "suite/freeze.h"
#include "suite/outcome.h"
#include "suite/shard.h"
#include "terminal/format.h"
#include "terminal/table.h"

struct suite_command {
    struct suite_settings settings;
    struct suite suite;
    struct home home;
    struct slurm_job job;
};

static int open_suite(struct suite_command *session, const char *action, struct error *err)
{
    TRY(suite_settings_check(&session->settings, action, err));
    return suite_settings_read(&session->settings, &session->suite, err);
}

static int connect_home(struct suite_command *session, struct error *err)
{
    TRY(daemon_query_connect(&session->settings.query, err));
    session->home = (struct home){session->settings.query.client, session->suite.patience_s};
    return 0;
}

/* Without the scope for /imports, all the measuring would be in vain. */
static int check_scope(struct client *client, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *access = NULL;
    TRY(client_get(client, "/access", &access, err));
    if (json_is(access, "scope", "admin"))
        return 0;
    return error_set(err, ERROR_FORBIDDEN,
                     "a suite's results are imports, which need an admin token; set KGAUGE_TOKEN "
                     "to one, such as the contents of admin.token in the daemon's data folder");
}

static int freeze(struct suite_command *session, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *tags = cJSON_CreateObject();
    LIST_EACH(tag, session->settings.tags)
        TRY(tags_add_operand(tags, *tag, err));
    if (!session->settings.no_git)
        git_add_tags(daemon_query_operand(&session->settings.query, 0), tags);
    TRY(connect_home(session, err));
    TRY(check_scope(session->home.client, err));
    return suite_freeze(session->home.client, tags, &session->suite, err);
}

static int save_form(const struct home *home, const cJSON *outcome, typeof(outcome_junit) *form,
                     const char *file, struct error *err)
{
    SCOPED(text_clear) struct text contents = {0};
    if (!file)
        return 0;
    TRY(form(home, outcome, &contents, err));
    return save_text(&contents, file, err);
}

/* Returns the exit status, or -1. */
static int conclude(struct suite_command *session, struct error *err)
{
    const struct suite_settings *settings = &session->settings;
    const struct home *home = &session->home;
    AUTO(cJSON_Delete) cJSON *outcome = NULL;
    TRY(outcome_read(home, &session->suite, settings->shard, &session->job, &outcome, err));
    if (settings->query.json)
        print_json(outcome);
    else
        TRY(outcome_print(home, outcome, err));
    TRY(save_form(home, outcome, outcome_junit, settings->junit, err));
    TRY(save_form(home, outcome, outcome_markdown, settings->markdown, err));
    return verdict_exit_status(outcome);
}

static int start_job(struct suite_command *session, const string_list *options,
                     const cJSON *arrivals, struct error *err)
{
    const struct suite_settings *settings = &session->settings;
    const struct client_settings *connection = &settings->query.connection;
    SCOPED(endpoint_clear) struct endpoint endpoint = {0};
    TRY(endpoint_find(connection->url, connection->service.data_folder, &endpoint, err));
    struct slurm_settings slurm = {options,
                                   settings->program,
                                   settings->parallel,
                                   settings->task_url ?: endpoint.url,
                                   endpoint.token,
                                   connection->certificate ?: getenv("KGAUGE_CACERT")};
    interrupt_catch();
    TRY(slurm_submit(&slurm, &session->suite, arrivals, &session->job, err));
    terminal_note("suite %s is Slurm job %s; its tasks report to %s", session->suite.id,
                  session->job.id, slurm.url);
    if (url_is_loopback(slurm.url))
        terminal_note("no other node can reach that address; on a cluster, give --task-url");
    return 0;
}

static int print_ticket(const struct suite_command *session)
{
    AUTO(cJSON_Delete) cJSON *ticket = cJSON_CreateObject();
    cJSON_AddStringToObject(ticket, "id", session->suite.id);
    json_put(ticket, "slurm_job", codec_write(&codec_string, &session->job.id));
    if (session->settings.query.json)
        print_json(ticket);
    else
        puts(session->suite.id);
    return 0;
}

static int submit(struct daemon_query *query, struct error *err)
{
    struct suite_command *session = (struct suite_command *)query;
    const string_list options = {query->operands.items + 1, query->operands.count - 1};
    AUTO(cJSON_Delete) cJSON *arrivals = NULL;
    if (query->connection.local)
        return error_set(err, ERROR_INVALID, "the tasks report to a daemon, so drop --local");
    TRY(slurm_check_options(&options, err));
    TRY(open_suite(session, "submit", err));
    TRY(freeze(session, err));
    TRY(arrivals_read(&session->home, &session->suite, &arrivals, err));
    if (!arrivals_cover(arrivals, &session->suite, 0))
        TRY(start_job(session, &options, arrivals, err));
    if (session->settings.no_wait)
        return print_ticket(session);
    if (session->job.id)
        TRY(slurm_await(&session->home, &session->suite, session->settings.deadline_s,
                        &session->job, err));
    return conclude(session, err);
}

static int run_here(struct daemon_query *query, struct error *err)
{
    struct suite_command *session = (struct suite_command *)query;
    TRY(open_suite(session, "run", err));
    if (session->settings.shard && !session->settings.id)
        return error_set(err, ERROR_INVALID,
                         "--shard needs an --id that all the shards share, such as the pipeline's");
    if (!session->settings.shard)
        suite_split(&session->suite, 1);
    TRY(freeze(session, err));
    TRY(shard_run(&session->home, &session->suite, session->settings.shard, err));
    return conclude(session, err);
}

static int task(struct daemon_query *query, struct error *err)
{
    struct suite_command *session = (struct suite_command *)query;
    SCOPED(text_clear) struct text frozen = {0};
    TRY(suite_settings_check(&session->settings, "task", err));
    if (!session->settings.shard)
        return error_set(err, ERROR_INVALID, "suite task is for submit's script; use suite run");
    TRY(file_read("/dev/stdin", 4 * (size_t)SUITE_FILE_LIMIT_BYTES, &frozen, err));
    if (codec_parse(&suite_codec, text_string(&frozen), frozen.length, &session->suite, err) < 0)
        return error_prefix(err, "this is not a suite from kgauge " KGAUGE_VERSION);
    TRY(connect_home(session, err));
    TRY(shard_run(&session->home, &session->suite, session->settings.shard, err));
    return conclude(session, err);
}

/* The runs say how the suite was split, which tells whose the missing ones are. */
static int split_as_it_was(struct suite_command *session, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *arrivals = NULL;
    TRY(arrivals_read(&session->home, &session->suite, &arrivals, err));
    const char *slash = strchr(json_text(arrivals->child, "tags.suite_shard") ?: "", '/');
    int64_t shards = slash ? strtoll(slash + 1, NULL, 10) : 0;
    if (shards >= 1 && shards <= SUITE_ENTRY_LIMIT)
        suite_split(&session->suite, shards);
    return 0;
}

static int collect(struct daemon_query *query, struct error *err)
{
    struct suite_command *session = (struct suite_command *)query;
    TRY(open_suite(session, "collect", err));
    if (!session->settings.id)
        return error_set(err, ERROR_INVALID, "suite collect needs the --id that the shards had");
    TRY(connect_home(session, err));
    if (!session->settings.shards)
        TRY(split_as_it_was(session, err));
    return conclude(session, err);
}

static int list(struct daemon_query *query, struct error *err)
{
    struct suite_command *session = (struct suite_command *)query;
    SCOPED(table_clear) struct table table = {">shard|entry|kind|kernels|baseline"};
    AUTO(cJSON_Delete) cJSON *reply = cJSON_CreateObject();
    TRY(open_suite(session, "list", err));
    AUTO(cJSON_Delete) cJSON *suite = codec_write(&suite_codec, &session->suite);
    JSON_EACH(entry, suite, "entries") {
        const cJSON *names =
            json_at(entry, "request.candidate") ?: json_at(entry, "request.kernel");
        cJSON_DeleteItemFromObjectCaseSensitive(entry, "digest");
        table_take(&table, STYLE_PLAIN, format_value(json_at(entry, "shard")));
        table_add(&table, STYLE_BOLD, json_text(entry, "name"));
        table_add(&table, STYLE_PLAIN, json_text(entry, "request.kind") ?: "benchmark");
        table_take(&table, STYLE_PLAIN,
                   cJSON_IsArray(names) ? format_list(names, 3) : format_value(names));
        table_add(&table, STYLE_PLAIN, json_text(entry, "request.baseline"));
    }
    json_put(reply, "shards", cJSON_DetachItemFromObjectCaseSensitive(suite, "shards"));
    json_put(reply, "entries", cJSON_DetachItemFromObjectCaseSensitive(suite, "entries"));
    if (query->json)
        print_json(reply);
    else
        table_print(&table, 0);
    return 0;
}

static int dispatch(struct daemon_query *query, struct error *err)
{
    static const struct command_action actions[] = {{"submit", 1, SIZE_MAX, submit},
                                                    {"run", 1, 1, run_here},
                                                    {"collect", 1, 1, collect},
                                                    {"list", 1, 1, list},
                                                    {"task", 0, 0, task},
                                                    {0}};
    return action_dispatch(&suite_command, actions, query, err);
}

static int run(int argc, char **argv)
{
    struct suite_command session = {0};
    int status = daemon_query_main(&suite_command, argc, argv, &session.settings.query, dispatch);
    suite_clear(&session.suite);
    slurm_job_clear(&session.job);
    return status;
}

const struct command suite_command = {
    .name = "suite",
    .operands = "submit FILE\nrun FILE\ncollect FILE --id ID\nlist FILE",
    .summary = "Spread many runs and gates over Slurm or a CI matrix",
    .details = "submit makes a Slurm job array with a GPU to each task, and waits for it; options "
               "after a lone -- go to sbatch. run measures the suite, or one shard, on this "
               "machine. Both send their results to the daemon, where collect judges them. list "
               "checks the file, and shows the shards. The status is 0 for pass, 1 for fail, 2 for "
               "an error or a lost shard, and 3 for inconclusive.",
    .example = "kgauge suite submit nightly.json --shards 8 -- --partition=gpu --time=30\n"
               "kgauge suite run nightly.json --shard 2/4 --id build-812\n"
               "kgauge suite collect nightly.json --id build-812 --junit suite.xml",
    .flags = suite_flags,
    .run = run,
};
