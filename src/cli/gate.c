/* kgauge gate: is the candidate wrong, or slower than its baseline? */
#include "base/file.h"
#include "cli/operands.h"
#include "cli/submission.h"
#include "client/await.h"
#include "report/export.h"
#include "terminal/terminal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct gate_arguments {
    struct submission submission;
    char *baseline, *junit, *markdown;
    string_list limits;
    bool lines;
};

#define AT(member) offsetof(struct gate_arguments, member)
static const struct flag flags[] = {
    {"baseline", "NAME", FLAG_TEXT, AT(baseline),
     "A baseline, a kernel, @PLUGIN_ID, a commit, a file or a folder of recordings (default main)"},
    {"threshold", "SHARE", FIELD_SHARE, AT(submission.request),
     "How much slower a case may be (default 2%)"},
    {"false-alarm-rate", "SHARE", FIELD_SHARE, AT(submission.request),
     "The most chance of failing a sound candidate (default 1%)"},
    {"limit", "NAME=NS", FLAG_LIST, AT(limits),
     "A latency limit for each candidate, such as p99_ns=50000; can be repeated"},
    {"clock", "gpu|wall", FIELD_TEXT, AT(submission.request), "The timing to judge (default gpu)"},
    {"allow-new", NULL, FIELD_SWITCH, AT(submission.request),
     "Let a kernel that the baseline lacks pass, if it is right"},
    {"cover-all", NULL, FIELD_SWITCH, AT(submission.request),
     "Make it an error if the gate leaves out one of the baseline's plugins"},
    {"lines", NULL, FLAG_SWITCH, AT(lines),
     "Profile both sides of the worst failing case, and set them line against line"},
    {"junit", "FILE", FLAG_TEXT, AT(junit), "Also write JUnit XML to this file"},
    {"markdown", "FILE", FLAG_TEXT, AT(markdown), "Also write Markdown to this file"},
    FLAGS_OF(sampling_flags, AT(submission)),
    FLAGS_OF(patience_flags, AT(submission.connection)),
    FLAGS_OF(submission_flags, AT(submission)),
    {0},
};

static int add_limit(cJSON *limits, const char *operand, struct error *err)
{
    const char *equals = strchr(operand, '=');
    int64_t limit_ns = 0;
    if (!equals)
        return error_set(err, ERROR_INVALID, "--limit %s: write it as in p99_ns=50000", operand);
    if (read_whole_number(equals + 1, &limit_ns, err) < 0)
        return error_prefix(err, "--limit %s", operand);
    AUTO(free) char *name = xstrndup(operand, equals - operand);
    json_set(limits, name, cJSON_CreateNumber((double)limit_ns));
    if (codec_read(&latency_limits_codec, limits, &(struct latency_limits){0}, err) < 0)
        return error_prefix(err, "--limit %s", operand);
    return 0;
}

