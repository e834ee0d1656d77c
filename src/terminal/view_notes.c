/* The words around a run's tables. */
#include "terminal/terminal.h"
#include "terminal/view.h"

#include <inttypes.h>

static bool is_new(const char *text, string_list *said)
{
    if (!text || !*text || string_list_has(said, text))
        return false;
    *LIST_ADD(*said) = xstrdup(text);
    return true;
}

static void print_note(enum style style, const char *word, const char *label, const char *text)
{
    terminal_print(style, "  %s", word);
    terminal_print(STYLE_PLAIN, " %s: %s\n", label, text ?: "");
}

static void print_outputs(const struct result *result, const char *label)
{
    LIST_EACH(output, result->outputs) {
        AUTO(free) char *values = format_list(&output->value.head, SIZE_MAX);
        bool more = output->value.count > (int64_t)output->value.head.count;
        AUTO(free)
        char *text = xasprintf("%s = %s%s", output->name, values ?: "", more ? ", ..." : "");
        print_note(STYLE_DIM, "output", label, text);
    }
}

void view_notes(const struct result *result, const char *label, string_list *said)
{
    bool skipped = result->status == STATUS_SKIPPED;
    if (result->message)
        print_note(skipped ? STYLE_DIM : STYLE_BAD, skipped ? "skipped" : "failed", label,
                   result->message);
    if (is_new(result->compile_log, said))
        terminal_print_block(4, result->compile_log);
    if (result->status != STATUS_OK && is_new(result->log, said))
        terminal_print_block(4, result->log);
    LIST_EACH(warning, result->warnings) {
        print_note(STYLE_WARNING, "warning", label, warning->message);
        if (is_new(warning->remedy, said))
            terminal_print(STYLE_DIM, "    fix: %s\n", warning->remedy);
    }
    print_outputs(result, label);
}

enum style verdict_style(enum verdict verdict)
{
    if (verdict == VERDICT_PASS || verdict == VERDICT_FASTER)
        return STYLE_GOOD;
    if (verdict == VERDICT_FAIL || verdict == VERDICT_ERROR)
        return STYLE_BAD;
    return verdict == VERDICT_INCONCLUSIVE ? STYLE_WARNING : STYLE_PLAIN;
}

const char *outcome_name(const struct run *run)
{
    return run->verdict ? enum_name(verdict_names, run->verdict)
                        : enum_name(run_state_names, run->state);
}

enum style outcome_style(const struct run *run)
{
    if (run->verdict)
        return verdict_style(run->verdict);
    return run->state == STATE_DONE     ? STYLE_GOOD
           : run->state == STATE_FAILED ? STYLE_BAD
                                        : STYLE_WARNING;
}

void view_outcome(const struct run *run)
{
    if (run_has_recorded_truth(run))
        terminal_print(STYLE_DIM, "%s\n", recorded_truth_note);
    terminal_print(STYLE_PLAIN, "%s %" PRId64 ": ", run_traits(run).has_verdict ? "gate" : "run",
                   run->id);
    terminal_print(outcome_style(run), "%s", outcome_name(run));
    terminal_print(STYLE_PLAIN, "%s%s\n", run->message ? "; " : "", run->message ?: "");
    if (run->promotion && run->promotion->promoted) {
        terminal_print(STYLE_GOOD, "promoted to %s\n", run->promotion->baseline);
        LIST_EACH(name, run->promotion->removed)
            terminal_print(STYLE_PLAIN, "the plugin %s has left that baseline\n", *name);
    }
    if (run->accepted)
        terminal_print(STYLE_PLAIN, "%s has since accepted it: %s\n", run->accepted->token,
                       run->accepted->reason);
}
