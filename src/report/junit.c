/* A run as JUnit XML: a test for each of a gate's cases, or else for each result. */
#include "report/export.h"
#include "report/report.h"
#include "report/words.h"

#include <inttypes.h>
#include <math.h>

enum outcome { OUTCOME_PASSED, OUTCOME_FAILURE, OUTCOME_ERROR, OUTCOME_SKIPPED, OUTCOME_COUNT };
static const char *const outcome_elements[] = {NULL, "failure", "error", "skipped"};

struct junit_suite {
    struct text tests;
    size_t counts[OUTCOME_COUNT], total;
};

struct test {
    const char *kernel;
    const param_list *params;
    enum outcome outcome;
    const char *type, *message; /* the outcome in kgauge's words, and why */
    double elapsed_s;
    struct text output;
    size_t repeats; /* earlier tests of the same kernel and parameters */
};

/* Escapes text for an element or an attribute. A character that XML 1.0 forbids becomes U+FFFD. */
static void add_escaped(struct text *out, const char *text)
{
    for (const char *c = text, *end = text + strlen(text); c < end;) {
        size_t length = utf8_character_length(c, end - c);
        bool non_character = string_starts(c, "\uFFFE") || string_starts(c, "\uFFFF");
        if (strchr("<>&\"\t\n\r\x7f", *c))
            text_printf(out, "&#%d;", *c);
        else if (length == 2 && *c == '\xc2' && (unsigned char)c[1] < 0xa0) /* U+0080 to U+009F */
            text_printf(out, "&#%d;", (unsigned char)c[1]);
        else if (!length || (unsigned char)*c < ' ' || non_character)
            text_add(out, "\uFFFD");
        else
            text_add_bytes(out, c, length);
        c += MAX(length, 1);
    }
}

static void add_attribute(struct text *out, const char *name, const char *value)
{
    text_printf(out, " %s=\"", name);
    add_escaped(out, value);
    text_add(out, "\"");
}

static void add_outcome(struct text *out, const struct test *test)
{
    const char *element = outcome_elements[test->outcome];
    text_printf(out, "      <%s", element);
    add_attribute(out, "message", test->message ?: test->type);
    if (test->outcome != OUTCOME_SKIPPED)
        add_attribute(out, "type", test->type);
    text_add(out, ">");
    add_escaped(out, test->message ?: test->type);
    text_printf(out, "</%s>\n", element);
}

/* Takes over the test's output. */
static void add_test(struct junit_suite *suite, struct test *test)
{
    struct text *out = &suite->tests;
    AUTO(free) char *name = params_label(test->kernel, test->params);
    if (test->repeats) /* GitLab keeps only the first test of a name */
        string_replace(&name, xasprintf("%s #%zu", name, test->repeats + 1));
    suite->total++;
    suite->counts[test->outcome]++;
    text_printf(out, "    <testcase classname=\"kgauge.%.*s\"", (int)strcspn(test->kernel, "/"),
                test->kernel);
    add_attribute(out, "name", name);
    text_printf(out, " time=\"%.3f\">\n", fmax(test->elapsed_s, 0));
    if (test->outcome != OUTCOME_PASSED)
        add_outcome(out, test);
    text_add(out, "      <system-out>");
    add_escaped(out, text_string(&test->output));
    text_add(out, "</system-out>\n    </testcase>\n");
    text_clear(&test->output);
}

static void describe_result(const struct result *result, struct test *test)
{
    const enum result_status status = result->status;
    test->outcome = status == STATUS_OK             ? OUTCOME_PASSED
                    : status == STATUS_SKIPPED      ? OUTCOME_SKIPPED
                    : status == STATUS_WRONG_RESULT ? OUTCOME_FAILURE
                                                    : OUTCOME_ERROR;
    test->type = result_status_names[status];
    test->message = result->message;
    if (result_timing(result)) {
        add_duration(&test->output, result_timing(result)->summary.estimate_ns);
        text_printf(&test->output, " by the %s clock\n", clock_kind_names[result->clock]);
    }
    LIST_EACH(warning, result->warnings)
        text_printf(&test->output, "%s: %s\n", warning->code, warning->message);
}

