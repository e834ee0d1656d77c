/* The GPU's memory, and copies to and from it. */
#include "worker/gpu/gpu.h"
#include "worker/program/host.h"
#include "worker/program/memory_limit.h"

enum { FIRST_STAGING_BYTES = 16 << 20, FENCE_GRANULES = 16 };

static CUmemAllocationProp allocation_kind(const struct gpu *gpu)
{
    return (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu->handle}};
}

static int reserve_staging(struct gpu *gpu, size_t size, struct error *err)
{
    if (size <= gpu->staging_size)
        return 0;
    if (gpu->staging)
        CU(cuMemFreeHost, STEAL(gpu->staging));
    gpu->staging_size = 0;
    TRY(memory_limit_check(size, err));
    CU(cuMemHostAlloc, &gpu->staging, size, 0);
    gpu->staging_size = size;
    return 0;
}

int gpu_open_memory(struct gpu *gpu, struct error *err)
{
    CUmemAllocationProp kind = allocation_kind(gpu);
    if (feature_available(&gpu->device.info.features, "guard_pages"))
        CU(cuMemGetAllocationGranularity, &gpu->granularity, &kind,
           CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return reserve_staging(gpu, FIRST_STAGING_BYTES, err);
}

static size_t fence_bytes(const struct gpu *gpu)
{
    return FENCE_GRANULES * gpu->granularity;
}

/* Maps the buffer between two stretches of addresses that stay unmapped. */
static int map_fenced(struct gpu *gpu, size_t size, struct memory *memory, struct error *err)
{
    size_t padded = roundup(size, MEMORY_ALIGNMENT);
    size_t mapped = roundup(MAX(padded, 1), gpu->granularity),
           reserved = mapped + 2 * fence_bytes(gpu);
    CUmemAllocationProp kind = allocation_kind(gpu);
    CUmemAccessDesc access = {kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle pages;
    CUdeviceptr base;
    CU(cuMemAddressReserve, &base, reserved, gpu->granularity, 0, 0);
    CUdeviceptr start = base + fence_bytes(gpu);
    *memory = (struct memory){start + mapped - padded,
                              size,
                              MIN(mapped - padded, GUARD_BYTES),
                              padded - size,
                              base,
                              0,
                              reserved};
    CU(cuMemCreate, &pages, mapped, &kind, 0);
    CUresult result = driver.cuMemMap(start, mapped, 0, pages, 0);
    driver.cuMemRelease(pages); /* the mapping keeps them */
    TRY(driver_check(result, "cuMemMap", err));
    memory->mapped = mapped;
    CU(cuMemSetAccess, start, mapped, &access, 1);
    return 0;
}

int gpu_allocate(struct device *device, size_t size, struct memory *memory, struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    CUdeviceptr base;
    if (device->info.integrated)
        TRY(memory_limit_check(size, err));
    if (gpu->granularity)
        return map_fenced(gpu, size, memory, err);
    size_t mapped = GUARD_BYTES + size + GUARD_BYTES;
    CU(cuMemAlloc, &base, mapped);
    *memory = (struct memory){base + GUARD_BYTES, size, GUARD_BYTES, GUARD_BYTES, base, mapped};
    return 0;
}

void gpu_release(struct device *device, struct memory *memory)
{
    if (memory->reserved && memory->mapped)
        driver.cuMemUnmap(memory->base + fence_bytes(gpu_of(device)), memory->mapped);
    if (memory->reserved)
        driver.cuMemAddressFree(memory->base, memory->reserved);
    else if (memory->base)
        driver.cuMemFree(memory->base);
    *memory = (struct memory){0};
}

/* Through the pinned staging area, which several threads fill faster than the driver would. */
int gpu_write(struct device *device, uintptr_t address, const void *bytes, size_t size,
              struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    if (size == 0)
        return 0;
    TRY(reserve_staging(gpu, size, err));
    host_copy(gpu->staging, bytes, size);
    CU(cuMemcpyHtoDAsync, address, gpu->staging, size, gpu->copy_stream);
    CU(cuStreamSynchronize, gpu->copy_stream);
    return 0;
}

int gpu_read(struct device *device, uintptr_t address, size_t size, const void **view,
             struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    TRY(reserve_staging(gpu, size, err));
    *view = gpu->staging;
    if (size)
        CU(cuMemcpyDtoHAsync, gpu->staging, address, size, gpu->copy_stream);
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

static int queue_copies(struct gpu *gpu, const struct memory *memories, size_t count,
                        bool to_device, struct error *err)
{
    SCOPED(gpu_let_go) struct gpu *held = gpu;
    TRY(gpu_hold(gpu, gpu->stream, err));
    CU(cuEventRecord, gpu->start, gpu->stream);
    for (const struct memory *memory = memories; memory < memories + count; memory++)
        if (to_device)
            CU(cuMemcpyHtoDAsync, memory->address, gpu->staging, memory->size, gpu->stream);
        else
            CU(cuMemcpyDtoHAsync, gpu->staging, memory->address, memory->size, gpu->stream);
    CU(cuEventRecord, gpu->end, gpu->stream);
    return 0;
}

int gpu_time_transfer(struct device *device, const struct memory *memories, size_t count,
                      bool to_device, double *time_ns, struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    int64_t elapsed_ns;
    for (size_t i = 0; i < count; i++)
        TRY(reserve_staging(gpu, memories[i].size, err));
    TRY(queue_copies(gpu, memories, count, to_device, err));
    CU(cuCtxSynchronize);
    TRY(gpu_elapsed_ns(gpu->start, gpu->end, &elapsed_ns, err));
    *time_ns = (double)elapsed_ns;
    return 0;
}
