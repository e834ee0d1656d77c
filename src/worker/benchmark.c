#include "worker/benchmark.h"

#include "analysis/diagnosis.h"
#include "analysis/timing_warnings.h"
#include "model/expr.h"
#include "worker/check/head.h"
#include "worker/check/reference.h"
#include "worker/energy.h"
#include "worker/measure.h"
#include "worker/program/channel.h"
#include "worker/program/python.h"

void benchmark_clear(struct benchmark *benchmark)
{
    verifier_clear(&benchmark->verifier);
    program_free(benchmark->program);
}

static int count_work(const char *field, const char *expr, const param_list *names, double *work,
                      struct error *err)
{
    int64_t value;
    if (!expr)
        return 0;
    if (expr_evaluate(expr, names, &value, err) < 0)
        return error_prefix(err, "%s", field);
    *work = (double)value;
    return value < 0 ? error_set(err, ERROR_INVALID, "%s: \"%s\" is negative", field, expr) : 0;
}

/* After the first check, since the work may depend on the length of an output. */
static int count_bytes_and_flops(struct benchmark *benchmark, struct error *err)
{
    SCOPED(params_clear) param_list names = {0};
    const struct workload *workload = benchmark->session->workload;
    const struct outputs *outputs =
        benchmark->verifier.against_truth ? workload->truth : benchmark->verifier.own;
    params_set_all(&names, &workload->names);
    LIST_EACH(buffer, *benchmark->program->buffers)
        if (buffer->spec->length)
            params_set(&names, buffer->spec->length,
                       (int64_t)outputs[INPUTS_FIRST].valid[buffer->index]);
    TRY(count_work("bytes", workload->problem->bytes, &names, &benchmark->result->bytes, err));
    return count_work("flops", workload->problem->flops, &names, &benchmark->result->flops, err);
}

static struct transfer *copy_transfer(const struct transfer *transfer)
{
    return transfer->bytes ? memcpy(NEW(struct transfer), transfer, sizeof(*transfer)) : NULL;
}

static bool is_timed_roughly(const struct benchmark *benchmark)
{
    return benchmark->subject.point->give_up_ns > 0;
}

static void conclude(struct benchmark *benchmark)
{
    const struct job *job = benchmark->session->job;
    const struct device *device = benchmark->subject.device;
    const struct variant *variant = benchmark->subject.variant;
    const struct device_buffers *allocated =
        &benchmark->session->workload->on_device[device->info.kind];
    struct result *result = benchmark->result;
    struct options options = job->options;
    if (is_timed_roughly(benchmark))
        options.precision = INFINITY; /* so that it gives no warning of its precision */
    /* The job's description of the device has the ceilings. */
    struct timing_context context = {&options, job_device(job, device->info.kind) ?: &device->info,
                                     device->tick_ns};
    PROGRAM_BUFFERS(buffer, benchmark->program)
        context.output_bytes += buffer->spec->role == ROLE_IN ? 0 : (double)buffer->memory.size;
    result->transfers =
        (struct transfers){copy_transfer(&allocated->h2d), copy_transfer(&allocated->d2h)};
    /* The daemon knows these three too, so they are not sent. */
    result->cache = job->options.cache;
    result->arithmetic =
        variant->arithmetic ? *variant->arithmetic : benchmark->subject.problem->arithmetic;
    result_set_rates(result);
    add_timing_warnings(&context,
                        result->clock == CLOCK_KIND_GPU ? &benchmark->samples->gpu
                                                        : &benchmark->samples->wall,
                        result);
    if (result->profile)
        diagnose(context.device, result);
}

int benchmark_load(struct benchmark *benchmark, const struct program *other_side, struct error *err)
{
    const struct subject *subject = &benchmark->subject;
    struct workload *workload = benchmark->session->workload;
    channel_stage("loading");
    /* Even a variant on the cpu must not be timed beside the GPU's setting up. */
    if (benchmark->session->gpu)
        benchmark->session->gpu->ops->await_ready(benchmark->session->gpu);
    if (subject->device->ops->reset && !other_side)
        TRY(subject->device->ops->reset(subject->device, err));
    for (enum input_set set = 0; set < INPUT_SETS && subject->device->info.kind == RUNS_ON_CPU;
         set++)
        TRY(workload_hold_inputs(workload, set, err));
    TRY(workload_program(workload, subject->device, subject->plugin, subject->variant,
                         &subject->point->params, &benchmark->program, err));
    benchmark->program->lender = other_side;
    benchmark->verifier.workload = workload;
    benchmark->verifier.program = benchmark->program;
    benchmark->program->verifier = &benchmark->verifier;
    int status = program_load(benchmark->program, workload->seed, err);
    const char *log = benchmark->program->compile_log;
    benchmark->result->compile_log = log && *log ? xstrdup(log) : NULL;
    return status;
}

int benchmark_check(struct benchmark *benchmark, struct error *err)
{
    int64_t head = benchmark->session->job->options.head;
    channel_stage("checking");
    TRY(verify_before(&benchmark->verifier, err));
    if (head >= 0)
        TRY(head_copy(benchmark->program, (size_t)head, benchmark->result, err));
    return benchmark->verifier.finding.cause ? 0 : count_bytes_and_flops(benchmark, err);
}

