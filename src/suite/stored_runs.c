#include "suite/stored_runs.h"

#include "client/replies.h"

static bool has_tag(const struct run *run, const char *name, const char *value)
{
    return string_equal(string_map_get(&run->tags, name), value);
}

int stored_run_check(const struct suite *suite, const struct suite_entry *entry,
                     const struct run *run, struct error *err)
{
    bool same_request = has_tag(run, "suite_request", entry->digest);
    if (same_request && (!entry->code || has_tag(run, "suite_code", entry->code)))
        return 0;
    return error_set(err, ERROR_CONFLICT, "%s was measured under the id %s with %s; use a new --id",
                     entry->name, suite->id,
                     same_request ? "other files or tags" : "another suite file");
}

/* Moves the run into `stored` if it is an entry's. Anyone who may queue a run can give it a suite's
 * tags, but only an import has a source. */
static int take_run(const struct suite *suite, struct run *run, run_list *stored, struct error *err)
{
    LIST_EACH(entry, suite->entries) {
        if (!has_tag(run, "suite_entry", entry->name))
            continue;
        AUTO(free) char *key = entry_key(suite, entry);
        if (!run->source || !string_equal(run->idempotency_key, key))
            return 0;
        TRY(stored_run_check(suite, entry, run, err));
        *LIST_ADD(*stored) = *run;
        *run = (struct run){0};
        break;
    }
    return 0;
}

int stored_runs_read(const struct suite_daemon *daemon, const struct suite *suite, run_list *stored,
                     struct error *err)
{
    AUTO(free) char *tag = xasprintf("suite_id:%s", suite->id);
    AUTO(free) char *cursor = NULL;
    do {
        SCOPED(text_clear) struct text path = {0};
        SCOPED(run_page_clear) struct run_page page = {0};
        text_add(&path, "/runs");
        path_add_query(&path, "tag", tag);
        path_add_query(&path, "cursor", cursor);
        struct client_request request = {.path = path.data, .must_finish = true};
        TRY(suite_daemon_ask(daemon, &request, &run_page_codec, &page, err));
        LIST_EACH(run, page.runs)
            TRY(take_run(suite, run, stored, err));
        string_replace(&cursor, STEAL(page.next));
    } while (cursor);
    return 0;
}

const struct run *stored_runs_find(const run_list *stored, const struct suite_entry *entry)
{
    LIST_EACH(run, *stored)
        if (has_tag(run, "suite_entry", entry->name))
            return run;
    return NULL;
}

bool stored_runs_cover(const run_list *stored, const struct suite *suite, int64_t shard)
{
    LIST_EACH(entry, suite->entries)
        if ((!shard || entry->shard == shard) && !stored_runs_find(stored, entry))
            return false;
    return true;
}
