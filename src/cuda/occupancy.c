#include "cuda/occupancy.h"

#include <cuda_occupancy.h>

static cudaOccDeviceProp properties_of(const struct device_info *device)
{
    int architecture = device_architecture(device);
    return (cudaOccDeviceProp){
        .computeMajor = architecture / 10,
        .computeMinor = architecture % 10,
        .maxThreadsPerBlock = (int)device->max_threads_per_block,
        .maxThreadsPerMultiprocessor = (int)device->max_threads_per_sm,
        .regsPerBlock = (int)device->registers_per_sm,
        .regsPerMultiprocessor = (int)device->registers_per_sm,
        .warpSize = (int)device->warp_size,
        .sharedMemPerBlock = 48 << 10,
        .sharedMemPerMultiprocessor = (size_t)device->shared_bytes_per_sm,
        .numSms = (int)device->sm_count,
        .sharedMemPerBlockOptin = (size_t)device->max_shared_bytes,
        .reservedSharedMemPerBlock = architecture >= 80 ? 1024 : 0,
    };
}

/* Of limits that tie, the first is named: a full SM has nothing to gain from the others. */
static enum occupancy_limiter limiter_of(const cudaOccResult *found)
{
    int blocks = found->activeBlocksPerMultiprocessor;
    return blocks == found->blockLimitWarps       ? LIMITER_WARPS
           : blocks == found->blockLimitRegs      ? LIMITER_REGISTERS
           : blocks == found->blockLimitSharedMem ? LIMITER_SHARED_MEMORY
                                                  : LIMITER_BLOCKS;
}

struct occupancy *occupancy_of(const struct device_info *device, const struct launch *launch,
                               int carveout_percent)
{
    cudaOccDeviceProp properties = properties_of(device);
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = properties.maxThreadsPerBlock,
                                    .numRegs = (int)launch->registers,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = properties.sharedMemPerBlockOptin};
    cudaOccDeviceState state = {.carveoutConfig = carveout_percent};
    cudaOccResult found;
    int64_t threads = launch_threads_per_block(launch);
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&found, &properties, &kernel, &state, (int)threads,
                                                (size_t)launch->shared_bytes) != CUDA_OCC_SUCCESS ||
        found.activeBlocksPerMultiprocessor <= 0)
        return NULL;
    struct occupancy *occupancy = NEW(struct occupancy);
    occupancy->blocks_per_sm = found.activeBlocksPerMultiprocessor;
    occupancy->warps_per_sm = occupancy->blocks_per_sm * howmany(threads, device->warp_size);
    occupancy->theoretical_percent = 100.0 * (double)(occupancy->warps_per_sm * device->warp_size) /
                                     (double)device->max_threads_per_sm;
    occupancy->limiter = limiter_of(&found);
    occupancy->waves =
        (double)launch_blocks(launch) / (double)(occupancy->blocks_per_sm * device->sm_count);
    return occupancy;
}
