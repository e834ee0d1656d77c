/* The report is put together as JSON, and the text is printed from that, so both say the same. */
#include "cli/bisect_report.h"

#include "cli/connection.h"
#include "client/git.h"
#include "terminal/format.h"
#include "terminal/terminal.h"

#include <math.h>

static const struct version_gate *find_gate(const struct bisect_record *record, size_t from,
                                            size_t to)
{
    LIST_EACH(gate, record->gates)
        if (gate->from == from && gate->to == to)
            return gate;
    return NULL;
}

/* The subject is the one that the version's run has, or else git's. */
static cJSON *describe_version(const struct bisect_record *record, size_t index)
{
    const struct kernel_version *version = &record->versions.list.items[index];
    SCOPED(run_clear) struct run run = {0};
    struct commit_details local = {0};
    struct error ignored;
    bool has_run =
        version->run && client_get_stored_run(record->client, version->run, &run, &ignored) == 0;
    const cJSON *stored = has_run ? json_get(run.request, "commit_details") : NULL;
    if (!stored && version->commit)
        git_read_details(".", version->commit, &local);
    cJSON *json = cJSON_CreateObject();
    json_put_text(json, "plugin", version->plugin);
    json_put_text(json, "kernel", version->kernel);
    json_put_text(json, "commit", version->commit);
    json_put_text(json, "subject", json_text(stored, "subject") ?: local.subject);
    json_put_text(json, "url", json_text(stored, "url") ?: (local.subject ? local.url : NULL));
    if (has_run && string_equal(string_map_get(&run.tags, "dirty"), "true"))
        cJSON_AddTrueToObject(json, "dirty");
    free(local.subject);
    free(local.url);
    return json;
}

/* A version's gate against itself says best what is wrong with it. */
static const char *fault_of_version(const struct bisect_record *record, size_t index)
{
    const struct version_gate *own = find_gate(record, index, index);
    const char *fault = record->versions.list.items[index].fault ?: own ? own->message : NULL;
    LIST_EACH(gate, record->gates)
        if (!fault && (gate->from == index || gate->to == index))
            fault = gate->message;
    return fault;
}

/* The versions that were stepped round, from `start` up to but not including `end`. */
static cJSON *describe_skipped(const struct bisect_record *record, size_t start, size_t end)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = start; i < end; i++) {
        if (!record->search.unusable[i])
            continue;
        cJSON *version = describe_version(record, i);
        json_put_text(version, "reason", fault_of_version(record, i));
        cJSON_AddItemToArray(list, version);
    }
    return list;
}

static void add_range(const struct bisect_record *record, size_t from, size_t to, cJSON *json)
{
    const struct version_gate *gate = find_gate(record, from, to);
    json_put(json, "good", describe_version(record, from));
    json_put(json, "bad", describe_version(record, to));
    if (gate && gate->run)
        cJSON_AddNumberToObject(json, "run", (double)gate->run);
    if (gate && gate->deciding)
        json_put(json, "case", codec_write(&gate_case_codec, gate->deciding));
}

static char *describe_change(const struct version_gate *gate)
{
    const struct gate_case *judged = gate ? gate->deciding : NULL;
    if (!judged || !isfinite(judged->comparison.ratio))
        return xstrdup("no measured change");
    AUTO(free) char *change = format_change(judged->comparison.ratio - 1);
    AUTO(free) char *before = format_time(judged->baseline_ns);
    AUTO(free) char *after = format_time(judged->candidate_ns);
    AUTO(free) char *params = format_params(&judged->params, NULL);
    return xasprintf("%s, from %s to %s%s%s", change, before ?: "?", after ?: "?",
                     params ? " at " : "", params ?: "");
}

static char *finding_message(const struct bisect_record *record,
                             const struct bisect_finding *finding)
{
    const struct version_gate *gate = find_gate(record, finding->from, finding->to);
    AUTO(free) char *change = describe_change(gate);
    switch (finding->kind) {
    case FINDING_STEP:
        return xasprintf("It got slower at one version (%s)", change);
    case FINDING_RANGE:
        return xasprintf("It got slower (%s) in a range that cannot be narrowed, since no version "
                         "within it can be gated",
                         change);
    case FINDING_CREEP:
        return xasprintf("It got slower little by little (%s), and no single step was over the "
                         "threshold; try a lower --threshold",
                         change);
    case FINDING_INCONCLUSIVE:
        return xasprintf("Gates in this range (%s) were inconclusive; try a larger --budget, "
                         "another --threshold or a quieter machine",
                         change);
    default:
        return xasprintf("These two cannot be compared, so a step here would be missed: %s",
                         gate && gate->message ? gate->message : "their gate failed");
    }
}

static cJSON *describe_finding(const struct bisect_record *record,
                               const struct bisect_finding *finding)
{
    AUTO(free) char *message = finding_message(record, finding);
    cJSON *json = cJSON_CreateObject();
    json_put_text(json, "kind", finding_kind_names[finding->kind]);
    json_put_text(json, "message", message);
    add_range(record, finding->from, finding->to, json);
    json_put(json, "skipped", describe_skipped(record, finding->from, finding->to));
    return json;
}

static size_t count_steps(const struct bisection *search)
{
    size_t steps = 0;
    LIST_EACH(finding, search->findings)
        steps += finding->kind == FINDING_STEP;
    return steps;
}

