#include "cli/submission.h"

#include "base/folder.h"
#include "cli/commit_baseline.h"
#include "cli/operands.h"
#include "client/await.h"
#include "client/checkout.h"
#include "client/interrupt.h"
#include "client/recording.h"
#include "client/watch.h"
#include "terminal/earlier.h"
#include "terminal/terminal.h"

#include <inttypes.h>

#define AT(member) offsetof(struct submission, member)
const struct flag sampling_flags[] = {
    {"iterations", "N", FIELD_NUMBER, AT(request),
     "Take this many samples, or in a gate at least so many (default: until it is precise)"},
    {"warmup", "N", FIELD_NUMBER, AT(request),
     "Launches before the samples (default: until timings settle)"},
    {"budget", "SECONDS", FIELD_NUMBER, AT(request),
     "The sampling time of each result (default 1; in a gate, 5)", "budget_s"},
    {"cache", "cold|hot", FIELD_TEXT, AT(request),
     "Whether the cache is flushed before each sample (default cold)"},
    {"pace", "burst|sustained", FIELD_TEXT, AT(request),
     "Whether the GPU rests between samples, or is timed at its power limit"},
    {0},
};

const struct flag submission_flags[] = {
    {"device", "ID", FIELD_TEXT, AT(request),
     "Run only the variants for this device: cpu, gpu0, ..."},
    {"timeout", "SECONDS", FIELD_NUMBER, AT(request),
     "The deadline of each result (default 60; with --against, 600)", "timeout_s"},
    {"priority", "N", FIELD_NUMBER, AT(request),
     "From -100 to 100; a higher one goes first, even amid a sweep (default 0)"},
    {"seed", "N", FIELD_NUMBER, AT(request), "Of the inputs (default 1)"},
    {"input", "BUFFER=FILL", FLAG_LIST, AT(inputs),
     "Fill an input from a data set, or with zeros, ramp, normal or a JSON fill; can be repeated"},
    {"head", "N", FIELD_NUMBER, AT(request), "Show the first N elements of each output"},
    {"tag", "NAME=VALUE", FLAG_LIST, AT(tags), "Tag the run; can be repeated"},
    {"no-git", NULL, FLAG_SWITCH, AT(no_git), "Do not add the tags commit, branch and dirty"},
    {"watch", NULL, FLAG_SWITCH, AT(watch),
     "Run again whenever a file, header or manifest is saved"},
    {"no-wait", NULL, FLAG_SWITCH, AT(no_wait), "Queue the run, print its id and leave"},
    FLAGS_OF(source_flags, AT(source)),
    FLAGS_OF(output_flags, AT(output)),
    FLAGS_OF(local_job_flags, AT(connection)),
    {0},
};

/* A solution often compiles an extension as it is imported, which takes minutes. */
enum { KERNELBENCH_TIMEOUT_S = 600 };

struct submitter {
    struct submission *submission;
    struct text route;
    string_list kernels;
    bool has_folder; /* some of the files are the recordings in one */
    bool has_concluded;
    struct client *client;
    string_list watched;
    result_list earlier; /* see terminal/earlier.h */
};

static void submitter_clear(struct submitter *submitter)
{
    client_close(submitter->client);
    string_list_clear(&submitter->submission->files);
    text_clear(&submitter->route);
    string_list_clear(&submitter->kernels);
    string_list_clear(&submitter->watched);
    earlier_clear(&submitter->earlier);
}

/* In a gate, a folder stands for a whole program. */
static int note_folder(struct submitter *submitter, const char *folder, struct error *err)
{
    SCOPED(string_list_clear) string_list failed = {0};
    submitter->has_folder = true;
    if (!string_equal(submitter->submission->kind, "gate"))
        return 0;
    TRY(recordings_check_current(folder, &failed, err));
    LIST_EACH(name, failed)
        terminal_note("%s has no recording in %s, so it is not gated", *name, folder);
    json_set(submitter->submission->request, "all_recordings", cJSON_CreateTrue());
    return 0;
}

