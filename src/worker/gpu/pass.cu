/* The kernel that makes inputs and checks launches. It is built with -fmad=false, since a fused
 * multiply and add would round differently from the host's. */
#include "worker/program/pass.h"

extern "C" __global__ void kgauge_pass(const struct buffer_pass pass, struct screening *total)
{
    struct screening found = {0, 0, 0};
    uint64_t stride = (uint64_t)gridDim.x * blockDim.x;
    for (uint64_t i = (uint64_t)blockIdx.x * blockDim.x + threadIdx.x; i < pass.count; i += stride)
        pass_element(&pass, i, &found);
    if (found.differs && !total->differs)
        total->differs = 1;
    if (found.apart && !total->apart)
        total->apart = 1;
    if (found.zeros)
        atomicAdd((unsigned long long *)&total->zeros, (unsigned long long)found.zeros);
}
