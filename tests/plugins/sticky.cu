// Three copies of x to y. Two of them ask L2 to keep x, each in a way that leaves no setting behind.
#include <cuda_runtime.h>

__global__ void plain(const float4 *x, float4 *y)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i];
}

__global__ void hinted(const float4 *x, float4 *y)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 four;
    asm volatile("{ .reg .b64 keep; createpolicy.fractional.L2::evict_last.b64 keep;"
                 "ld.global.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], keep; }"
                 : "=f"(four.x), "=f"(four.y), "=f"(four.z), "=f"(four.w)
                 : "l"(x + i));
    y[i] = four;
}

#define COPY(name) extern "C" void name(const float4 *x, float4 *y, int n, cudaStream_t stream)

COPY(copy)
{
    plain<<<n / 1024, 256, 0, stream>>>(x, y);
}

COPY(copy_evicting_last)
{
    hinted<<<n / 1024, 256, 0, stream>>>(x, y);
}

COPY(copy_in_window)
{
    cudaLaunchAttribute window = {cudaLaunchAttributeAccessPolicyWindow};
    window.val.accessPolicyWindow = {(void *)x, n * sizeof(float), 1, cudaAccessPropertyPersisting,
                                     cudaAccessPropertyStreaming};
    cudaLaunchConfig_t config = {n / 1024, 256, 0, stream, &window, 1};
    cudaLaunchKernelEx(&config, plain, x, y);
}