static int sort_operands(struct submitter *submitter, const string_list *operands,
                         struct error *err)
{
    struct submission *submission = submitter->submission;
    cJSON *request = submission->request = submission->request ?: cJSON_CreateObject();
    if (!submission->promotes)
        cJSON_AddStringToObject(request, "kind", submission->kind);
    LIST_EACH(operand, *operands) {
        if (recordings_in(*operand, &submission->files))
            TRY(note_folder(submitter, *operand, err));
        else if (names_plugin_file(*operand))
            *LIST_ADD(submission->files) = xstrdup(*operand);
        else if (strchr(*operand, '='))
            TRY(params_add_operand(json_object_in(request, "params"), *operand, err));
        else
            *LIST_ADD(submitter->kernels) = xstrdup(*operand);
    }
    LIST_EACH(tag, submission->tags)
        TRY(tags_add_operand(json_object_in(request, "tags"), *tag, err));
    LIST_EACH(input, submission->inputs)
        TRY(inputs_add_operand(json_object_in(request, "inputs"), *input, err));
    submission->source.on_cpu = json_is(request, "device", "cpu");
    if (submission->source.against && !json_get(request, "timeout_s"))
        cJSON_AddNumberToObject(request, "timeout_s", KERNELBENCH_TIMEOUT_S);
    return submission->prepare ? submission->prepare(submission, err) : 0;
}

static int check_usage(const struct command *command, const struct submitter *submitter,
                       struct error *err)
{
    const struct submission *submission = submitter->submission;
    bool has_file = submission->files.count ||
                    (submission->source.against && !string_equal(submission->kind, "gate"));
    if (!has_file && !submitter->kernels.count)
        return command_misused(command, "name a file or a kernel", err);
    if (!has_file && (submission->watch || submission->source.problem))
        return command_misused(command, "--watch and --problem need a file", err);
    if (!submission->files.count && submission->source.like)
        return command_misused(command, "--like needs a file", err);
    if (submission->source.manifest && submission->files.count != 1)
        return command_misused(command, "--manifest needs one file", err);
    if (submission->no_wait && (submission->watch || submission->connection.local))
        return error_set(err, ERROR_INVALID, "--no-wait cannot go with --watch or --local");
    const struct output_settings *output = &submission->output;
    if (submission->no_wait && (output->csv || output->samples || output->format))
        return error_set(err, ERROR_INVALID,
                         "--no-wait leaves before there are results to print; get them later with "
                         "kgauge show RUN --wait");
    return output_check(&submission->output, err);
}

/* With no path, it is the file that gives the truth. */
static int upload(struct submitter *submitter, const char *path, struct listed_plugin *plugin,
                  struct error *err)
{
    const struct source_settings *source = &submitter->submission->source;
    return path ? source_upload(submitter->client, source, path, &submitter->watched, plugin, err)
                : source_upload_truth(submitter->client, source, &submitter->watched, plugin, err);
}

/* The request names the upload by its id, so that someone else's upload of the same name cannot
 * take its place. */
static int add_file(struct submitter *submitter, const char *path, cJSON *names, struct error *err)
{
    const struct source_settings *source = &submitter->submission->source;
    SCOPED(listed_plugin_clear) struct listed_plugin plugin = {0};
    TRY(upload(submitter, path, &plugin, err));
    AUTO(free)
    char *name = xasprintf(
        "%s@%s", source->problem && !submitter->submission->promotes ? source->problem : "",
        plugin.id);
    cJSON_AddItemToArray(names, cJSON_CreateString(name));
    return 0;
}

static int upload_baseline(struct submitter *submitter, cJSON *request, struct error *err)
{
    const char *path = json_text(request, "baseline");
    SCOPED(listed_plugin_clear) struct listed_plugin plugin = {0};
    SCOPED(string_list_clear) string_list recordings = {0};
    if (path && recordings_in(path, &recordings)) {
        cJSON *names = cJSON_AddArrayToObject(request, "more_baselines");
        LIST_EACH(recording, recordings)
            TRY(add_file(submitter, *recording, names, err));
        json_set(request, "baseline", cJSON_DetachItemFromArray(names, 0));
    } else if (path && names_plugin_file(path)) {
        TRY(upload(submitter,
                   string_equal(path, source_truth(&submitter->submission->source)) ? NULL : path,
                   &plugin, err));
        AUTO(free) char *name = plugin_as_baseline(&plugin);
        json_set(request, "baseline", cJSON_CreateString(name));
    }
    return 0;
}

