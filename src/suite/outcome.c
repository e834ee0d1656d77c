#include "suite/outcome.h"

#include "client/await.h"
#include "suite/stored_runs.h"
#include "terminal/view.h"

#include <inttypes.h>

static const struct field entry_fields[] = {
    FIELD(struct entry_outcome, name, &codec_string),
    FIELD(struct entry_outcome, kind, ENUM_OF(run_kind_names)),
    FIELD(struct entry_outcome, shard, &codec_int),
    FIELD(struct entry_outcome, verdict, ENUM_OF(verdict_names)),
    FIELD(struct entry_outcome, message, &codec_string),
    FIELD(struct entry_outcome, lost, &codec_bool),
    FIELD(struct entry_outcome, run, &codec_int, OMIT_ZERO),
    FIELD(struct entry_outcome, host, &codec_string),
    FIELD(struct entry_outcome, device, &codec_string),
    FIELD(struct entry_outcome, device_uuid, &codec_string),
    {0},
};
static const struct codec entry_codec = {RECORD(struct entry_outcome, entry_fields)};

static const struct field outcome_fields[] = {
    FIELD(struct suite_outcome, id, &codec_string),
    FIELD(struct suite_outcome, name, &codec_string),
    FIELD(struct suite_outcome, verdict, ENUM_OF(verdict_names)),
    FIELD(struct suite_outcome, false_alarm_rate, &codec_number),
    FIELD(struct suite_outcome, shards, &codec_int),
    FIELD(struct suite_outcome, shard, &codec_int, OMIT_ZERO),
    FIELD(struct suite_outcome, slurm_job, &codec_string),
    FIELD(struct suite_outcome, entries, LIST_OF(&entry_codec), ALWAYS),
    {0},
};
const struct codec outcome_codec = {RECORD(struct suite_outcome, outcome_fields)};

void outcome_clear(struct suite_outcome *outcome)
{
    codec_clear(&outcome_codec, outcome);
}

/* A run whose results failed has failed. One that did not get to its end is an error, and so is a
 * verdict that this release does not know. */
static enum verdict verdict_of(const struct run *run)
{
    if (run_traits(run).has_verdict)
        return enum_is_known(run->verdict) && run->verdict >= VERDICT_PASS ? run->verdict
                                                                           : VERDICT_ERROR;
    if (run->state == STATE_DONE)
        return VERDICT_PASS;
    bool complete = run->progress.total && run->progress.done == run->progress.total;
    return run->state == STATE_FAILED && complete ? VERDICT_FAIL : VERDICT_ERROR;
}

static char *why_lost(const struct suite *suite, const struct suite_entry *entry,
                      const struct slurm_job *job)
{
    struct text why = {0};
    AUTO(free) char *shard = xasprintf("%" PRId64, entry->shard);
    text_printf(&why, "lost: shard %s of %" PRId64 " sent no result for %s", shard, suite->shards,
                entry->name);
    if (job && job->id)
        text_printf(&why, "; Slurm task %s_%s is %s, and its log may say why", job->id, shard,
                    string_map_get(&job->states, shard) ?: "gone");
    return why.data;
}

int outcome_fetch_run(const struct suite_daemon *daemon, const struct entry_outcome *entry,
                      struct run *run, struct error *err)
{
    AUTO(free) char *path = run_path(entry->run, "");
    return suite_daemon_ask(daemon, &(struct client_request){.path = path, .must_finish = true},
                            &run_codec, run, err);
}

/* The list of runs leaves their environments out, so each run is fetched. */
static int add_host_and_device(const struct suite_daemon *daemon, struct entry_outcome *row,
                               struct error *err)
{
    SCOPED(run_clear) struct run run = {0};
    TRY(outcome_fetch_run(daemon, row, &run, err));
    if (!run.environment)
        return 0;
    row->host = xstrdup(run.environment->host);
    LIST_EACH(device, run.environment->devices)
        if (!row->device || device->kind == RUNS_ON_GPU) {
            string_replace(&row->device, xstrdup(device->name));
            string_replace(&row->device_uuid, xstrdup(device->uuid));
        }
    return 0;
}

static struct entry_outcome describe(const struct suite *suite, const struct suite_entry *entry,
                                     const struct run *run, const struct slurm_job *job)
{
    const char *measured_in = run ? string_map_get(&run->tags, "suite_shard") : NULL;
    return (struct entry_outcome){
        .name = xstrdup(entry->name),
        .kind = entry_kind(entry),
        .shard = measured_in ? strtoll(measured_in, NULL, 10) : entry->shard,
        .verdict = run ? verdict_of(run) : VERDICT_ERROR,
        .message = run ? xstrdup(run->message) : why_lost(suite, entry, job),
        .lost = !run,
        .run = run ? run->id : 0,
    };
}

int outcome_read(const struct suite_daemon *daemon, const struct suite *suite, int64_t shard,
                 const struct slurm_job *job, struct suite_outcome *outcome, struct error *err)
{
    SCOPED(run_list_clear) run_list stored = {0};
    TRY(stored_runs_read(daemon, suite, &stored, err));
    *outcome = (struct suite_outcome){
        .id = xstrdup(suite->id),
        .name = xstrdup(suite->name),
        .verdict = VERDICT_PASS,
        .false_alarm_rate = suite->false_alarm_rate,
        .shards = suite->shards,
        .shard = shard,
        .slurm_job = job ? xstrdup(job->id) : NULL,
    };
    LIST_EACH(entry, suite->entries) {
        if (shard && entry->shard != shard)
            continue;
        struct entry_outcome *row = LIST_ADD(outcome->entries);
        *row = describe(suite, entry, stored_runs_find(&stored, entry), job);
        outcome->verdict = MAX(outcome->verdict, row->verdict);
        if (!row->lost)
            TRY(add_host_and_device(daemon, row, err));
    }
    return 0;
}