static void add_verdict(const struct bisect_record *record, cJSON *report)
{
    const struct bisection *search = &record->search;
    size_t steps = count_steps(search);
    bool lacks_ends = search->count > 1 && search->first == search->last;
    bool lost_an_end = search->first > 0 || search->last + 1 < search->count;
    AUTO(free) char *change = describe_change(find_gate(record, search->first, search->last));
    AUTO(free) char *message = NULL;
    if (steps)
        message = xasprintf("It got slower at %zu version%s", steps, steps > 1 ? "s" : "");
    else if (search->findings.count)
        message = xstrdup("No single version can be named");
    else if (lacks_ends)
        message = xstrdup("Fewer than two of the versions can be gated");
    else if (search->count == 1)
        message = xstrdup("There is only one version in this range. If it takes longer than it "
                          "did, then the machine, its driver or its load has changed");
    else
        message = xasprintf("There is no slowdown between the ends (%s). If the history shows one, "
                            "then %sit has been mended since, and --bad can name a slow version, "
                            "or the machine, its driver or its load has changed",
                            change, lost_an_end ? "it is in a version that was left out, or " : "");
    json_put_text(report, "verdict",
                  steps                                  ? "found"
                  : search->findings.count || lacks_ends ? "inconclusive"
                                                         : "no_slowdown");
    json_put_text(report, "message", message);
}

static cJSON *describe_search(const struct bisect_record *record)
{
    const struct bisection *search = &record->search;
    cJSON *report = cJSON_CreateObject();
    json_put_text(report, "kernel", record->versions.list.items[search->count - 1].kernel);
    add_verdict(record, report);
    json_put_text(report, "source", record->versions.source);
    cJSON_AddNumberToObject(report, "versions", (double)search->count);
    add_range(record, search->first, search->last, report);
    cJSON *findings = cJSON_AddArrayToObject(report, "findings");
    LIST_EACH(finding, search->findings)
        cJSON_AddItemToArray(findings, describe_finding(record, finding));
    json_put(report, "skipped", describe_skipped(record, 0, search->count));
    cJSON *runs = cJSON_AddArrayToObject(report, "runs");
    LIST_EACH(gate, record->gates)
        if (gate->run)
            cJSON_AddItemToArray(runs, cJSON_CreateNumber((double)gate->run));
    return report;
}

/* Stored text is kept to its line. */
static void print_line(enum style style, const char *label, const char *text)
{
    SCOPED(text_clear) struct text plain = {0};
    text_add_plain(&plain, text);
    if (text)
        terminal_print(style, "  %-9s %s\n", label, text_string(&plain));
}

static void print_version(enum style style, const char *label, const cJSON *version)
{
    SCOPED(text_clear) struct text line = {0};
    text_printf(&line, "%s@%.12s", json_text(version, "kernel"), json_text(version, "plugin"));
    if (json_text(version, "commit"))
        text_printf(&line, "  commit %.12s%s", json_text(version, "commit"),
                    json_get(version, "dirty") ? " (dirty)" : "");
    if (json_text(version, "subject"))
        text_printf(&line, "  %s", json_text(version, "subject"));
    print_line(style, label, line.data);
}

static void print_finding(const cJSON *finding)
{
    bool is_step = json_is(finding, "kind", finding_kind_names[FINDING_STEP]);
    AUTO(free) char *run = format_value(json_get(finding, "run"));
    terminal_print(is_step ? STYLE_BAD : STYLE_WARNING, "\n%s.\n", json_text(finding, "message"));
    print_version(STYLE_PLAIN, is_step ? "after" : "from", json_get(finding, "good"));
    JSON_EACH(version, json_get(finding, "skipped"))
        print_version(STYLE_PLAIN, "left out", version);
    print_version(is_step ? STYLE_BOLD : STYLE_PLAIN, is_step ? "at" : "to",
                  json_get(finding, "bad"));
    print_line(STYLE_DIM, "", is_step ? json_text(json_get(finding, "bad"), "url") : NULL);
    print_line(STYLE_PLAIN, "accepted",
               json_text(json_get(json_get(finding, "case"), "accepted"), "reason"));
    print_line(STYLE_DIM, "gate", run);
}

static void print_report(const cJSON *report, size_t versions)
{
    int gates = cJSON_GetArraySize(json_get(report, "runs"));
    terminal_print(STYLE_BOLD, "%s: %zu version%s from %s, and %d gate%s\n",
                   json_text(report, "kernel"), versions, versions == 1 ? "" : "s",
                   json_text(report, "source"), gates, gates == 1 ? "" : "s");
    print_version(STYLE_PLAIN, "from", json_get(report, "good"));
    print_version(STYLE_PLAIN, "to", json_get(report, "bad"));
    JSON_EACH(version, json_get(report, "skipped")) {
        print_version(STYLE_PLAIN, "left out", version);
        print_line(STYLE_DIM, "", json_text(version, "reason"));
    }
    JSON_EACH(finding, json_get(report, "findings"))
        print_finding(finding);
    if (!json_is(report, "verdict", "found"))
        terminal_print(STYLE_WARNING, "\n%s.\n", json_text(report, "message"));
}

int bisect_report(const struct bisect_record *record, bool as_json)
{
    AUTO(cJSON_Delete) cJSON *report = describe_search(record);
    if (as_json)
        print_json(report);
    else
        print_report(report, record->search.count);
    return count_steps(&record->search) ? 0 : EXIT_INCONCLUSIVE;
}
