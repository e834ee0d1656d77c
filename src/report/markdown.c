/* Runs and comparisons as Markdown, for a pull request. Users' text goes only into code spans,
 * where markup, links and mentions have no effect. */
#include "report/comparison.h"
#include "report/export.h"
#include "report/words.h"

#include <inttypes.h>
#include <math.h>

/* GitHub refuses a comment of over 65,536 characters. */
enum { SPAN_LIMIT_BYTES = 600, PART_LIMIT_BYTES = 18000 };

/* A part of a page that is cut short, by whole lines, when it grows too long. */
struct page_section {
    struct text text;
    size_t left_out;
};

struct page {
    struct page_section facts, table, notes;
};

static void page_clear(struct page *page)
{
    text_clear(&page->facts.text);
    text_clear(&page->table.text);
    text_clear(&page->notes.text);
}

static bool has_room(struct page_section *part)
{
    part->left_out += part->text.length > PART_LIMIT_BYTES;
    return !part->left_out;
}

static void add_part(const struct page_section *part, struct text *out)
{
    if (part->text.length)
        text_printf(out, "\n%s", part->text.data);
    if (part->left_out)
        text_printf(out, "\n%zu more are left out; the JSON has them all.\n", part->left_out);
}

static void add_page(const struct page *page, struct text *out)
{
    add_part(&page->facts, out);
    add_part(&page->table, out);
    add_part(&page->notes, out);
}

/* Adds text as a code span on one line. Its fence is longer than any run of backticks in the
 * text. */
static void add_span(struct text *out, const char *text)
{
    SCOPED(text_clear) struct text line = {0}, fence = {0};
    size_t length = utf8_cut(text, strlen(text), SPAN_LIMIT_BYTES);
    AUTO(free) char *shown = xstrndup(text, length);
    text_add_printable(&line, shown, "");
    text_add(&line, text[length] ? "…" : *text ? "" : " ");
    do
        text_add(&fence, "`");
    while (strstr(line.data, fence.data));
    const char *padding = fence.length > 1 ? " " : "";
    text_printf(out, "%s%s%s%s%s", fence.data, padding, line.data, padding, fence.data);
}

/* With no text, there is no item. The subject may be NULL. */
static void add_item(struct page_section *part, const char *subject, const char *text)
{
    if (!text || !has_room(part))
        return;
    text_add(&part->text, "- ");
    if (subject) {
        add_span(&part->text, subject);
        text_add(&part->text, ": ");
    }
    add_span(&part->text, text);
    text_add(&part->text, "\n");
}

static void add_differences(struct page_section *part, const char *subject,
                            const difference_list *list)
{
    LIST_EACH(difference, *list) {
        AUTO(free) char *label = difference_label(difference);
        add_item(part, subject, label);
    }
}

/* A bar ends a table's cell even within a code span. Parsers differ on whether a backslash before
 * an escaped bar undoes the escape, so a broken bar takes its place. */
static void add_cell_span(struct text *out, const char *text)
{
    SCOPED(text_clear) struct text cell = {0};
    for (const char *c = text; *c; c++)
        if (*c == '|')
            text_add(&cell, "¦");
        else
            text_add_bytes(&cell, c, 1);
    add_span(out, text_string(&cell));
}

/* Opens a row, which the caller goes on with; or gives NULL if the table is full. */
static struct text *start_row(struct page_section *table, const char *heading, const char *label)
{
    if (!has_room(table))
        return NULL;
    text_printf(&table->text, "%s| ", table->text.length ? "" : heading);
    add_cell_span(&table->text, label);
    text_add(&table->text, " | ");
    return &table->text;
}

static void add_time_cell(struct text *row, double ns)
{
    add_duration(row, ns);
    text_add(row, " | ");
}

static void add_case(struct page *page, const struct gate_case *judged)
{
    static const char heading[] = "| case | verdict | baseline | candidate | change |\n"
                                  "| --- | --- | ---: | ---: | ---: |\n";
    AUTO(free) char *label = params_label(judged->kernel, &judged->params);
    const struct comparison *found = &judged->comparison;
    const char *stress = verdict_allows(judged->verdict) ? "" : "**";
    struct text *row = start_row(&page->table, heading, label);
    add_item(&page->notes, label, judged->message);
    add_differences(&page->notes, label, &judged->changes);
    if (!row)
        return;
    text_printf(row, "%s%s%s | ", stress, verdict_names[judged->verdict], stress);
    add_time_cell(row, judged->baseline_ns);
    add_time_cell(row, judged->candidate_ns);
    add_change(row, found->ratio, found->ci_low, found->ci_high);
    text_add(row, " |\n");
}

