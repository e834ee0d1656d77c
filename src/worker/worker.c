#include "worker/worker.h"

#include "base/clock.h"
#include "base/file.h"
#include "builder/tools.h"
#include "cuda/nsight.h"
#include "python/interpreter.h"
#include "worker/benchmark.h"
#include "worker/builder.h"
#include "worker/gate_case.h"
#include "worker/ncu_capture.h"
#include "worker/placement.h"
#include "worker/program/channel.h"
#include "worker/program/fault.h"
#include "worker/program/python.h"
#include "worker/python_parent.h"
#include "worker/survey.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

struct worker_flags {
    bool probe, no_driver, no_tracing;
    const char *gpu, *builder;
    bool counters, capture, forks;
    const char *python;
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
        else if (string_equal(argv[i], "--builder") && i + 1 < argc)
            flags->builder = argv[++i];
        else if (string_equal(argv[i], "--python") && i + 1 < argc)
            flags->python = argv[++i];
        else if (string_equal(argv[i], "--forks"))
            flags->forks = true;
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
    tools_describe(&message.devices.items[0]);
    interpreter_describe(&message.devices.items[0]);
    bool has_gpu = with_driver && gpu_probe(&message.devices, &remedy, &err) == 0;
    feature_set(&message.devices.items[0].features, "cuda", has_gpu ? NULL : err.message, remedy);
    LIST_EACH(device, message.devices)
        device->cpu_count = message.devices.items[0].cpu_count;
    channel_send(&message);
}

/* A plugin's crash must be quick and leave no core file, and if memory runs out, the kernel must
 * kill the worker rather than the daemon. */
static void become_expendable(void)
{
    SCOPED(fd_close) int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        fd_write_all(fd, "1000", 4);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    fault_install();
}

/* What each kind of run does with a point. It returns false if the worker is spent. */
static typeof(benchmark_point) *const point_doers[] = {
    [RUN_BENCHMARK] = benchmark_point, [RUN_PROFILE] = profile_point,
    [RUN_PLACEMENT] = placement_point, [RUN_GATE] = gate_case_run,
    [RUN_TUNE] = benchmark_point,
};

static void do_point(struct session *session, const struct message *order)
{
    SCOPED(message_clear)
    struct message reply = {MESSAGE_RESULT, order->point, .result = codec_new(&result_codec)};
    int64_t start_ns = clock_now_ns();
    AUTO(free) char *label = point_title(order->to_measure);
    NVTX_RANGE(outer, "benchmark");
    NVTX_RANGE(inner, label);
    channel_begin_point(order->point);
    python_watch(session->job->options.timeout_s);
    reply.spent =
        !point_doers[session->job->kind](session, order->to_measure, reply.result, &reply.samples);
    if (session->gpu && !reply.spent && order->last)
        session->gpu->ops->end_job(session->gpu);
    python_watch(0);
    reply.result->elapsed_s = clock_seconds_since(start_ns);
    channel_send(&reply);
}

/* A worker is also told not to trace when CUPTI killed an earlier one. The job knows which it was. */
static void explain_no_tracing(const struct job *job, struct device *gpu)
{
    const struct device_info *known = job_device(job, RUNS_ON_GPU);
    const struct feature *tracing = known ? feature_find(&known->features, "tracing") : NULL;
    if (tracing && !tracing->available)
        feature_set(&gpu->info.features, "tracing", tracing->reason, tracing->remedy);
}

/* After a job has been freed. */
static void offer_to_serve_again(const struct worker_cache *cache, struct device *gpu)
{
    struct error err;
    malloc_trim(0);
    if (loaded_plugins_check_count(&cache->plugins, &err) < 0 ||
        (gpu && gpu->ops->clean(gpu, &err) < 0))
        channel_send(&(struct message){MESSAGE_FAILED, .text = err.message});
    else
        channel_send(&(struct message){MESSAGE_READY});
}

static int follow_orders(const struct worker_flags *flags, struct device *gpu, struct error *err)
{
    SCOPED(cache_clear) struct worker_cache cache = {0};
    AUTO(session_free) struct session *session = NULL;
    for (;;) {
        SCOPED(message_clear) struct message order = {0};
        int received = channel_receive(&order, err);
        if (received <= 0)
            return received;
        if (order.type == MESSAGE_END) {
            session_free(STEAL(session));
            offer_to_serve_again(&cache, gpu);
        } else if (order.job && !session) {
            if (gpu && flags->no_tracing)
                explain_no_tracing(order.job, gpu);
            session = session_new(STEAL(order.job), gpu, &cache);
            if (flags->capture)
                return ncu_capture_job(session, err);
        } else if (order.to_measure && session) {
            do_point(session, &order);
        } else {
            return error_set(err, ERROR_INVALID, "a worker takes a job, its points, and its end");
        }
    }
}

static int serve(const struct worker_flags *flags, struct error *err)
{
    struct device *gpu = NULL;
    become_expendable();
    if (flags->builder)
        return builder_serve(flags->builder, err);
    if (flags->gpu && gpu_open(flags->gpu, !flags->no_tracing, &gpu, err) < 0) {
        channel_send(&(struct message){MESSAGE_FAILED, .text = err->message});
        return -1;
    }
    if (flags->python) {
        cJSON *device = cJSON_CreateObject();
        cJSON_AddStringToObject(device, "device", flags->gpu ?: "cpu");
        TRY(interpreter_ask(PYTHON_HOST, "begin", device, NULL, err));
    }
    channel_send(&(struct message){MESSAGE_READY, .devices = {gpu ? &gpu->info : NULL, !!gpu}});
    return follow_orders(flags, gpu, err);
}

static int exit_status(int result, const struct error *err)
{
    if (result == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "kgauge worker: %s\n", err->message);
    return EXIT_FAILURE;
}

/* A forked worker skips Python's own ending, which would wait for a plugin's threads. */
static int serve_in_python(void *context)
{
    struct worker_flags *flags = context;
    struct error err;
    bool tracing = false;
    if (!flags->forks)
        return exit_status(serve(flags, &err), &err);
    int role = python_parent_serve(&tracing, &err);
    flags->no_tracing = !tracing;
    _exit(exit_status(role > 0 ? serve(flags, &err) : role, &err));
}

/* The threads that a package starts must leave SIGCHLD to a parent's main one. */
static int start_python(struct worker_flags *flags, struct error *err)
{
    sigset_t child;
    int status = 0;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (flags->forks)
        sigprocmask(SIG_BLOCK, &child, NULL);
    become_expendable();
    TRY(interpreter_run(flags->python, serve_in_python, flags, &status, err));
    return status ? error_set(err, ERROR_INTERNAL, "Python ended with status %d", status) : 0;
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
    else if (flags.python)
        return start_python(&flags, err);
    else if (!flags.probe)
        return serve(&flags, err);
    else
        probe(!flags.no_driver);
    return 0;
}

int worker_main(int argc, char **argv)
{
    struct error err;
    return exit_status(work(argc, argv, &err), &err);
}
