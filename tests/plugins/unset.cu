// Kernels that read variables of their module. Each copies x to y, if the variables hold zeros.
#define KERNEL(name) extern "C" __global__ void name(const float *x, float *y, int n)
#define INDEX (int)(blockIdx.x * blockDim.x + threadIdx.x)

__constant__ float taps[3];
__constant__ float given[2] = {0, 1};
namespace model
{
__device__ float table[64];
}
__device__ float staged[1024];
__device__ unsigned arrivals;

KERNEL(reads_given)
{
    y[INDEX] = x[INDEX] * given[n > 0];
}

KERNEL(reads_taps)
{
    y[INDEX] = x[INDEX] + taps[INDEX % 3];
}

__device__ __noinline__ float look_up(int index)
{
    return model::table[index % 64];
}

KERNEL(reads_table)
{
    y[INDEX] = x[INDEX] + look_up(INDEX);
}

KERNEL(fills_table)
{
    model::table[INDEX % 64] = 0;
}

KERNEL(stages)
{
    staged[INDEX] = x[INDEX];
    atomicInc(&arrivals, n - 1);
    __syncthreads();
    y[INDEX ^ 1] = staged[INDEX ^ 1] + (arrivals > n);
}
