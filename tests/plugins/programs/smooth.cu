// A whole program: two launchers behind a switch, a filter in constant memory, and a truth for
// the processor in a wider type.
#include <cstdlib>
#include <cuda_fp16.h>

#define USE_HALF
#if defined(USE_DOUBLE)
typedef double real;
#elif defined(USE_HALF)
typedef __half real;
#else
typedef float real;
#endif

constexpr int TAPS = 3;
__constant__ float taps[TAPS];

void smooth_cpu(const float *x, const float *taps, float *y, int rows, int cols)
{
    for (int i = 0; i < rows * cols; i++) {
        y[i] = 0;
        for (int t = 0; t < TAPS; t++)
            y[i] += taps[t] * x[i + t];
    }
}

template <int ITEMS, class T> __global__ void smooth_tiled(const T *x, T *y, int count)
{
    extern __shared__ float tile[];
    int start = blockIdx.x * blockDim.x * ITEMS;
    for (int i = threadIdx.x; i < blockDim.x * ITEMS + TAPS - 1; i += blockDim.x)
        tile[i] = start + i < count + TAPS - 1 ? (float)x[start + i] : 0;
    __syncthreads();
    for (int i = threadIdx.x; i < blockDim.x * ITEMS && start + i < count; i += blockDim.x)
        y[start + i] = taps[0] * tile[i] + taps[1] * tile[i + 1] + taps[2] * tile[i + 2];
}

__global__ void smooth_plain(const real *x, real *y, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = taps[0] * (float)x[i] + taps[1] * (float)x[i + 1] + taps[2] * (float)x[i + 2];
}

static void smooth_plain(const real *x, real *y, int count, int threads)
{
    smooth_plain<<<(count + threads - 1) / threads, threads>>>(x, y, count);
}

namespace fast
{
template <class T> cudaError_t launch(const T *x, T *y, int count, cudaStream_t stream)
{
    smooth_tiled<4>
        <<<(count + 511) / 512, 128, (512 + TAPS) * sizeof(float), stream>>>(x, y, count);
    return cudaGetLastError();
}
} // namespace fast

void smooth(int which, const real *x, real *y, int rows, int cols, int threads)
{
    if (which)
        fast::launch(x, y, rows * cols, nullptr);
    else
        smooth_plain(x, y, rows * cols, threads);
}

int main(int argc, char **argv)
{
    int rows = 30, cols = 1000, threads = 64;
    if (argc > 1)
        rows = atoi(argv[1]);
    size_t bytes = rows * cols * sizeof(real);
    real *d_x, *d_y;
    cudaMalloc((void **)&d_x, (rows * cols + TAPS - 1) * sizeof(real));
    cudaMalloc(&d_y, bytes);
    smooth(argc > 2, d_x, d_y, rows, cols, threads);
}