static void describe_case(const struct gate_case *judged, struct test *test)
{
    const enum verdict verdict = judged->verdict;
    const struct comparison *found = &judged->comparison;
    test->params = &judged->params;
    test->outcome = verdict == VERDICT_SKIPPED ? OUTCOME_SKIPPED
                    : verdict_allows(verdict)  ? OUTCOME_PASSED
                    : verdict == VERDICT_FAIL  ? OUTCOME_FAILURE
                                               : OUTCOME_ERROR;
    test->type = verdict_names[verdict];
    test->message = judged->message;
    text_printf(&test->output, "%s ", test->type);
    add_change(&test->output, found->ratio, found->ci_low, found->ci_high);
    text_add(&test->output, "\n");
    LIST_EACH(change, judged->changes) {
        AUTO(free) char *label = difference_label(change);
        text_printf(&test->output, "%s\n", label);
    }
}

static size_t count_repeats(const struct run *run, const struct result *result)
{
    size_t repeats = 0;
    for (const struct result *other = run->results.items; other < result; other++)
        repeats += !result_is_baseline(other) && string_equal(other->kernel, result->kernel) &&
                   params_equal(&other->params, &result->params);
    return repeats;
}

static void add_results(struct junit_suite *suite, const struct run *run)
{
    LIST_EACH(result, run->results) {
        if (result_is_baseline(result))
            continue;
        const struct gate_case *judged = report_case_of(run, result);
        struct test test = {result->kernel, &result->params, .elapsed_s = result->elapsed_s};
        test.repeats = count_repeats(run, result);
        describe_result(result, &test);
        if (judged)
            describe_case(judged, &test);
        add_test(suite, &test);
    }
}

/* A run that is unfinished, or that did not succeed, must not look green. */
static void add_shortfall(struct junit_suite *suite, const struct run *run)
{
    bool succeeded =
        run_kinds[run->kind].has_verdict ? run->verdict == VERDICT_PASS : run->state == STATE_DONE;
    bool shown = suite->counts[OUTCOME_FAILURE] || suite->counts[OUTCOME_ERROR];
    if (!succeeded && (!shown || run->progress.done < run->progress.total))
        add_test(suite, &(struct test){"run", &(param_list){0}, OUTCOME_ERROR,
                                       run_state_names[run->state], run->message});
}

static void add_properties(struct text *out, const struct run *run)
{
    text_printf(out, "    <properties>\n      <property name=\"run\" value=\"%" PRId64 "\"/>\n",
                run->id);
    LIST_EACH(tag, run->tags) {
        AUTO(free) char *name = xasprintf("tag.%s", tag->name);
        text_add(out, "      <property");
        add_attribute(out, "name", name);
        add_attribute(out, "value", tag->value);
        text_add(out, "/>\n");
    }
    LIST_EACH(name, run->uncovered) {
        text_add(out, "      <property name=\"uncovered\"");
        add_attribute(out, "value", *name);
        text_add(out, "/>\n");
    }
    text_add(out, "    </properties>\n");
}

void export_junit(const struct run *run, struct text *out)
{
    struct junit_suite suite = {0};
    add_results(&suite, run);
    add_shortfall(&suite, run);
    int64_t elapsed_ms = run->started_ms ? MAX(run->finished_ms - run->started_ms, 0) : 0;
    text_add(out, JUNIT_START);
    text_printf(out,
                "  <testsuite name=\"kgauge %s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
                "skipped=\"%zu\" time=\"%.3f\">\n",
                run_kind_names[run->kind], suite.total, suite.counts[OUTCOME_FAILURE],
                suite.counts[OUTCOME_ERROR], suite.counts[OUTCOME_SKIPPED],
                (double)elapsed_ms / 1000);
    add_properties(out, run);
    text_printf(out, "%s  </testsuite>\n</testsuites>\n", text_string(&suite.tests));
    text_clear(&suite.tests);
}
