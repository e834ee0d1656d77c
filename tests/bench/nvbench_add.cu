// The add of tests/bench/answers.py, as nvbench's users would time it.
#include <nvbench/nvbench.cuh>

__global__ void add(const float *a, const float *b, float *c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

static void time_add(nvbench::state &state)
{
    const int n = 1 << 20;
    float *data;
    cudaMalloc(&data, 3 * n * sizeof(float));
    cudaMemset(data, 0, 3 * n * sizeof(float));
    state.exec(nvbench::exec_tag::no_batch, [&](nvbench::launch &launch) {
        add<<<n / 256, 256, 0, launch.get_stream()>>>(data, data + n, data + 2 * n, n);
    });
    cudaFree(data);
}

NVBENCH_BENCH(time_add);
