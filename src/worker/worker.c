#include "worker/worker.h"

#include "base/clock.h"
#include "base/file.h"
#include "cuda/nsight.h"
#include "worker/benchmark.h"
#include "worker/gate_case.h"
#include "worker/ncu_capture.h"
#include "worker/program/channel.h"
#include "worker/program/dataset.h"
#include "worker/program/fault.h"
#include "worker/survey.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

struct worker_flags {
    bool probe, no_driver, no_tracing;
    const char *gpu;
    bool counters, capture;
    const char *chip, *api;
};

static int read_flags(int argc, char **argv, struct worker_flags *flags, struct error *err)
{
    for (int i = 1; i < argc; i++)
        if (string_equal(argv[i], "--probe"))
            flags->probe = true;
        else if (string_equal(argv[i], "--no-driver"))
            flags->no_driver = true;
        else if (string_equal(argv[i], "--no-tracing"))
            flags->no_tracing = true;
        else if (string_equal(argv[i], "--gpu") && i + 1 < argc)
            flags->gpu = argv[++i];
        else if (string_equal(argv[i], "--counters"))
            flags->counters = true;
        else if (string_equal(argv[i], "--capture"))
            flags->capture = true;
        else if (string_equal(argv[i], "--metrics") && i + 2 < argc)
            flags->chip = argv[++i], flags->api = argv[++i];
        else
            return error_set(err, ERROR_INVALID, "a worker does not take %s", argv[i]);
    return 0;
}

static void probe(bool with_driver)
{
    SCOPED(message_clear) struct message message = {MESSAGE_DEVICES};
    const char *remedy = NULL;
    struct error err = {.message = "the driver was not loaded"};
    host_describe(LIST_ADD(message.devices));
    bool has_gpu = with_driver && gpu_probe(&message.devices, &remedy, &err) == 0;
    feature_set(&message.devices.items[0].features, "cuda", has_gpu ? NULL : err.message, remedy);
    LIST_EACH(device, message.devices)
        device->cpu_count = message.devices.items[0].cpu_count;
    channel_send(&message);
}

/* A plugin's crash must be quick and leave no core file, and its greed must cost the worker
 * rather than the daemon. */
static void become_expendable(void)
{
    SCOPED(fd_close) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        fd_write_all(fd, "1000", 4);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fault_install();
}

static bool do_point(struct session *session, int64_t index)
{
    SCOPED(message_clear)
    struct message message = {MESSAGE_RESULT, index, .result = NEW(struct result)};
    const struct point *point = &session->job->points.items[index];
    int64_t start_ns = clock_now_ns();
    AUTO(free) char *label = point_title(point);
    NVTX_RANGE(outer, "benchmark");
    NVTX_RANGE(inner, label);
    channel_begin_point(index);
    job_start_result(session->job, point, message.result);
    message.spent = !(session->job->gate ? gate_case_run : benchmark_point)(
        session, point, message.result, &message.samples);
    if (session->gpu && !message.spent && (size_t)index + 1 == session->job->points.count)
        session->gpu->ops->end_job(session->gpu);
    message.result->elapsed_s = clock_seconds_since(start_ns);
    channel_send(&message);
    return !message.spent;
}

/* A worker is also told not to trace when CUPTI killed an earlier one. The job knows which it was. */
static void explain_no_tracing(const struct job *job, struct device *gpu)
{
    const struct device_info *known = job_device(job, RUNS_ON_GPU);
    const struct feature *tracing = known ? feature_find(&known->features, "tracing") : NULL;
    if (tracing && !tracing->available)
        feature_set(&gpu->info.features, "tracing", tracing->reason, tracing->remedy);
}

static int serve(const struct worker_flags *flags, struct error *err)
{
    /* These last until the worker is killed, as do the plugins that refer to them. */
    static struct session session;
    static struct message order;
    become_expendable();
    if (flags->gpu && gpu_open(flags->gpu, !flags->no_tracing, &session.gpu, err) < 0) {
        channel_send(&(struct message){MESSAGE_FAILED, .text = err->message});
        return -1;
    }
    channel_send(&(struct message){
        MESSAGE_READY, .devices = {session.gpu ? &session.gpu->info : NULL, !!session.gpu}});
    TRY(channel_receive(&order, err));
    session.job = order.job;
    if (!order.job)
        return error_set(err, ERROR_INVALID, "a worker's first message must be a job");
    if (session.gpu && flags->no_tracing)
        explain_no_tracing(order.job, session.gpu);
    dataset_use_job(order.job);
    if (flags->capture)
        return ncu_capture_job(&session, err);
    if (session.gpu)
        session.gpu->ops->begin_job(session.gpu, order.job);
    for (int64_t index = order.point; (size_t)index < order.job->points.count; index++) {
        if (index > order.point)
            channel_await_turn();
        if (!do_point(&session, index))
            break;
    }
    for (;;)
        channel_await_turn(); /* until it is killed, or its socket closes */
}

static int work(int argc, char **argv, struct error *err)
{
    struct worker_flags flags = {0};
    TRY(read_flags(argc, argv, &flags, err));
    TRY(channel_open(err));
    if (flags.chip)
        survey_metrics(flags.chip, flags.api);
    else if (flags.counters)
        survey_counters(flags.gpu);
    else if (!flags.probe)
        return serve(&flags, err);
    else
        probe(!flags.no_driver);
    return 0;
}

int worker_main(int argc, char **argv)
{
    struct error err;
    if (work(argc, argv, &err) == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "kgauge worker: %s\n", err.message);
    return EXIT_FAILURE;
}
