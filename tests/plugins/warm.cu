// Kernels that try to leave something for the next run, for tests/gpu/test_warm.py.

__device__ int launches;

__global__ void count(int *y)
{
    y[0] = ++launches;
}

__global__ void copy_bytes(const char *x, char *y, long long size)
{
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < size)
        y[i] = x[i];
}

// With `at` below 0 it adds rightly. Otherwise it spoils that element of c, or of a.
__global__ void add(float *a, const float *b, float *c, long long n, long long at, int in_input)
{
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
    if (i == at)
        (in_input ? a : c)[i] += 1;
}

__global__ void stray(int *y)
{
    y[1LL << 36] = 1;
}

__global__ void deep(int *y)
{
    volatile int cells[4096];
    for (int i = 0; i < 4096; i++)
        cells[i] = i;
    y[0] = cells[(threadIdx.x + 1) % 4096];
}

__global__ void add_and_keep(const float *a, const float *b, float *c, long long n)
{
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    float x, y;
    if (i >= n)
        return;
#if __CUDA_ARCH__ >= 800
    unsigned long long policy;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
    asm("ld.global.L2::cache_hint.f32 %0, [%1], %2;" : "=f"(x) : "l"(a + i), "l"(policy));
    asm("ld.global.L2::cache_hint.f32 %0, [%1], %2;" : "=f"(y) : "l"(b + i), "l"(policy));
#else
    x = a[i];
    y = b[i];
#endif
    c[i] = x + y;
}