/* The worst come first, so that they are never the ones left out. */
static void add_cases(struct page *page, const struct run *run)
{
    for (enum verdict verdict = VERDICT_FAIL; verdict > VERDICT_NONE; verdict--)
        LIST_EACH(judged, run->cases)
            if (judged->verdict == verdict)
                add_case(page, judged);
}

static void add_warnings(struct page *page, const struct result *result)
{
    AUTO(free) char *label = params_label(result->kernel, &result->params);
    LIST_EACH(warning, result->warnings)
        add_item(&page->notes, label, warning->message);
}

static double estimate_of(const struct result *result)
{
    return result && result_timing(result) ? result_timing(result)->summary.estimate_ns : NAN;
}

static void add_rate_cell(struct text *row, double rate)
{
    if (rate > 0)
        text_printf(row, rate < 1000 ? "%.4g" : "%.0f", rate);
    text_add(row, " | ");
}

static void add_result(struct page *page, const struct result *result)
{
    static const char heading[] = "| kernel | status | time | p99 | GB/s | TFLOP/s | rank |\n"
                                  "| --- | --- | ---: | ---: | ---: | ---: | ---: |\n";
    AUTO(free) char *label = params_label(result->kernel, &result->params);
    const struct timing *timing = result_timing(result);
    bool unchecked = timing && result->verification.status == VERIFICATION_UNVERIFIED;
    struct text *row = start_row(&page->table, heading, label);
    add_item(&page->notes, label, result->message);
    add_warnings(page, result);
    if (!row)
        return;
    text_printf(row, "%s%s | ", result_status_names[result->status],
                unchecked ? ", unverified" : "");
    add_time_cell(row, estimate_of(result));
    add_time_cell(row, timing ? timing->summary.p99_ns : NAN);
    add_rate_cell(row, result->gbps);
    add_rate_cell(row, result->tflops);
    if (result->ranking)
        text_printf(row, "%" PRId64 " of %" PRId64, result->ranking->rank, result->ranking->of);
    if (result->ranking && result->ranking->looser_tolerance)
        text_add(row, ", looser tolerance");
    if (result_host_work(result))
        text_add(row, ", by its time on the host");
    text_add(row, " |\n");
}

static void add_speedup(struct text *out, const struct setting *setting)
{
    if (setting->is_default)
        text_add(out, "the defaults");
    else if (!isnan(setting->speedup))
        text_printf(out, "%.3fx (%.3f to %.3f)", setting->speedup, setting->ci_low,
                    setting->ci_high);
}

static void add_winner(const struct run *run, struct text *out)
{
    const struct setting *best = run->best;
    if (!best) {
        text_add(out, run_has_ended(run) ? "\nNo setting has won.\n" : "");
        return;
    }
    AUTO(free) char *label = params_label(best->kernel, &best->variant_params);
    text_printf(out, "\n%s: ",
                !run->tuning->confirmed        ? "Best so far, not measured again"
                : run->tuning->sizes.count > 1 ? "Best for all sizes"
                                               : "Best");
    add_span(out, label);
    text_add(out, best->is_default || !isnan(best->speedup) ? ", " : "");
    add_speedup(out, best);
    if (!best->is_default && best->ci_low <= 1)
        text_add(out, ", which is no clear gain over the defaults");
    text_add(out, ".\n");
}

static void add_leaders(struct page *page, const struct tuned_size *size)
{
    static const char heading[] = "| setting | rank | time | speedup over the defaults |\n"
                                  "| --- | ---: | ---: | ---: |\n";
    LIST_EACH(leader, size->leaders) {
        AUTO(free) char *label = params_label(leader->kernel, &leader->params);
        struct text *row = start_row(&page->table, heading, label);
        if (!row)
            continue;
        text_printf(row, "%s%td | ", leader->tied ? "=" : "",
                    leader->tied ? 1 : leader - size->leaders.items + 1);
        add_time_cell(row, leader->estimate_ns);
        add_speedup(row, leader);
        text_add(row, " |\n");
    }
}

static bool has_won(const struct tuning *tuning, const struct result *result)
{
    LIST_EACH(size, tuning->sizes)
        if (size->leaders.count && string_equal(size->leaders.items->kernel, result->kernel) &&
            params_equal(&size->leaders.items->params, &result->params))
            return true;
    return false;
}

