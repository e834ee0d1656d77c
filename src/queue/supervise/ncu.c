#include "queue/supervise/ncu.h"

#include "base/clock.h"
#include "base/file.h"
#include "queue/supervise/requests.h"
#include "store/plugin_sources.h"

#include <stdio.h>
#include <unistd.h>

/* Beyond a point's own deadline, for ncu to start, or to write its report. */
enum { ALLOWANCE_S = 60 };

const char ncu_remedy[] = "install Nsight Compute, or set KGAUGE_NCU to the path of ncu";

/* Of several versions, the newest sorts last. */
static char *find_installed(const char *pattern)
{
    SCOPED(string_list_clear) string_list found = {0};
    paths_add_matches(&found, pattern);
    return found.count ? found.items[--found.count] : NULL;
}

int ncu_find(char **path, struct error *err)
{
    const char *chosen = getenv("KGAUGE_NCU");
    if (chosen && *chosen && access(chosen, X_OK) < 0)
        return error_set(err, ERROR_UNAVAILABLE, "KGAUGE_NCU: %s is not a program", chosen);
    *path = chosen && *chosen ? realpath(chosen, NULL) : program_on_path("ncu");
    *path = *path ?: find_installed("/usr/local/cuda/bin/ncu");
    *path = *path ?: find_installed("/opt/nvidia/nsight-compute/*/ncu");
    return *path ? 0 : error_set(err, ERROR_UNAVAILABLE, "Nsight Compute's ncu was not found");
}

/* To ncu, a percent sign in a file's name begins a macro. */
static char *export_option(const char *path)
{
    struct text option = {0};
    text_add(&option, "--export=");
    for (const char *c = path; *c; c++)
        text_add_bytes(&option, *c == '%' ? "%%" : c, *c == '%' ? 2 : 1);
    return text_take(&option);
}

/* After an upgrade, the running binary has no path but its process's. */
static char *own_binary(void)
{
    return realpath("/proc/self/exe", NULL) ?: xasprintf("/proc/%d/exe", getpid());
}

/* ncu copies sources into its report from a folder. It tells files apart by their names alone. */
static int add_sources(const struct job *job, const char *path, string_list *command,
                       struct error *err)
{
    AUTO(free) char *folder = path_beside(path, "sources");
    TRY(folder_make(folder, 0755, err));
    LIST_EACH(plugin, job->plugins) {
        SCOPED(units_clear) unit_list files = {0};
        TRY(plugin_list_sources(plugin->filename, plugin->format, plugin->path, &files, err));
        LIST_EACH(file, files) {
            AUTO(free) char *copy = xasprintf("%s/%s", folder, path_name(file->name));
            TRY(file_write(copy, file->text, strlen(file->text), err));
        }
    }
    string_list_add_words(command, "--section=SourceCounters --import-source=yes");
    *LIST_ADD(*command) = xasprintf("--source-folders=%s", folder);
    return 0;
}

/* The worker turns profiling on around the variant's own launches. */
static int make_command(const struct job *job, const char *path, string_list *command,
                        struct error *err)
{
    SCOPED(text_clear) struct text metrics = {0};
    TRY(ncu_find(LIST_ADD(*command), err));
    string_list_add_words(command,
                          "--clock-control=none --profile-from-start=off --nvtx --force-overwrite");
    string_list_add_words(command, job->options.cache == CACHE_COLD ? "--cache-control=all"
                                                                    : "--cache-control=none");
    string_list_add_words(command, profile_set(&job->profile) == SET_FULL
                                       ? "--set=full"
                                       : "--section=LaunchStats --section=Occupancy");
    LIST_EACH(name, job->profile.metrics)
        text_printf(&metrics, "%s%s", metrics.length ? "," : "--metrics=", *name);
    if (metrics.length)
        *LIST_ADD(*command) = text_take(&metrics);
    if (job->profile.lines)
        TRY(add_sources(job, path, command, err));
    *LIST_ADD(*command) = export_option(path);
    *LIST_ADD(*command) = own_binary();
    string_list_add_words(command, "worker --no-tracing --capture --gpu");
    *LIST_ADD(*command) = xstrdup(job_device(job, RUNS_ON_GPU)->uuid);
    if (job_has_python(job)) {
        *LIST_ADD(*command) = xstrdup("--python");
        *LIST_ADD(*command) = path_beside(path, "python");
    }
    *LIST_ADD(*command) = NULL;
    return 0;
}

