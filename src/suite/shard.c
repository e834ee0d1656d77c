#include "suite/shard.h"

#include "base/file.h"
#include "client/interrupt.h"
#include "suite/measure.h"
#include "suite/stored_runs.h"
#include "terminal/terminal.h"

#include <inttypes.h>
#include <unistd.h>

enum { KEPT_LIMIT_BYTES = 256 << 20 };

struct shard {
    struct suite_daemon daemon;
    const struct suite *suite;
    struct shard_runner runner; /* opened for the first entry that has to be measured */
    size_t kept;                /* imports that the daemon did not take */
};

static void shard_clear(struct shard *shard)
{
    runner_clear(&shard->runner);
}

static int measure(struct shard *shard, const struct suite_entry *entry, cJSON **import,
                   struct error *err)
{
    if (!shard->runner.client)
        TRY(runner_open(&shard->daemon, shard->suite, &shard->runner, err));
    /* Without this, a run would skip its GPU variants, and pass. */
    if (entry_needs_gpu(entry))
        TRY(runner_check_gpu(&shard->runner, err));
    terminal_note("%s: measuring", entry->name);
    return entry_measure(&shard->runner, shard->suite, entry, import, err);
}

/* Leaves `import` NULL unless an earlier try kept one. */
static int read_kept(const struct shard *shard, const struct suite_entry *entry, const char *path,
                     cJSON **import, struct error *err)
{
    SCOPED(text_clear) struct text saved = {0};
    SCOPED(run_clear) struct run run = {0};
    if (access(path, F_OK) < 0)
        return 0;
    TRY(file_read(path, KEPT_LIMIT_BYTES, &saved, err));
    if (json_parse(text_string(&saved), saved.length, import, err) < 0 ||
        codec_read_leniently(&run_codec, json_get(*import, "run"), &run, err) < 0 ||
        stored_run_check(shard->suite, entry, &run, err) < 0)
        return error_prefix(err, "%s", path);
    return 0;
}

/* Saves an import that the daemon did not take. Later entries then do not wait for the daemon. */
static int keep(struct shard *shard, const char *path, const cJSON *import, struct error *err)
{
    AUTO(free) char *body = json_to_string(import);
    terminal_note("%s", err->message);
    TRY(file_replace(path, body, strlen(body), 0600, err));
    terminal_note("the result is kept in %s", path);
    shard->daemon.patience_s = 0;
    shard->kept++;
    return 0;
}

static int do_entry(struct shard *shard, const struct suite_entry *entry, struct error *err)
{
    AUTO(free) char *path = xasprintf("kgauge-%s-%s.import.json", shard->suite->id, entry->name);
    AUTO(free) char *key = entry_key(shard->suite, entry);
    AUTO(cJSON_Delete) cJSON *import = NULL;
    SCOPED(run_clear) struct run run = {0};
    TRY(read_kept(shard, entry, path, &import, err));
    if (!import)
        TRY(measure(shard, entry, &import, err));
    struct client_request request = {"POST", "/imports", import, .idempotency_key = key,
                                     .must_finish = true};
    if (suite_daemon_ask(&shard->daemon, &request, &run_codec, &run, err) < 0)
        return keep(shard, path, import, err);
    unlink(path);
    terminal_note("%s: stored as run %" PRId64, entry->name, run.id);
    return 0;
}

int shard_run(const struct suite_daemon *daemon, const struct suite *suite, int64_t index,
              struct error *err)
{
    SCOPED(shard_clear) struct shard shard = {*daemon, suite};
    SCOPED(run_list_clear) run_list stored = {0};
    TRY(stored_runs_read(daemon, suite, &stored, err));
    LIST_EACH(entry, suite->entries) {
        if (index && entry->shard != index)
            continue;
        if (interrupted())
            return error_set(err, ERROR_CONFLICT, "interrupted");
        if (stored_runs_find(&stored, entry))
            terminal_note("%s: the daemon has it already", entry->name);
        else if (do_entry(&shard, entry, err) < 0)
            return error_prefix(err, "%s", entry->name);
    }
    if (shard.kept)
        return error_set(
            err, ERROR_UNAVAILABLE,
            "the daemon did not take %zu of the results; to send them, start the suite "
            "again from this folder with --id %s",
            shard.kept, suite->id);
    return 0;
}