/* A tune's results have the search's rough times, so the table has its leaders instead. */
static void add_tuning(struct page *page, const struct run *run)
{
    size_t failed = 0;
    LIST_EACH(size, run->tuning->sizes)
        add_leaders(page, size);
    LIST_EACH(result, run->results) {
        failed += result->status != STATUS_OK;
        if (has_won(run->tuning, result))
            add_warnings(page, result);
    }
    text_printf(&page->notes.text, "- Points tried: %zu, of which %zu failed\n", run->results.count,
                failed);
    LIST_EACH(result, run->results) {
        AUTO(free) char *label = params_label(result->kernel, &result->params);
        add_item(&page->notes, label, result->status == STATUS_OK ? NULL : result->message);
    }
}

static void add_results(struct page *page, const struct run *run)
{
    LIST_EACH(result, run->results)
        if (!run_kinds[run->kind].has_verdict)
            add_result(page, result);
        else if (result->gate && result->gate->side == SIDE_CANDIDATE)
            add_warnings(page, result);
}

static void add_facts(struct page *page, const struct run *run)
{
    add_item(&page->facts, NULL, run->message);
    add_item(&page->facts, NULL, run_has_recorded_truth(run) ? recorded_truth_note : NULL);
    LIST_EACH(name, run->uncovered)
        add_item(&page->facts, *name, "not gated, although in the baseline");
    if (run->promotion && run->promotion->promoted) {
        add_item(&page->facts, "promoted to", run->promotion->baseline);
        LIST_EACH(name, run->promotion->removed)
            add_item(&page->facts, *name, "has left that baseline");
    }
    LIST_EACH(id, run->devices) {
        const struct device_info *device = run_device(run, *id);
        add_item(&page->facts, *id, device ? device->name : NULL);
    }
    LIST_EACH(tag, run->tags)
        add_item(&page->facts, tag->name, tag->value);
}

void export_markdown(const struct run *run, struct text *out)
{
    SCOPED(page_clear) struct page page = {0};
    const cJSON *baseline = json_get(run->request, "baseline");
    text_printf(out, MARKDOWN_START "%s", run_kind_names[run->kind]);
    if (run->id)
        text_printf(out, " %" PRId64, run->id);
    text_printf(out, ": %s\n",
                run->verdict ? verdict_names[run->verdict] : run_state_names[run->state]);
    if (cJSON_IsString(baseline)) {
        text_add(out, "\nAgainst ");
        add_span(out, baseline->valuestring);
        text_printf(out, ", at a threshold of %g%%.\n",
                    100 * cJSON_GetNumberValue(json_get(run->request, "threshold")));
    }
    add_facts(&page, run);
    add_cases(&page, run);
    if (run->tuning) {
        add_winner(run, out);
        add_tuning(&page, run);
    } else {
        add_results(&page, run);
    }
    add_page(&page, out);
}

static void add_compared(struct page *page, const struct compared_row *compared)
{
    static const char heading[] = "| kernel | advice | a | b | change |\n"
                                  "| --- | --- | ---: | ---: | ---: |\n";
    const struct result *named = compared->b ?: compared->a;
    AUTO(free) char *own = params_label(named->kernel, &named->params);
    bool renamed = compared->a && !string_equal(compared->a->kernel, named->kernel);
    AUTO(free) char *label = renamed ? xasprintf("%s → %s", compared->a->kernel, own) : STEAL(own);
    struct text *row = start_row(&page->table, heading, label);
    add_item(&page->notes, label, compared->message);
    add_differences(&page->notes, label, &compared->changes);
    if (!row)
        return;
    text_printf(row, "%s | ", advice_names[compared->advice]);
    add_time_cell(row, estimate_of(compared->a));
    add_time_cell(row, estimate_of(compared->b));
    add_change(row, compared->ratio, compared->ci_low, compared->ci_high);
    text_add(row, " |\n");
}

void run_comparison_markdown(const struct run_comparison *comparison, struct text *out)
{
    SCOPED(page_clear) struct page page = {0};
    text_printf(out, MARKDOWN_START "runs %" PRId64 " (a) and %" PRId64 " (b)\n\n%s\n",
                comparison->a->id, comparison->b->id, comparison_note);
    add_differences(&page.facts, NULL, &comparison->differences);
    LIST_EACH(row, comparison->rows)
        add_compared(&page, row);
    add_page(&page, out);
}