/* Adds the first two lines that ncu marked as errors. */
static void add_complaints(const char *output, struct error *err)
{
    static const char mark[] = "==ERROR== ";
    const char *line = output;
    for (int shown = 0; shown < 2 && (line = strstr(line, mark)); shown++) {
        line += strlen(mark);
        error_format_suffix(err, "; it said: %.*s", (int)MIN(strcspn(line, "\n"), 400), line);
    }
}

/* Even after an error, ncu may go on and write a report that lacks a kernel. */
static int check_end(struct process *worker, const char *path, struct error *err)
{
    AUTO(free) char *output = process_take_output(worker) ?: xstrdup("");
    bool exited_well = process_succeeded(worker);
    if (exited_well && access(path, R_OK) == 0)
        return 0;
    if (exited_well)
        error_format(err, ERROR_UNAVAILABLE, "ncu found no kernel to profile");
    else
        error_format(err, ERROR_UNAVAILABLE, "ncu %s", process_fate(worker));
    err->kind = strstr(output, "ERR_NVGPUCTRPERM") ? ERROR_FORBIDDEN : err->kind;
    add_complaints(output, err);
    return -1;
}

static int64_t deadline_for(const struct job *job)
{
    return clock_now_ns() + (int64_t)((job->options.timeout_s + ALLOWANCE_S) * 1e9);
}

static int follow(struct process *worker, struct worker_slot *slot, const struct job *job,
                  const struct observer *observer, struct error *err)
{
    int64_t deadline_ns = deadline_for(job), point = 0;
    for (;;) {
        SCOPED(message_clear) struct message message = {0};
        const char *fate = NULL;
        enum process_event event = requests_serve(slot, worker, job, deadline_ns, &message, &fate);
        if (event == PROCESS_ENDED)
            return process_fate(worker) ? 0
                                        : error_set(err, ERROR_UNAVAILABLE, "the builder %s", fate);
        if (event == PROCESS_INTERRUPTED)
            return error_set(err, ERROR_CONFLICT, "the job was interrupted");
        if (event == PROCESS_TIMED_OUT)
            return error_set(
                err, ERROR_UNAVAILABLE,
                "ncu was stopped at the deadline; if it is only slow, raise timeout_s (--timeout)");
        if (message.type == MESSAGE_FAILED)
            return error_set(err, ERROR_UNAVAILABLE, "under ncu, %s", message.text);
        if (message.type != MESSAGE_STAGE || (size_t)message.point >= job->points.count)
            continue;
        if (message.point > point)
            deadline_ns = deadline_for(job);
        point = MAX(point, message.point);
        observer->stage(observer->context, &job->points.items[point], message.text);
    }
}

int ncu_capture(struct worker_slot *slot, const struct job *job, const struct observer *observer,
                const struct confinement *confinement, const char *path, struct error *err)
{
    SCOPED(string_list_clear) string_list command = {0};
    AUTO(process_free) struct process *worker = NULL;
    TRY(make_command(job, path, &command, err));
    TRY(process_start_confined((const char *const *)command.items,
                               slot->hide_other_gpus ? slot->gpu_uuid : NULL, confinement, &worker,
                               err));
    const struct job *sent = confinement ? &confinement->job : job;
    process_send(worker, &(struct message){.type = MESSAGE_JOB, .job = (struct job *)sent}, -1);
    TRY(follow(worker, slot, job, observer, err));
    return check_end(worker, path, err);
}