/* A folder's recordings are mapped if they can be, and the rest are named. */
static int add_files(struct submitter *submitter, cJSON *names, struct error *err)
{
    bool may_skip = submitter->has_folder && submitter->submission->source.wants_ptx;
    LIST_EACH(path, submitter->submission->files) {
        if (add_file(submitter, *path, names, err) == 0)
            continue;
        if (!may_skip || err->kind != ERROR_CONFLICT ||
            (!names->child &&
             path + 1 == submitter->submission->files.items + submitter->submission->files.count))
            return -1;
        terminal_note("%s", err->message);
    }
    return 0;
}

/* The history files every result of a run under its tags, so they must be true of all its kernels. What a name
 * means on the daemon may have come from anywhere. `inputs` are those of the files that are measured. */
static void add_git_tags(const struct submitter *submitter, bool runs_truth,
                         const string_list *inputs, cJSON *request)
{
    const struct submission *submission = submitter->submission;
    SCOPED(string_list_clear) string_list files = {0};
    if (submission->no_git || submitter->kernels.count ||
        (submission->source.problem && !submission->alone))
        return;
    LIST_EACH(file, submission->files)
        string_list_add_once(&files, *file);
    if (runs_truth)
        string_list_add_once(&files, source_truth(&submission->source));
    SCOPED(checkout_clear) struct checkout checkout = checkout_of(&files, inputs);
    checkout_tag_request(&checkout, request);
}

static int fill_request(struct submitter *submitter, cJSON *request, struct error *err)
{
    const struct submission *submission = submitter->submission;
    bool gate = string_equal(submission->kind, "gate");
    cJSON *names = cJSON_AddArrayToObject(request, gate                   ? "candidate"
                                                   : submission->promotes ? "plugin"
                                                                          : "kernel");
    bool runs_truth =
        source_truth(&submission->source) && (!submission->alone || !submission->files.count);
    TRY(upload_baseline(submitter, request, err));
    size_t baseline_inputs = submitter->watched.count;
    TRY(add_files(submitter, names, err));
    if (runs_truth)
        TRY(add_file(submitter, NULL, names, err));
    LIST_EACH(kernel, submitter->kernels)
        cJSON_AddItemToArray(names, cJSON_CreateString(*kernel));
    if (submission->source.problem && !submission->alone)
        cJSON_AddItemToArray(names, cJSON_CreateString(submission->source.problem));
    string_list inputs = {0};
    if (submitter->watched.count)
        inputs = (string_list){submitter->watched.items + baseline_inputs,
                               submitter->watched.count - baseline_inputs};
    add_git_tags(submitter, runs_truth, &inputs, request);
    return baseline_resolve_commit(submitter->client, request, err);
}

/* A folder is taken for a kernel's name unless it holds recordings. So is a missing file such as
 * src/gone.c, or a pattern that matched nothing. */
static int explain_paths(const struct submitter *submitter, struct error *err)
{
    LIST_EACH(kernel, submitter->kernels) {
        SCOPED(string_list_clear) string_list names = {0};
        struct error none;
        if (err->kind != ERROR_INVALID)
            break;
        if (folder_list(*kernel, &names, &none) == 0)
            return error_suffix(err, "; the folder %s holds no recordings", *kernel);
        if (plugin_format_of(*kernel) >= 0)
            return error_prefix(err, "%s does not exist, so it was taken for a kernel's name",
                                *kernel);
    }
    return -1;
}

static void print_queued(const struct submission *submission, const struct fetched_run *reply)
{
    if (submission->output.json)
        print_json(reply->json);
    else
        printf("%" PRId64 "\n", reply->run.id);
}

/* Points out failures of other uploads than this one. An upload stays in its problem, so a
 * forgotten one can fail every later run there. */
static void note_failed_uploads(const cJSON *request, const struct run *run)
{
    SCOPED(string_list_clear) string_list known = {0};
    JSON_EACH(name, json_get(request, "kernel"))
        if (strchr(name->valuestring, '@'))
            *LIST_ADD(known) = xstrdup(strchr(name->valuestring, '@') + 1);
    LIST_EACH(result, run->results) {
        if (!result->plugin || result->status == STATUS_OK || result->status == STATUS_SKIPPED ||
            string_list_has(&known, result->plugin))
            continue;
        *LIST_ADD(known) = xstrdup(result->plugin);
        terminal_note(
            "%s failed, and is not from this file; --alone leaves it out, and if it is an "
            "old upload, kgauge plugin delete %.12s retires it",
            result->kernel, result->plugin);
    }
}

