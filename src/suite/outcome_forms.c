/* A suite's outcome for a terminal, as JUnit and as Markdown. Each is made of its runs' own
 * forms. */
#include "client/await.h"
#include "report/export.h"
#include "suite/outcome.h"
#include "terminal/table.h"
#include "terminal/view.h"

#include <inttypes.h>

/* GitHub takes a comment of 65,536 characters. */
enum { MARKDOWN_LIMIT_BYTES = 60000 };

static int print_details(const struct suite_daemon *daemon, const struct entry_outcome *entry,
                         struct error *err)
{
    SCOPED(run_clear) struct run run = {0};
    TRY(outcome_fetch_run(daemon, entry, &run, err));
    if (!run.results.count)
        return 0;
    terminal_print(STYLE_BOLD, "%s\n", entry->name);
    if (run_traits(&run).has_verdict)
        view_gate(&run);
    else
        view_results(&(struct run_view){&run});
    terminal_print(STYLE_PLAIN, "\n");
    return 0;
}

static void add_row(struct table *table, const struct entry_outcome *entry)
{
    table_add(table, verdict_style(entry->verdict), verdict_names[entry->verdict]);
    table_add(table, STYLE_BOLD, entry->name);
    table_add(table, STYLE_PLAIN, run_kind_names[entry->kind]);
    table_take(table, STYLE_PLAIN, format_nonzero(entry->shard));
    table_take(table, STYLE_PLAIN, format_nonzero(entry->run));
    table_add(table, STYLE_PLAIN, entry->host);
    table_add(table, STYLE_PLAIN, entry->device);
}

/* The title names the shard, if there is one, so that one shard's pass is not taken for the
 * suite's. */
static char *title_of(const struct suite_outcome *outcome)
{
    if (!outcome->shard)
        return xasprintf("suite %s", outcome->id);
    return xasprintf("shard %" PRId64 " of %" PRId64 " of suite %s", outcome->shard,
                     outcome->shards, outcome->id);
}

int outcome_print(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                  struct error *err)
{
    SCOPED(table_clear) struct table table = {"verdict|entry|kind|>shard|>run|host|device"};
    AUTO(free) char *title = title_of(outcome);
    LIST_EACH(entry, outcome->entries) {
        add_row(&table, entry);
        if (entry->verdict != VERDICT_PASS && !entry->lost)
            TRY(print_details(daemon, entry, err));
    }
    table_print_or(&table, "this shard has no entries");
    LIST_EACH(entry, outcome->entries)
        if (entry->message)
            terminal_print(STYLE_PLAIN, "%s: %s\n", entry->name, entry->message);
    terminal_print(STYLE_PLAIN, "%s: ", title);
    terminal_print(verdict_style(outcome->verdict), "%s\n", verdict_names[outcome->verdict]);
    return 0;
}

static int fetch_export(const struct suite_daemon *daemon, const struct entry_outcome *entry,
                        const char *query, struct client_reply *reply, struct error *err)
{
    AUTO(free) char *path = run_path(entry->run, query);
    return suite_daemon_send(daemon, &(struct client_request){.path = path, .must_finish = true},
                             reply, err);
}

static void lost_as_junit(const struct entry_outcome *entry, struct text *out)
{
    SCOPED(run_clear)
    struct run run = {.kind = entry->kind};
    run_stop(&run, STATE_FAILED, entry->message);
    export_junit(&run, out);
}

/* Takes the one <testsuite> of a run's document, and names it for the entry, whose name needs no
 * escaping. */
static int add_test_suite(const struct entry_outcome *entry, const char *document, struct text *out,
                          struct error *err)
{
    static const char opening[] = "<testsuite name=\"";
    const char *start = strstr(document, opening);
    const char *rest = start ? strchr(start + strlen(opening), '"') : NULL;
    const char *end = rest ? strstr(rest, "</testsuites>") : NULL;
    if (!end)
        return error_set(err, ERROR_INTERNAL, "the daemon's JUnit has no test suite");
    text_printf(out, "  %s%s", opening, entry->name);
    text_add_bytes(out, rest, end - rest);
    return 0;
}

int outcome_junit(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                  struct text *out, struct error *err)
{
    text_add(out, JUNIT_START);
    LIST_EACH(entry, outcome->entries) {
        SCOPED(client_reply_clear) struct client_reply reply = {0};
        if (entry->lost)
            lost_as_junit(entry, &reply.body);
        else
            TRY(fetch_export(daemon, entry, "?format=junit", &reply, err));
        TRY(add_test_suite(entry, text_string(&reply.body), out, err));
    }
    text_add(out, "</testsuites>\n");
    return 0;
}

/* Ids and entries' names hold no backtick, so they can go in code spans as they are. */
static void add_summary(const struct suite_outcome *outcome, struct text *out)
{
    AUTO(free) char *title = title_of(outcome);
    text_printf(out, "## kgauge `%s`: %s\n\n| entry | kind | verdict | shard | run |\n", title,
                verdict_names[outcome->verdict]);
    text_add(out, "| --- | --- | --- | ---: | ---: |\n");
    LIST_EACH(entry, outcome->entries) {
        const char *stress = entry->verdict == VERDICT_PASS ? "" : "**";
        AUTO(free) char *run = format_nonzero(entry->run);
        text_printf(out, "| `%s` | %s | %s%s%s | %" PRId64 " | %s |\n", entry->name,
                    run_kind_names[entry->kind], stress, verdict_names[entry->verdict], stress,
                    entry->shard, run ?: "lost");
    }
}

/* The worst come first, so that they are never the ones left out. */
int outcome_markdown(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                     struct text *out, struct error *err)
{
    size_t left_out = 0;
    add_summary(outcome, out);
    for (enum verdict verdict = VERDICT_FAIL; verdict >= VERDICT_PASS; verdict--)
        LIST_EACH(entry, outcome->entries) {
            SCOPED(client_reply_clear) struct client_reply reply = {0};
            if (entry->verdict != verdict || entry->lost)
                continue;
            TRY(fetch_export(daemon, entry, "?format=markdown", &reply, err));
            if (out->length + reply.body.length > MARKDOWN_LIMIT_BYTES)
                left_out++;
            else
                text_printf(out, "\n%s", text_string(&reply.body));
        }
    if (left_out)
        text_printf(out, "\nThe details of %zu more runs are left out.\n", left_out);
    return 0;
}
