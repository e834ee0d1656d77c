/* Copies between the host and the GPU. They go a piece at a time through one pinned staging area, since
 * pinning a whole buffer would take longer than copying it. Each of several threads has its own slice of
 * that area, so some fill theirs while the GPU empties others. */
#include "worker/gpu/gpu.h"
#include "worker/program/memory_limit.h"

enum { SLICE_BYTES = STAGING_BYTES / PART_LIMIT, UNIT_BYTES = 16 };

int gpu_open_staging(struct gpu *gpu, struct error *err)
{
    CU(cuMemHostAlloc, &gpu->staging, STAGING_BYTES, CU_MEMHOSTALLOC_DEVICEMAP);
    CU(cuMemHostGetDevicePointer, &gpu->staging_address, gpu->staging, 0);
    return 0;
}

struct staged_copy {
    struct gpu *gpu;
    CUdeviceptr address;
    char *host;
    size_t size;
    bool to_device;
    CUresult results[PART_LIMIT];
};

static CUresult copy_piece(const struct staged_copy *copy, void *slice, size_t at, size_t size)
{
    CUstream stream = copy->gpu->copy_stream;
    if (copy->to_device)
        memcpy(slice, copy->host + at, size);
    CUresult result = copy->to_device
                          ? driver.cuMemcpyHtoDAsync(copy->address + at, slice, size, stream)
                          : driver.cuMemcpyDtoHAsync(slice, copy->address + at, size, stream);
    result = result ?: driver.cuStreamSynchronize(stream);
    if (!copy->to_device)
        memcpy(copy->host + at, slice, size);
    return result;
}

static void copy_part(void *context, size_t part, size_t start, size_t end)
{
    struct staged_copy *copy = context;
    CUresult result = driver.cuCtxSetCurrent(copy->gpu->context);
    end = MIN(end * UNIT_BYTES, copy->size);
    for (size_t at = start * UNIT_BYTES; at < end && !result; at += SLICE_BYTES)
        result = copy_piece(copy, (char *)copy->gpu->staging + part * SLICE_BYTES, at,
                            MIN(end - at, SLICE_BYTES));
    copy->results[part] = result;
}

static int copy_in_parts(struct staged_copy *copy, struct error *err)
{
    host_parallel(howmany(copy->size, UNIT_BYTES), copy_part, copy);
    for (size_t part = 0; part < PART_LIMIT; part++)
        TRY(driver_check(copy->results[part], "copying a buffer", err));
    return 0;
}

int gpu_write(struct device *device, uintptr_t address, const void *bytes, size_t size,
              struct error *err)
{
    return copy_in_parts(&(struct staged_copy){gpu_of(device), address, (char *)bytes, size, true},
                         err);
}

int gpu_copy_out(struct device *device, uintptr_t address, size_t size, void *to, struct error *err)
{
    return copy_in_parts(&(struct staged_copy){gpu_of(device), address, to, size, false}, err);
}

static int stage(struct gpu *gpu, uintptr_t address, size_t size, struct error *err)
{
    if (size)
        CU(cuMemcpyDtoHAsync, gpu->staging, address, size, gpu->copy_stream);
    CU(cuStreamSynchronize, gpu->copy_stream);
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
