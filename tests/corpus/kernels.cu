// The corpus's GPU kernels. Each takes the buffers x, w and y, the sizes r and c, the float type of
// its buffers, and `how`: 0 for the truth, and then one number for each kernel that gpu.py lists.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

enum { F32, F16, BF16, THREADS = 256, TILE = 16 };

#define KERNEL(name)                                                                               \
    extern "C" __global__ void name(const void *x, const void *w, void *y, int r, int c, int type, \
                                    int how)
#define INDEX (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define X(i) load(x, i, type)
#define W(i) load(w, i, type)
#define PUT(i, value) store(y, i, value, type)

__device__ float load(const void *buffer, int i, int type)
{
    return type == F32   ? ((const float *)buffer)[i]
           : type == F16 ? (float)((const __half *)buffer)[i]
                         : (float)((const __nv_bfloat16 *)buffer)[i];
}

__device__ void store(void *buffer, int i, double value, int type)
{
    if (type == F32)
        ((float *)buffer)[i] = (float)value;
    else if (type == F16)
        ((__half *)buffer)[i] = (__half)(float)value;
    else
        ((__nv_bfloat16 *)buffer)[i] = (__nv_bfloat16)(float)value;
}

template <typename T> __device__ float silu_in(float value)
{
    T v = (T)value;
    return (float)(v / ((T)1.0f + hexp(-v)));
}

KERNEL(silu)
{
    float v = X(INDEX);
    if (how == 0)
        PUT(INDEX, v / (1 + exp(-(double)v)));
    else if (how == 1)
        PUT(INDEX, __fdividef(v, 1 + __expf(-v)));
    else if (how == 2)
        PUT(INDEX, type == F32   ? v / 2 * (1 + tanhf(v / 2))
                   : type == F16 ? silu_in<__half>(v)
                                 : silu_in<__nv_bfloat16>(v));
    else if (how == 3)
        PUT(INDEX, v * __saturatef(v / 6 + 0.5f));
    else
        PUT(INDEX, threadIdx.x == THREADS - 1 ? v : v / (1 + __expf(-v)));
}

// With `slots` above the number of warps, it reads shared memory that nothing wrote.
template <typename T> __device__ T block_sum(T value, int slots = THREADS / 32)
{
    __shared__ T sums[32];
    for (int step = 16; step; step /= 2)
        value += __shfl_xor_sync(~0U, value, step);
    if (threadIdx.x % 32 == 0)
        sums[threadIdx.x / 32] = value;
    __syncthreads();
    T total = 0;
    for (int slot = 0; slot < slots; slot++)
        total += sums[slot];
    return total;
}

KERNEL(softmax)
{
    int row = blockIdx.x * c, used = how == 3 ? c / THREADS * THREADS : c;
    double exact = 0;
    float sum = 0;
    for (int j = threadIdx.x; j < used; j += THREADS) {
        exact += exp((double)X(row + j));
        sum += __expf(X(row + j));
    }
    exact = block_sum(exact);
    sum = block_sum(sum, how == 2 ? 32 : THREADS / 32);
    for (int j = threadIdx.x; j < c; j += THREADS)
        PUT(row + j, how ? __expf(X(row + j)) * __frcp_rn(sum) : exp((double)X(row + j)) / exact);
}

KERNEL(rmsnorm)
{
    int row = blockIdx.x * c;
    double exact = 0;
    float sum = 0;
    for (int j = threadIdx.x; j < c; j += THREADS) {
        exact += (double)X(row + j)
        *X(row + j);
        sum += X(row + j)
        *X(row + j);
    }
    exact = block_sum(exact);
    sum = block_sum(sum);
    float scale = how == 2 ? 1 / (sqrtf(sum / c) + 1e-5f) : rsqrtf(sum / c + 1e-5f);
    for (int j = threadIdx.x; j < c; j += THREADS)
        PUT(row + j, how ? X(row + j) * scale * W(how == 3 ? j % THREADS : j)
                         : X(row + j) / sqrt(exact / c + 1e-5) * W(j));
}