/* Without --no-wait, `reply` gets the run once it has ended. */
static int send_request(struct submitter *submitter, const cJSON *request,
                        struct fetched_run *reply, struct error *err)
{
    struct submission *submission = submitter->submission;
    const char *route = submitter->route.data;
    if (submission->patience_s > 0 && !submission->no_wait)
        return client_see_through(submitter->client, route, request, reply, err);
    TRY(client_submit_to(submitter->client, route, request, reply, err));
    return submission->no_wait ? 0 : client_await(submitter->client, reply, true, err);
}

/* Returns the exit status, or -1. */
static int run_once(struct submitter *submitter, struct error *err)
{
    struct submission *submission = submitter->submission;
    AUTO(cJSON_Delete) cJSON *request = cJSON_Duplicate(submission->request, true);
    SCOPED(fetched_run_clear) struct fetched_run reply = {0};
    struct run *run = &reply.run;
    TRY(fill_request(submitter, request, err));
    if (send_request(submitter, request, &reply, err) < 0)
        return explain_paths(submitter, err);
    if (submission->no_wait) {
        print_queued(submission, &reply);
        return 0;
    }
    TRY(output_run(submitter->client, &submission->output, &reply, &submitter->earlier, err));
    submitter->has_concluded = true;
    if (submission->conclude)
        TRY(submission->conclude(submission, submitter->client, run, err));
    if (submission->source.problem && !submission->alone)
        note_failed_uploads(request, run);
    if (submission->watch)
        earlier_update(&submitter->earlier, run);
    return run_exit_status(run);
}

/* Runs again whenever a file is saved. An error is printed and does not end the watch, since the
 * next save may mend it. */
static int run_on_each_save(struct submitter *submitter, struct error *err)
{
    interrupt_catch();
    while (!interrupted()) {
        struct timespec began = watch_now();
        string_list_clear(&submitter->watched);
        int status = run_once(submitter, err);
        if (status < 0 && (err->kind == ERROR_UNAUTHORIZED || !submitter->watched.count))
            return -1;
        if (status < 0)
            command_fail(err);
        if (!interrupted())
            terminal_note("watching %s%s; Ctrl-C stops",
                          submitter->submission->files.count
                              ? submitter->submission->files.items[0]
                              : submitter->submission->source.against,
                          submitter->submission->files.count > 1 ? " and the rest" : "");
        watch_wait(&submitter->watched, began);
    }
    return 0;
}

static int choose_route(const struct command *command, struct submitter *submitter,
                        string_list *operands, struct error *err)
{
    if (!submitter->submission->promotes) {
        text_add(&submitter->route, "/runs");
        return 0;
    }
    if (operands->count < 2 || is_file_in_baselines_place(operands->items[0]))
        return command_misused(command, "name the baseline, and then the files", err);
    submitter->route = path_of_item("/baselines", operands->items[0], "/promote?wait=0");
    free(operands->items[0]);
    LIST_REMOVE(*operands, operands->items);
    return 0;
}

static int submit_operands(const struct command *command, struct submitter *submitter,
                           string_list *operands, struct error *err)
{
    struct submission *submission = submitter->submission;
    TRY(choose_route(command, submitter, operands, err));
    TRY(sort_operands(submitter, operands, err));
    TRY(check_usage(command, submitter, err));
    TRY(client_open(&submission->connection, &submitter->client, err));
    client_set_patience(submitter->client, submission->patience_s);
    return submission->watch ? run_on_each_save(submitter, err) : run_once(submitter, err);
}

static int submit(const struct command *command, int argc, char **argv,
                  struct submission *submission, struct error *err)
{
    SCOPED(string_list_clear) string_list operands = {0};
    SCOPED(submitter_clear) struct submitter submitter = {submission};
    int status = command_parse(command, argc, argv, submission, &operands, err)
                     ?: submit_operands(command, &submitter, &operands, err);
    if (status < 0 && !submitter.has_concluded && submission->give_up)
        submission->give_up(submission, err);
    return status;
}

int submission_main(const struct command *command, int argc, char **argv,
                    struct submission *submission)
{
    struct error err;
    int result = submit(command, argc, argv, submission, &err);
    command_clear(command, submission);
    return command_status(result, &err);
}
