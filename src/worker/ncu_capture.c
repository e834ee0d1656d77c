#include "worker/ncu_capture.h"

#include "cuda/nsight.h"
#include "worker/benchmark.h"
#include "worker/program/channel.h"

static int capture_point(struct session *session, const struct point *point, struct error *err)
{
    SCOPED(result_clear) struct result unused;
    SCOPED(benchmark_clear) struct benchmark benchmark = {session, .result = &unused};
    AUTO(free) char *label = point_title(point);
    NVTX_RANGE(range, label);
    result_init(&unused);
    TRY(session_subject(session, point, &benchmark.subject, err));
    TRY(session_use_workload(session, &benchmark.subject, err));
    TRY(benchmark_load(&benchmark, NULL, err));
    struct program *program = benchmark.program;
    TRY(workload_write_inputs(session->workload, INPUTS_FIRST, program->buffers, err));
    channel_stage("profiling under Nsight Compute");
    TRY(program->device->ops->capture(program, err));
    return program_finish(program, err);
}

int ncu_capture_job(struct session *session, struct error *err)
{
    LIST_EACH(point, session->job->points) {
        channel_begin_point(point - session->job->points.items);
        if (capture_point(session, point, err) == 0)
            continue;
        error_format_prefix(err, "%s/%s", point->problem, point->variant);
        channel_send(&(struct message){MESSAGE_FAILED, .text = err->message});
        return -1;
    }
    return 0;
}
