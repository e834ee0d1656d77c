// The kernels that tests/bench/timers.py gives to every timer.

// Lasts `ns` by the GPU's own clock, and reports by how much it really spun: the clock ticks.
extern "C" __global__ void spin(int *spun_ns, int ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
    *spun_ns = (int)(now - start);
}

extern "C" __global__ void add(const float *a, const float *b, float *c, long long n)
{
    long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

// The referees. The first blocks note when they start, and the last ones when they end; either kind
// outnumbers those that a GPU can hold at once. `stamps` has room for twice STAMPED.
enum { STAMPED = 8192 };

static __device__ void stamp(unsigned long long *stamps, bool at_end)
{
    unsigned place = at_end ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    if (place >= STAMPED)
        return;
    if (at_end)
        __syncthreads();
    unsigned long long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
    if (threadIdx.x == 0)
        stamps[at_end * STAMPED + place] = now;
}

// With one element a thread, small blocks are done faster than the GPU can start and retire them.
extern "C" __global__ void block_rate(const float *x, float *y, unsigned long long *stamps,
                                      int turns)
{
    stamp(stamps, false);
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = fmaxf(x[i], 0);
    stamp(stamps, true);
}

extern "C" __global__ void memory(const float4 *x, float4 *y, unsigned long long *stamps, int turns)
{
    stamp(stamps, false);
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 four = x[i];
    y[i] = {fmaxf(four.x, 0), fmaxf(four.y, 0), fmaxf(four.z, 0), fmaxf(four.w, 0)};
    stamp(stamps, true);
}

extern "C" __global__ void arithmetic(const float *x, float *y, unsigned long long *stamps,
                                      int turns)
{
    stamp(stamps, false);
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
#pragma unroll 32
    for (int turn = 0; turn < turns; turn++)
        value = fmaf(value, 0.999F, 0.5F);
    y[i] = value;
    stamp(stamps, true);
}

#ifdef LAUNCHERS
#include <algorithm>
#include <cstdio>
#include <vector>

// As a library, it gives each launch a place of its own for its stamps. Its teardown prints the
// mean span of the late launches, which kgauge does not trace, short of the last few checks.
enum { PLACES = 128, LATE = 100, CHECKS = 15 };
static unsigned long long *places;
static int calls, stamped;

extern "C" int begin_stamps()
{
    calls = 0;
    return cudaMalloc(&places, PLACES * 2 * STAMPED * sizeof(*places));
}

extern "C" void launch_referee(const float *x, float *y, int kind, int grid, int block, int turns,
                               cudaStream_t stream)
{
    unsigned long long *stamps = places + calls++ % PLACES * 2 * STAMPED;
    stamped = std::min<int>(grid, STAMPED);
    if (kind == 0)
        memory<<<grid, block, 0, stream>>>((const float4 *)x, (float4 *)y, stamps, turns);
    else
        (kind == 1 ? arithmetic : block_rate)<<<grid, block, 0, stream>>>(x, y, stamps, turns);
}

extern "C" int end_stamps()
{
    std::vector<unsigned long long> stamps(2 * STAMPED), spans;
    for (int call = calls - LATE; call < calls - CHECKS; call++) {
        auto starts = stamps.begin(), ends = starts + STAMPED;
        cudaMemcpy(stamps.data(), places + call % PLACES * 2 * STAMPED,
                   stamps.size() * sizeof(*places), cudaMemcpyDeviceToHost);
        spans.push_back(*std::max_element(ends, ends + stamped) -
                        *std::min_element(starts, starts + stamped));
    }
    std::sort(spans.begin(), spans.end());
    size_t cut = spans.size() / 10;
    double sum = 0;
    for (size_t i = cut; i < spans.size() - cut; i++)
        sum += spans[i];
    printf("\n%f\n", sum / (spans.size() - 2 * cut));
    return cudaFree(places);
}
#endif