static int profile(struct benchmark *benchmark, struct error *err)
{
    const struct job *job = benchmark->session->job;
    const struct device_ops *ops = benchmark->subject.device->ops;
    struct result *result = benchmark->result;
    result->profile = codec_new(&profile_codec);
    result->profile->tool = job->profile.tool;
    result->profile->set = profile_set(&job->profile);
    if (ops->profile)
        return ops->profile(benchmark->program, job, result, err);
    if (profile_reads_counters(&job->profile))
        result_warn(result, "no_counters", "profile a GPU variant, or use perf for this one",
                    "there are no counters, since this variant runs on the cpu");
    if (job->profile.lines)
        result_warn(result, "no_lines", "profile a GPU variant, or use perf for this one",
                    "there are no lines, since this variant runs on the cpu");
    return 0;
}

static int take_timings(struct benchmark *benchmark, struct error *err)
{
    const struct options *options = &benchmark->session->job->options;
    TRY(measure(benchmark->program, options, benchmark->subject.point->give_up_ns,
                benchmark->samples, benchmark->result, err));
    if (!options->energy || is_timed_roughly(benchmark))
        return 0;
    return measure_energy(benchmark->program, options, benchmark->result, err);
}

static int check_again(struct benchmark *benchmark, struct error *err)
{
    channel_stage("checking again");
    return verify_after(&benchmark->verifier, benchmark->session->job->options.cache,
                        benchmark->result->timings.wall->summary.estimate_ns, err);
}

static int time_and_check(struct benchmark *benchmark, struct error *err)
{
    TRY(take_timings(benchmark, err));
    return check_again(benchmark, err);
}

static int profile_and_check(struct benchmark *benchmark, struct error *err)
{
    TRY(take_timings(benchmark, err));
    TRY(profile(benchmark, err));
    return check_again(benchmark, err);
}

static void report_cuda_error(const struct program *program, struct result *result)
{
    if (!program->cuda_error)
        return;
    if (result->status != STATUS_OK)
        string_replace(&result->message,
                       xasprintf("%s; CUDA refused one of the launcher's calls: %s",
                                 result->message, program->cuda_error));
    else
        result_warn(result, "cuda_error",
                    "check the status of each launch and call in the launcher",
                    "CUDA refused one of the launcher's calls: %s", program->cuda_error);
}

int benchmark_end(struct benchmark *benchmark, int status, struct error *err)
{
    struct error teardown_err;
    if (status < 0 && err->kind == ERROR_FAULT)
        return -1;
    if (benchmark->program->teardown)
        channel_stage("tearing down");
    if (program_finish(benchmark->program, &teardown_err) < 0 && status == 0 &&
        !benchmark->verifier.finding.cause)
        return error_set(err, teardown_err.kind, "%s", teardown_err.message);
    TRY(status);
    verifier_report(&benchmark->verifier, benchmark->result);
    report_cuda_error(benchmark->program, benchmark->result);
    python_add_warnings(benchmark->program, benchmark->result);
    if (benchmark->result->status == STATUS_OK)
        program_passed(benchmark->program);
    if (result_timing(benchmark->result))
        conclude(benchmark);
    return 0;
}

/* `blame` is the status that a fault of the GPU gives: only the subject's own is its crash. */
static int run_point(struct benchmark *benchmark, const struct point *point,
                     int (*between_checks)(struct benchmark *, struct error *),
                     enum result_status *blame, struct error *err)
{
    struct session *session = benchmark->session;
    AUTO(free) char *skip = xstrdup(point->skip);
    if (!skip) {
        TRY(session_subject(session, point, &benchmark->subject, err));
        TRY(session_skip_reason(session, &benchmark->subject, &skip, err));
    }
    if (skip) {
        result_fail(benchmark->result, STATUS_SKIPPED, "%s", skip);
        return 0;
    }
    TRY(session_use_workload(session, &benchmark->subject, err));
    TRY(reference_prepare(session, &benchmark->subject, &benchmark->verifier.against_truth,
                          benchmark->result, err));
    *blame = STATUS_CRASHED;
    TRY(benchmark_load(benchmark, NULL, err));
    int status = benchmark_check(benchmark, err);
    if (status == 0 && !benchmark->verifier.finding.cause)
        status = between_checks(benchmark, err);
    return benchmark_end(benchmark, status, err);
}

/* kgauge's own Python rivals come with PyTorch, even with a build of it that cannot run them here. */
static bool is_unusable_rival(const struct benchmark *benchmark)
{
    const struct job_plugin *plugin =
        benchmark->program ? benchmark->program->plugin->source : NULL;
    return plugin && plugin->ours && plugin_formats[plugin->format].is_python;
}

bool benchmark_point_with(int (*between_checks)(struct benchmark *, struct error *),
                          struct session *session, const struct point *point, struct result *result,
                          struct samples *samples)
{
    SCOPED(benchmark_clear)
    struct benchmark benchmark = {session, .result = result, .samples = samples};
    enum result_status blame = STATUS_ERROR;
    struct error err = {0};
    bool faulted = false;
    if (run_point(&benchmark, point, between_checks, &blame, &err) < 0) {
        faulted = err.kind == ERROR_FAULT;
        result_fail(result,
                    faulted                         ? blame
                    : is_unusable_rival(&benchmark) ? STATUS_SKIPPED
                                                    : STATUS_ERROR,
                    "%s", err.message);
    }
    if (result->status != STATUS_OK)
        samples_clear(samples);
    return !faulted;
}

bool benchmark_point(struct session *session, const struct point *point, struct result *result,
                     struct samples *samples)
{
    return benchmark_point_with(time_and_check, session, point, result, samples);
}

bool profile_point(struct session *session, const struct point *point, struct result *result,
                   struct samples *samples)
{
    return benchmark_point_with(profile_and_check, session, point, result, samples);
}