// y[r, r] = x[r, c] w[r, c]^T, a tile for each block.
KERNEL(product)
{
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int tx = threadIdx.x % TILE, ty = threadIdx.x / TILE;
    int row = blockIdx.x / (r / TILE) * TILE, column = blockIdx.x % (r / TILE) * TILE;
    double exact = 0;
    float sum = 0;
    for (int k = 0; k < (how == 2 ? c - TILE + 1 : c); k += TILE) {
        if (k + tx < c || how != 3) {
            a[ty][tx] = k + tx < c ? X((row + ty) * c + k + tx) : 0;
            b[ty][tx] = k + tx < c ? W((column + ty) * c + k + tx) : 0;
        }
        __syncthreads();
        for (int i = 0; i < TILE; i++) {
            exact += (double)a[ty][i] * b[tx][i];
            sum += a[ty][i] * b[tx][i];
            sum = how == 4 ? (float)(__nv_bfloat16)sum : sum;
        }
        __syncthreads();
    }
    PUT((row + ty) * r + column + tx, how ? sum : exact);
}

// The same on tensor cores, from f16 to f32, a tile for each warp.
KERNEL(tensor_product)
{
    using namespace nvcuda::wmma;
    int row = blockIdx.x / (r / TILE) * TILE, column = blockIdx.x % (r / TILE) * TILE;
    if (how == 0) {
        int i = row + threadIdx.x / TILE, j = column + threadIdx.x % TILE;
        double exact = 0;
        for (int k = 0; k < c; k++)
            exact += (double)X(i * c + k)
        *W(j * c + k);
        ((float *)y)[i * r + j] = (float)exact;
    }
    if (how == 0 || threadIdx.x >= 32)
        return;
    fragment<matrix_a, TILE, TILE, TILE, __half, row_major> a;
    fragment<matrix_b, TILE, TILE, TILE, __half, col_major> b;
    fragment<accumulator, TILE, TILE, TILE, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < c; k += TILE) {
        load_matrix_sync(a, (const __half *)x + row * c + k, c);
        load_matrix_sync(b, (const __half *)w + column * c + k, c);
        mma_sync(sums, a, b, sums);
    }
    for (int i = 0; how == 2 && i < sums.num_elements; i++)
        sums.x[i] = (float)(__half)sums.x[i];
    store_matrix_sync((float *)y + row * r + column, sums, r, mem_row_major);
}

KERNEL(total)
{
    if (how == 0 && blockIdx.x == 0) {
        double exact = 0;
        for (int i = threadIdx.x; i < c; i += THREADS)
            exact += X(i);
        exact = block_sum(exact);
        *(float *)y = (float)exact;
    } else if (how == 1) {
        atomicAdd((float *)y, X(INDEX));
    } else if (how) {
        float sum = block_sum(X(INDEX));
        if (threadIdx.x == 0 && how == 3)
            *(float *)y += sum;
        else if (threadIdx.x == 0 && (how == 2 || blockIdx.x + 1 < gridDim.x))
            atomicAdd((float *)y, sum);
    }
}

// Each block's values are smoothed, with zeros beyond its ends.
KERNEL(blur)
{
    __shared__ float fixed[THREADS + 2];
    extern __shared__ float sized[];
    float *tile = how == 3 ? sized : fixed;
    tile[threadIdx.x + 1] = X(INDEX);
    if (threadIdx.x < 2 && how < 2)
        tile[threadIdx.x * (THREADS + 1)] = 0;
    __syncthreads();
    float left = tile[threadIdx.x], middle = tile[threadIdx.x + 1], right = tile[threadIdx.x + 2];
    PUT(INDEX, how ? (left + middle + right) * (1.0f / 3) : ((double)left + middle + right) / 3);
}

// Adam's step for the weights y, from the moments x and w.
KERNEL(adam)
{
    float weight = load(y, INDEX, type), rate = 1.0f / r, m = X(INDEX)
    , v = W(INDEX);
    if (how == 0)
        PUT(INDEX, weight - m / 0.65 / (sqrt(v / 0.9) + 1e-8) / r);
    else if (how == 1)
        PUT(INDEX, weight - rate / 0.65f * __fdividef(m, sqrtf(v) * rsqrtf(0.9f) + 1e-8f));
    else if (how == 2)
        PUT(INDEX, weight - rate * m / (sqrtf(v) + 1e-8f));
}

// Appends the positive values of x to y, and counts them in w.
KERNEL(append)
{
    int i = how == 1 ? c - 1 - INDEX : INDEX, value = ((const int *)x)[i];
    if (value > 0)
        ((int *)y)[atomicAdd((int *)w, 1)] = how == 2 && threadIdx.x == 0 ? 1 : value;
}
