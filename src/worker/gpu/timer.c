/* Takes samples on the GPU, one at a time.
 *
 * Held, the usual way: a kernel holds the stream until the host has queued the whole sample, so
 * the host's launch cost stays out of it. Fenced, for a program that waits for the GPU or uses
 * other streams: the sample lies between two waits for the whole device. */
#include "base/clock.h"
#include "cuda/nsight.h"
#include "worker/gpu/gpu.h"

#include <math.h>

enum {
    HOLD_LIMIT_NS = 20000000,
    FLUSH_BLOCK_BYTES = 16384, /* as kgauge_flush has it */
    FLUSH_THREADS = 256,
    TRACED_BATCH_LIMIT = 1024, /* bounds the trace's memory */
};

static int flush(struct gpu *gpu, CUstream stream, struct error *err)
{
    CU(cuLaunchKernel, gpu->flush, gpu->flush_blocks, 1, 1, FLUSH_THREADS, 1, 1, 0, stream,
       (void *[]){&gpu->zeros}, NULL);
    return 0;
}

int gpu_open_timer(struct gpu *gpu, struct error *err)
{
    void *flags;
    gpu->flush_blocks = (unsigned)howmany(MAX(2 * gpu->device.info.l2_bytes, 1), FLUSH_BLOCK_BYTES);
    size_t flush_bytes = (size_t)gpu->flush_blocks * FLUSH_BLOCK_BYTES;
    CU(cuEventCreate, &gpu->start, CU_EVENT_DEFAULT);
    CU(cuEventCreate, &gpu->end, CU_EVENT_DEFAULT);
    CU(cuMemHostAlloc, &flags, sizeof(struct hold_flags), CU_MEMHOSTALLOC_DEVICEMAP);
    CU(cuMemHostGetDevicePointer, &gpu->flags_address, flags, 0);
    gpu->flags = flags;
    CU(cuMemAlloc, &gpu->zeros, flush_bytes);
    CU(cuMemsetD8Async, gpu->zeros, 0, flush_bytes, gpu->stream);
    driver.cuCtxGetLimit(&gpu->persisting_limit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    TRY(flush(gpu, gpu->stream, err));
    CU(cuCtxSynchronize);
    return 0;
}

/* The last hold must have ended. */
int gpu_hold(struct gpu *gpu, CUstream stream, struct error *err)
{
    uint64_t limit_ns = HOLD_LIMIT_NS;
    gpu->flags->released = gpu->flags->expired = 0;
    __sync_synchronize();
    return gpu_launch_one_thread(gpu->hold, stream, (void *[]){&gpu->flags_address, &limit_ns},
                                 err);
}

void gpu_let_go(struct gpu **gpu)
{
    __sync_synchronize();
    (*gpu)->flags->released = 1;
}

/* Lines that a plugin has marked as persisting survive a flush. */
static bool may_have_persisting_lines(const struct gpu *gpu)
{
    CUstreamAttrValue value = {0};
    size_t limit = gpu->persisting_limit;
    driver.cuCtxGetLimit(&limit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    driver.cuStreamGetAttribute(gpu->stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value);
    return limit != gpu->persisting_limit || value.accessPolicyWindow.num_bytes;
}

int gpu_reset_persisting_cache(struct device *device, struct error *err)
{
    const struct gpu *gpu = gpu_of(device);
    if (!may_have_persisting_lines(gpu))
        return 0;
    CU(cuStreamSetAttribute, gpu->stream, CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW,
       &(CUstreamAttrValue){0});
    CU(cuCtxResetPersistingL2Cache);
    CU(cuCtxSetLimit, CU_LIMIT_PERSISTING_L2_CACHE_SIZE, gpu->persisting_limit);
    return 0;
}

int gpu_prepare_launch(struct program *program, enum cache_mode cache, CUstream stream,
                       struct error *err)
{
    struct gpu *gpu = gpu_of(program->device);
    bool has_host_code = program_has_host_code(program);
    if (cache == CACHE_COLD && has_host_code && may_have_persisting_lines(gpu))
        CU(cuCtxResetPersistingL2Cache);
    TRY(gpu_restore_inputs(program, stream, err));
    return cache == CACHE_COLD ? flush(gpu, stream, err) : 0;
}

int gpu_elapsed_ns(struct gpu *gpu, int64_t *time_ns, struct error *err)
{
    float milliseconds;
    CU(cuEventElapsedTime, &milliseconds, gpu->start, gpu->end);
    *time_ns = llround(fmax(milliseconds * 1e6, 0));
    return 0;
}

static int delimit(struct gpu *gpu, const struct batch *batch, CUevent event, CUstream stream,
                   struct error *err)
{
    if (batch->clock == CLOCK_KIND_GPU)
        return gpu_launch_one_thread(gpu->mark, stream, NULL, err);
    CU(cuEventRecord, event, stream);
    return 0;
}

static int issue_work(struct program *program, const struct batch *batch, CUstream stream,
                      struct error *err)
{
    if (batch->empty)
        return gpu_launch_one_thread(gpu_of(program->device)->empty, stream, NULL, err);
    int64_t start_ns = clock_now_ns();
    TRY(gpu_issue_steps(program, stream, err));
    int64_t host_ns = clock_now_ns() - start_ns;
    if (batch->clock == CLOCK_KIND_WALL)
        *LIST_ADD(program->host_calls) = host_ns;
    return 0;
}

static int queue_sample(struct program *program, const struct batch *batch, CUstream stream,
                        struct error *err)
{
    SCOPED(gpu_let_go) struct gpu *gpu = gpu_of(program->device);
    TRY(gpu_prepare_launch(program, batch->cache, stream, err));
    if (program->fenced)
        CU(cuCtxSynchronize);
    else
        TRY(gpu_hold(gpu, stream, err));
    TRY(delimit(gpu, batch, gpu->start, stream, err));
    TRY(issue_work(program, batch, stream, err));
    if (program->fenced)
        CU(cuCtxSynchronize);
    return delimit(gpu, batch, gpu->end, stream, err);
}

static int take_batch(struct program *program, const struct batch *batch, sample_list *samples,
                      struct error *err)
{
    CUstream stream = gpu_stream_of(program);
    for (size_t i = 0; i < batch->count; i++) {
        NVTX_RANGE(range, "sample");
        int status = queue_sample(program, batch, stream, err);
        CU(cuCtxSynchronize);
        TRY(status);
        program->late_samples +=
            !program->fenced && !batch->empty && gpu_of(program->device)->flags->expired;
        if (batch->clock == CLOCK_KIND_WALL)
            TRY(gpu_elapsed_ns(gpu_of(program->device), LIST_ADD(*samples), err));
    }
    return batch->clock == CLOCK_KIND_GPU ? gpu_read_trace(program, batch, samples, err) : 0;
}

int gpu_sample(struct program *program, const struct batch *batch, sample_list *samples,
               struct error *err)
{
    if (program->device->tracing)
        TRY(activity_trace(batch->clock == CLOCK_KIND_GPU, err));
    for (size_t done = 0; done < batch->count; done += TRACED_BATCH_LIMIT) {
        struct batch part = *batch;
        part.count = MIN(batch->count - done, TRACED_BATCH_LIMIT);
        TRY(take_batch(program, &part, samples, err));
    }
    return 0;
}