/* Whether writing a report there would destroy a file that is no earlier report. */
static bool holds_something_else(const char *file)
{
    struct stat status;
    char start[sizeof(JUNIT_START)] = "";
    if (stat(file, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    SCOPED(fd_close) int fd = open(file, O_RDONLY | O_CLOEXEC);
    return read(fd, start, sizeof(start) - 1) < 0 ||
           !(string_starts(start, JUNIT_START) || string_starts(start, MARKDOWN_START));
}

static void save_error(const char *message, typeof(export_junit) *write, const char *file)
{
    SCOPED(run_clear) struct run run = {.kind = RUN_GATE};
    SCOPED(text_clear) struct text report = {0};
    struct error ignored; /* the command ends with an error, or writes the file again */
    run_stop(&run, STATE_FAILED, message);
    write(&run, &report);
    if (file && !holds_something_else(file))
        save_text(&report, file, &ignored);
}

/* A command that is killed writes nothing, so an earlier job's report is replaced at the start. A
 * stream such as /dev/stdout must get only one report. */
static void replace_earlier_report(typeof(export_junit) *write, const char *file)
{
    struct stat status;
    if (file && !string_equal(file, "-") && lstat(file, &status) == 0 && S_ISREG(status.st_mode))
        save_error("kgauge gate has not got to its end", write, file);
}

/* Otherwise CI would show nothing, or the reports that an earlier job left behind. */
static void give_up(struct submission *submission, const struct error *cause)
{
    const struct gate_arguments *settings = (const struct gate_arguments *)submission;
    save_error(cause->message, export_junit, settings->junit);
    save_error(cause->message, export_markdown, settings->markdown);
}

static int prepare(struct submission *submission, struct error *err)
{
    const struct gate_arguments *settings = (const struct gate_arguments *)submission;
    if (submission->no_wait && (settings->junit || settings->markdown))
        return error_set(err, ERROR_INVALID,
                         "--no-wait leaves before there is a report to write; get it later with "
                         "kgauge show RUN --wait --format junit");
    const struct output_settings *output = &submission->output;
    if (settings->lines &&
        (submission->no_wait || output->json || output->csv || output->samples || output->format))
        return error_set(err, ERROR_INVALID,
                         "--lines adds to the table, so it goes with no other form of output");
    TRY(check_holds_no_code(settings->junit ?: "-", err));
    TRY(check_holds_no_code(settings->markdown ?: "-", err));
    replace_earlier_report(export_junit, settings->junit);
    replace_earlier_report(export_markdown, settings->markdown);
    cJSON_AddStringToObject(submission->request, "baseline", settings->baseline ?: source_truth(&submission->source) ?: "main");
    LIST_EACH(limit, settings->limits)
        TRY(add_limit(json_object_in(submission->request, "budgets"), *limit, err));
    return 0;
}

static int save_export(struct client *client, const struct run *run, const char *query,
                       const char *file, struct error *err)
{
    AUTO(free) char *path = run_path(run->id, query);
    return file ? save_reply(client, path, file, err) : 0;
}

/* Each side has only some of the case's parameters. */
static int profile_side(struct client *client, const struct run *gate,
                        const struct gate_case *judged, enum side side, struct text *comparison,
                        struct error *err)
{
    static const char *const settings[] = {"device", "cache",     "seed",
                                           "inputs", "timeout_s", "priority"};
    AUTO(cJSON_Delete) cJSON *request = cJSON_CreateObject();
    SCOPED(fetched_run_clear) struct fetched_run reply = {0};
    LIST_EACH(result, gate->results)
        if (result->gate && result->gate->side == side &&
            result->gate->index == judged - gate->cases.items) {
            AUTO(free) char *kernel = xasprintf("%s@%s", result->kernel, result->plugin);
            cJSON_AddStringToObject(request, "kernel", kernel);
            json_put(request, "params", codec_write(&params_codec, &result->params));
        }
    cJSON_AddStringToObject(request, "kind", "profile");
    cJSON_AddTrueToObject(request, "lines");
    for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
        json_put(request, settings[i], cJSON_Duplicate(json_get(gate->request, settings[i]), true));
    TRY(client_submit(client, request, &reply, err));
    TRY(client_await(client, &reply, true, err));
    LIST_EACH(result, reply.run.results)
        if (result_warning(result, "no_lines"))
            return error_set(err, ERROR_UNAVAILABLE, "%s",
                             result_warning(result, "no_lines")->message);
    AUTO(free) char *id = xasprintf("%" PRId64, reply.run.id);
    path_add_query(comparison, side == SIDE_BASELINE ? "a" : "b", id);
    return 0;
}

static int compare_lines(struct client *client, const struct run *gate, struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    const struct gate_case *worst = NULL;
    LIST_EACH(judged, gate->cases)
        if (judged->verdict == VERDICT_FAIL &&
            judged->comparison.ratio > (worst ? worst->comparison.ratio : 1))
            worst = judged;
    if (!worst)
        return 0;
    text_add(&path, "/profiles/compare");
    TRY(profile_side(client, gate, worst, SIDE_BASELINE, &path, err));
    TRY(profile_side(client, gate, worst, SIDE_CANDIDATE, &path, err));
    path_add_query(&path, "format", "text");
    terminal_print(STYLE_PLAIN, "\n");
    return print_reply(client, path.data, err);
}

static int conclude(struct submission *submission, struct client *client, const struct run *run,
                    struct error *err)
{
    const struct gate_arguments *settings = (const struct gate_arguments *)submission;
    TRY(save_export(client, run, "?format=junit", settings->junit, err));
    TRY(save_export(client, run, "?format=markdown", settings->markdown, err));
    if (settings->lines &&
        compare_lines(client, run, err) < 0) /* the verdict stands without them */
        terminal_note("--lines: %s", err->message);
    return 0;
}

static int run(int argc, char **argv)
{
    struct gate_arguments settings = {{.kind = "gate",
                                       .alone = true,
                                       .prepare = prepare,
                                       .conclude = conclude,
                                       .patience_s = CI_PATIENCE_S,
                                       .give_up = give_up}};
    return submission_main(&gate_command, argc, argv, &settings.submission);
}

const struct command gate_command = {
    .name = "gate",
    .operands = "FILE|KERNEL... [NAME=VALUES]...",
    .summary = "Tell whether kernels are wrong, or slower than their baseline",
    .details = "Both sides are run now, in turns. The status is 0 for pass, 1 for fail, 2 for bad "
               "usage or an error, and 3 for inconclusive.",
    .example = "kgauge gate saxpy.cu\n"
               "kgauge gate saxpy.cu n=2^16,2^24 --threshold 1% --junit gate.xml\n"
               "kgauge gate matmul/pipelined --baseline matmul/tiled",
    .flags = flags,
    .run = run,
};
