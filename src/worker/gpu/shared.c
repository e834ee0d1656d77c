/* Poisons shared memory. It is not cleared between kernels, so a kernel that reads an element it
 * never wrote gets what the last one left, and that is often zero. The poisoning kernel takes all
 * that a block may have, so that each of its blocks covers a whole SM. */
#include "worker/gpu/gpu.h"

enum { POISON_THREADS = 256, BLOCKS_PER_SM = 2 };

int gpu_poison_shared(struct gpu *gpu, uint16_t pattern, CUstream stream, struct error *err)
{
    uint32_t word = pattern * 0x10001U, bytes = (uint32_t)gpu->device.info.max_shared_bytes;
    CU(cuFuncSetAttribute, gpu->poison_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
       (int)bytes);
    CU(cuLaunchKernel, gpu->poison_shared, BLOCKS_PER_SM * (unsigned)gpu->device.info.sm_count, 1,
       1, POISON_THREADS, 1, 1, bytes, stream, (void *[]){&word, &bytes}, NULL);
    return 0;
}
