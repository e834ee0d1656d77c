/* Copies between the host and the GPU. They go a piece at a time through one pinned staging area, which
 * several threads fill faster than the driver would. Pinning a whole buffer would take longer than
 * copying it. */
#include "worker/gpu/gpu.h"
#include "worker/program/memory_limit.h"

int gpu_open_staging(struct gpu *gpu, struct error *err)
{
    CU(cuMemHostAlloc, &gpu->staging, STAGING_BYTES, CU_MEMHOSTALLOC_DEVICEMAP);
    CU(cuMemHostGetDevicePointer, &gpu->staging_address, gpu->staging, 0);
    return 0;
}

int gpu_write(struct device *device, uintptr_t address, const void *bytes, size_t size,
              struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    for (size_t done = 0; done < size; done += STAGING_BYTES) {
        size_t piece = MIN(size - done, STAGING_BYTES);
        host_copy(gpu->staging, (const char *)bytes + done, piece);
        CU(cuMemcpyHtoDAsync, address + done, gpu->staging, piece, gpu->copy_stream);
        CU(cuStreamSynchronize, gpu->copy_stream);
    }
    return 0;
}

static int stage(struct gpu *gpu, uintptr_t address, size_t size, struct error *err)
{
    if (size)
        CU(cuMemcpyDtoHAsync, gpu->staging, address, size, gpu->copy_stream);
    CU(cuStreamSynchronize, gpu->copy_stream);
    return 0;
}

int gpu_copy_out(struct device *device, uintptr_t address, size_t size, void *to, struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    for (size_t done = 0; done < size; done += STAGING_BYTES) {
        size_t piece = MIN(size - done, STAGING_BYTES);
        TRY(stage(gpu, address + done, piece, err));
        host_copy((char *)to + done, gpu->staging, piece);
    }
    return 0;
}

int gpu_read(struct device *device, uintptr_t address, size_t size, const void **view,
             struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    *view = gpu->staging;
    if (size <= STAGING_BYTES)
        return stage(gpu, address, size, err);
    if (gpu->readback.size < size) {
        host_array_clear(&gpu->readback);
        TRY(memory_limit_check(size, err));
        TRY(host_array_make(&gpu->readback, size, err));
    }
    *view = gpu->readback.data;
    return gpu_copy_out(device, address, size, gpu->readback.data, err);
}

int gpu_gather(struct device *device, const struct memory *memory, const size_t *offsets,
               size_t count, size_t part_bytes, const void **view, struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    *view = gpu->staging;
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && offsets[end] == offsets[end - 1] + part_bytes;)
            end++;
        CU(cuMemcpyDtoHAsync, (char *)gpu->staging + first * part_bytes,
           memory->address + offsets[first],
           MIN((end - first) * part_bytes, memory->size - offsets[first]), gpu->copy_stream);
    }
    CU(cuStreamSynchronize, gpu->copy_stream);
    return 0;
}

int gpu_fill(struct device *device, uintptr_t address, uint16_t pattern, size_t size,
             struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    if (size)
        CU(cuMemsetD16Async, address, pattern, howmany(size, 2), gpu->copy_stream);
    CU(cuStreamSynchronize, gpu->copy_stream);
    return 0;
}

static int queue_copy(struct gpu *gpu, const struct memory *memory, bool to_device,
                      struct error *err)
{
    for (size_t done = 0; done < memory->size; done += STAGING_BYTES) {
        size_t piece = MIN(memory->size - done, STAGING_BYTES);
        if (to_device)
            CU(cuMemcpyHtoDAsync, memory->address + done, gpu->staging, piece, gpu->stream);
        else
            CU(cuMemcpyDtoHAsync, gpu->staging, memory->address + done, piece, gpu->stream);
    }
    return 0;
}

static int queue_copies(struct gpu *gpu, const struct memory *memories, size_t count,
                        bool to_device, struct error *err)
{
    SCOPED(gpu_let_go) struct gpu *held = gpu;
    TRY(gpu_hold(gpu, gpu->stream, err));
    CU(cuEventRecord, gpu->start, gpu->stream);
    for (const struct memory *memory = memories; memory < memories + count; memory++)
        TRY(queue_copy(gpu, memory, to_device, err));
    CU(cuEventRecord, gpu->end, gpu->stream);
    return 0;
}

int gpu_time_transfer(struct device *device, const struct memory *memories, size_t count,
                      bool to_device, double *time_ns, struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    int64_t elapsed_ns;
    TRY(queue_copies(gpu, memories, count, to_device, err));
    CU(cuCtxSynchronize);
    TRY(gpu_elapsed_ns(gpu->start, gpu->end, &elapsed_ns, err));
    *time_ns = (double)elapsed_ns;
    return 0;
}
