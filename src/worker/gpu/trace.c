/* Makes `gpu` samples, and the list of what a program launched, from CUPTI's trace. */
#include "base/demangle.h"
#include "worker/gpu/gpu.h"

#include <math.h>

static void activities_clear(activity_list *activities)
{
    free(activities->items);
}

static bool is_mark(const struct activity *activity)
{
    return string_equal(activity->symbol, "kgauge_mark");
}

static bool is_as_launched(const struct activity *activity)
{
    return is_mark(activity) && activity->grid[0] == 3 && activity->block[0] == 5 &&
           activity->end_ns > activity->start_ns;
}

/* Traces known launches. That proves CUPTI works here, and tells its numbers for the streams. */
static int try_tracing(struct gpu *gpu, struct error *err)
{
    const CUstream streams[] = {gpu->stream, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    uint32_t *const ids[] = {&gpu->stream_id, &gpu->default_stream_id, &gpu->thread_stream_id};
    SCOPED(activities_clear) activity_list trace = {0};
    TRY(activity_trace(true, err));
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
        CU(cuLaunchKernel, gpu->mark, 3, 1, 1, 5, 1, 1, 0, streams[i], NULL, NULL);
    CU(cuCtxSynchronize);
    TRY(activity_collect(&trace, err));
    for (size_t i = 0; i < ARRAY_SIZE(streams); i++) {
        if (trace.count != ARRAY_SIZE(streams) || !is_as_launched(&trace.items[i]))
            return error_set(err, ERROR_UNAVAILABLE, "CUPTI's trace of a test launch was %s",
                             trace.count ? "wrong" : "empty");
        *ids[i] = trace.items[i].stream;
    }
    return 0;
}

int gpu_open_tracing(struct gpu *gpu, struct error *err)
{
    AUTO(free) char *version = NULL;
    struct error ignored;
    TRY(activity_open(driver.version, &version, err));
    string_map_set(&gpu->device.info.versions, "cupti", version);
    int status = try_tracing(gpu, err);
    activity_trace(false, &ignored);
    return status;
}

/* A launch is followed by its place in the sample, for as long as the same kernel stands there. */
static void note_launches(struct program *program, const struct activity *work, size_t count)
{
    for (size_t i = 0; i < MIN(count, LAUNCH_LIMIT); i++) {
        if (i == program->launches.count)
            LIST_ADD(program->launches)->first = work[i];
        struct traced_launch *launch = &program->launches.items[i];
        if (launch->first.symbol == work[i].symbol)
            *LIST_ADD(launch->durations) = (int64_t)(work[i].end_ns - work[i].start_ns);
    }
}

int gpu_read_trace(struct program *program, const struct batch *batch, sample_list *samples,
                   struct error *err)
{
    SCOPED(activities_clear) activity_list trace = {0};
    struct activity *work = NULL; /* the start of the sample that is open */
    size_t found = 0;
    TRY(activity_collect(&trace, err));
    LIST_EACH(activity, trace) {
        if (!is_mark(activity))
            continue;
        if (work && !batch->empty)
            note_launches(program, work, activity - work);
        if (work) {
            *LIST_ADD(*samples) = activity_busy_ns(work, activity - work);
            found++;
        }
        work = work ? NULL : activity + 1;
    }
    if (found != batch->count)
        return error_set(err, ERROR_FAULT,
                         "CUPTI traced %zu of %zu samples; if the plugin uses CUPTI itself, "
                         "start kgauge with --no-tracing",
                         found, batch->count);
    return 0;
}

static void add_launch(launch_list *launches, const struct activity *activity, double duration_ns)
{
    struct launch *launch = LIST_ADD(*launches);
    codec_init(&launch_codec, launch);
    launch->name = demangle(activity->symbol);
    launch->kind = activity->kind;
    launch->duration_ns = duration_ns;
    if (activity->kind != LAUNCH_KERNEL) {
        launch->bytes = (int64_t)activity->bytes;
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        *LIST_ADD(launch->grid) = activity->grid[axis];
        *LIST_ADD(launch->block) = activity->block[axis];
    }
    launch->registers = activity->registers;
    launch->shared_bytes = activity->shared_bytes;
    launch->local_bytes = activity->local_bytes;
}

/* Without a trace, what the manifest launches is known all the same. */
static struct activity describe_action(const struct action *action)
{
    if (action->target)
        return (struct activity){LAUNCH_MEMSET, "memset", .bytes = action->target->size};
    struct activity activity = {LAUNCH_KERNEL, action->symbol};
    for (int axis = 0; axis < 3; axis++) {
        activity.grid[axis] = (int32_t)action->grid[axis];
        activity.block[axis] = (int32_t)action->block[axis];
    }
    driver.cuFuncGetAttribute(&activity.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, action->kernel);
    driver.cuFuncGetAttribute(&activity.shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                              action->kernel);
    driver.cuFuncGetAttribute(&activity.local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
                              action->kernel);
    activity.shared_bytes += (int32_t)action->shared_bytes;
    return activity;
}

void gpu_list_launches(const struct program *program, launch_list *launches)
{
    LIST_EACH(launch, program->launches)
        add_launch(launches, &launch->first,
                   trimmed_mean(launch->durations.items, launch->durations.count));
    if (program->launches.count || program_has_host_code(program))
        return;
    LIST_EACH(action, program->actions) {
        struct activity activity = describe_action(*action);
        add_launch(launches, &activity, NAN);
    }
}
