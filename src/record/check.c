/* Proves each draft by running it as a user would: through a daemon's own code, with guard pages around its
 * buffers. A draft that fails is made again with more of its memory. */
#include "client/await.h"
#include "client/interrupt.h"
#include "client/plugin_file.h"
#include "client/recording.h"
#include "record/record.h"
#include "record/replayer/replayer.h"
#include "terminal/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLL_US = 20000, STARTS_FOR_EACH = 16, CHECKED_LAUNCHES = 3, CHECK_LIMIT_S = 600 };

struct draft_checker {
    const struct record_order *order;
    const char *spool;
    LIST(struct chosen_launch *) waiting;
    struct client *client;
};

static void draft_checker_clear(struct draft_checker *checker)
{
    client_close(checker->client);
    free(checker->waiting.items);
    terminal_end_progress();
}

static bool is_replayed(const char *spool, const struct chosen_launch *launch)
{
    return spool_has(spool, launch->key, ".json") || spool_has(spool, launch->key, ".failure");
}

/* A kernel may print, and its output is not the program's. */
static int start_replayer(const struct draft_checker *checker, enum caution caution,
                          pid_t *replayer, struct error *err)
{
    AUTO(free) char **words = xcalloc(checker->waiting.count + 5, sizeof(char *));
    posix_spawn_file_actions_t actions;
    char number[] = {(char)('0' + caution), '\0'};
    memcpy(words, (const char *[]){"kgauge", "replayer", checker->spool, number},
           4 * sizeof(char *));
    for (size_t i = 0; i < checker->waiting.count; i++)
        words[4 + i] = checker->waiting.items[i]->key;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int failure = posix_spawn(replayer, "/proc/self/exe", &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure
               ? error_set(err, ERROR_INTERNAL, "cannot start the replayer: %s", strerror(failure))
               : 0;
}

/* Returns how it ended. */
static int await_replayer(const struct draft_checker *checker, pid_t replayer)
{
    int how = 0;
    for (size_t done = 0; waitpid(replayer, &how, WNOHANG) == 0; usleep(POLL_US)) {
        while (done + 1 < checker->waiting.count &&
               is_replayed(checker->spool, checker->waiting.items[done]))
            done++;
        terminal_progress("replaying %zu of %zu: %s", done + 1, checker->waiting.count,
                          checker->waiting.items[done]->name);
        if (interrupted())
            kill(replayer, SIGKILL);
    }
    return how;
}

static int make_drafts(const struct draft_checker *checker, enum caution caution, struct error *err)
{
    for (size_t starts = 0; starts < STARTS_FOR_EACH * checker->waiting.count && !interrupted();
         starts++) {
        pid_t replayer;
        TRY(start_replayer(checker, caution, &replayer, err));
        if (await_replayer(checker, replayer) == 0)
            break;
    }
    return 0;
}

static int open_daemon(struct draft_checker *checker, struct error *err)
{
    AUTO(free) char *folder = spool_path(checker->spool, "daemon", "");
    struct client_settings settings = {
        .local = true,
        .service = {folder, .no_ceilings = true, .python = "none", .queue.no_tracing = true}};
    return checker->client ? 0 : client_open(&settings, &checker->client, err);
}

static int run_plugin(struct client *client, const char *id, const char *device, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *request = cJSON_CreateObject();
    AUTO(free) char *kernel = xasprintf("@%s", id);
    SCOPED(fetched_run_clear) struct fetched_run reply = {0};
    cJSON_AddStringToObject(request, "kernel", kernel);
    cJSON_AddStringToObject(request, "device", device);
    cJSON_AddStringToObject(request, "cache", "hot");
    cJSON_AddNumberToObject(request, "warmup", 0);
    cJSON_AddNumberToObject(request, "iterations", CHECKED_LAUNCHES);
    cJSON_AddNumberToObject(request, "timeout_s", CHECK_LIMIT_S);
    TRY(client_submit(client, request, &reply, err));
    TRY(client_await(client, &reply, true, err));
    const struct result *result = reply.run.results.items;
    if (result && result->status == STATUS_OK)
        return 0;
    return error_set(err, ERROR_FAULT, "it replays, but fails as a plugin: %s",
                     result ? result->message : reply.run.message);
}

/* A type that does not suit this recording may be meant for another. */
static int read_draft(const struct draft_checker *checker, const char *path, cJSON **manifest,
                      string_list *notes, struct error *err)
{
    TRY(json_read_file(path, MANIFEST_LIMIT_BYTES, manifest, err));
    LIST_EACH(setting, checker->order->types)
        if (recording_set_types(*manifest, &(string_list){setting, 1}, err) < 0)
            *LIST_ADD(*notes) = xstrdup(err->message);
    return 0;
}

/* It is ERROR_FAULT if the draft ran and failed. */
static int check_draft(struct draft_checker *checker, struct chosen_launch *launch,
                       struct error *err)
{
    AUTO(free) char *path = spool_path(checker->spool, launch->key, ".json");
    AUTO(free) char *lines = spool_read_text(checker->spool, launch->key, ".notes");
    SCOPED(plugin_file_clear) struct plugin_file file = {path};
    AUTO(cJSON_Delete) cJSON *manifest = NULL;
    AUTO(cJSON_Delete) cJSON *plugin = NULL;
    char *rest = lines;
    TRY(read_draft(checker, path, &manifest, &launch->notes, err));
    TRY(plugin_file_read(&file, err));
    text_clear(&file.manifest);
    json_print(manifest, &file.manifest);
    TRY(plugin_file_upload(checker->client, &file, &plugin, err));
    TRY(run_plugin(checker->client, json_text(plugin, "id"), strsep(&rest, "\n"), err));
    while (rest)
        *LIST_ADD(launch->notes) = xstrdup(strsep(&rest, "\n"));
    launch->manifest = STEAL(manifest);
    return 0;
}

/* Returns whether the launch is settled. If it is not, its draft is gone. */
static bool settle(struct draft_checker *checker, struct chosen_launch *launch, bool is_last_try)
{
    AUTO(free) char *draft = spool_path(checker->spool, launch->key, ".json");
    struct error err;
    if (interrupted() || !spool_has(checker->spool, launch->key, ".json")) {
        launch->failure =
            spool_read_text(checker->spool, launch->key, ".failure")
                ?: xstrdup(interrupted() ? "kgauge was interrupted"
                                         : "its replay did not end, or the disk is full");
        return true;
    }
    if (open_daemon(checker, &err) == 0 && check_draft(checker, launch, &err) == 0)
        return true;
    string_list_clear(&launch->notes);
    if (err.kind == ERROR_FAULT && !is_last_try && unlink(draft) == 0)
        return false;
    launch->failure = xstrdup(err.message);
    return true;
}

int drafts_check(const struct record_order *order, const char *spool, struct kernel_tally *tally,
                 struct error *err)
{
    SCOPED(draft_checker_clear) struct draft_checker checker = {order, spool};
    signal(SIGXFSZ, SIG_IGN);
    EACH_LAUNCH(launch, tally)
        if (!launch->failure) {
            TRY(spool_write(spool, launch->key, ".name", launch->name, strlen(launch->name), err));
            *LIST_ADD(checker.waiting) = launch;
        }
    for (enum caution caution = order->keeps_whole ? CAUTION_WHOLE : CAUTION_NONE;
         checker.waiting.count; caution++) {
        size_t left = 0;
        TRY(make_drafts(&checker, caution, err));
        LIST_EACH(launch, checker.waiting)
            if (!settle(&checker, *launch, caution + 1 == CAUTIONS))
                checker.waiting.items[left++] = *launch;
        checker.waiting.count = left;
    }
    return 0;
}
