// Launchers of c = a + b as people write them with the runtime API, knowing nothing of kgauge. The
// kernel also spins for `us`, so that tests know how long it must take.
#include <chrono>
#include <cstdio>
#include <cuda_runtime.h>
#include <unistd.h>
#include <utility>

__global__ void slow_add(const float *a, const float *b, float *c, int n, int us)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 1000ULL * us);
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        c[i] = a[i] + b[i];
}

#define LAUNCHER(name)                                                            \
    extern "C" void name(const float *a, const float *b, float *c, int n, int us, \
                         cudaStream_t given)
#define LAUNCH(stream) slow_add<<<(n + 255) / 256, 256, 0, stream>>>(a, b, c, n, us)

static cudaStream_t side_stream()
{
    static cudaStream_t stream;
    if (!stream)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

LAUNCHER(on_given_stream)
{
    LAUNCH(given);
}

LAUNCHER(on_default_stream)
{
    LAUNCH(0);
}

LAUNCHER(on_thread_stream)
{
    LAUNCH(cudaStreamPerThread);
}

LAUNCHER(synchronises)
{
    LAUNCH(0);
    cudaDeviceSynchronize();
}

LAUNCHER(synchronises_now_and_then)
{
    static int calls;
    LAUNCH(0);
    if (++calls % 16 == 0)
        cudaDeviceSynchronize();
}

LAUNCHER(works_on_the_host)
{
    LAUNCH(0);
    cudaDeviceSynchronize();
    usleep(2000);
}

LAUNCHER(allocates_and_copies)
{
    float *out = c;
    cudaMalloc(&c, n * sizeof(float));
    LAUNCH(0);
    cudaMemcpy(out, c, n * sizeof(float), cudaMemcpyDeviceToDevice);
    cudaFree(c);
}

LAUNCHER(on_side_stream)
{
    LAUNCH(side_stream());
}

LAUNCHER(forks_without_joining)
{
    static cudaEvent_t fork;
    if (!fork)
        cudaEventCreateWithFlags(&fork, cudaEventDisableTiming);
    cudaEventRecord(fork, given);
    cudaStreamWaitEvent(side_stream(), fork);
    LAUNCH(side_stream());
}

LAUNCHER(as_graph)
{
    static cudaGraphExec_t runnable;
    if (!runnable) {
        cudaGraph_t graph;
        cudaStreamBeginCapture(given, cudaStreamCaptureModeGlobal);
        LAUNCH(given);
        cudaStreamEndCapture(given, &graph);
        cudaGraphInstantiate(&runnable, graph, 0);
    }
    cudaGraphLaunch(runnable, given);
}

#if CUDART_VERSION >= 12040
__global__ void count_down(cudaGraphConditionalHandle again, int turns)
{
    static __device__ int done;
    done = (done + 1) % turns;
    cudaGraphSetConditional(again, done != 0);
}

// Ten turns of a tenth of the time each.
LAUNCHER(as_graph_with_loop)
{
    static cudaGraphExec_t runnable;
    if (!runnable) {
        cudaGraph_t graph;
        cudaGraphNode_t node;
        cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
        cudaGraphCreate(&graph, 0);
        cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault);
        loop.conditional.type = cudaGraphCondTypeWhile;
        loop.conditional.size = 1;
#if CUDART_VERSION >= 13000
        cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
#else
        cudaGraphAddNode(&node, graph, nullptr, 0, &loop);
#endif
        cudaStreamBeginCaptureToGraph(given, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal);
        us /= 10;
        LAUNCH(given);
        count_down<<<1, 1, 0, given>>>(loop.conditional.handle, 10);
        cudaStreamEndCapture(given, nullptr);
        cudaGraphInstantiate(&runnable, graph, 0);
    }
    cudaGraphLaunch(runnable, given);
}
#endif

LAUNCHER(twice_in_turn)
{
    us /= 2;
    LAUNCH(given);
    LAUNCH(given);
}

LAUNCHER(twice_at_once)
{
    static cudaEvent_t fork, join;
    if (!fork) {
        cudaEventCreateWithFlags(&fork, cudaEventDisableTiming);
        cudaEventCreateWithFlags(&join, cudaEventDisableTiming);
    }
    cudaEventRecord(fork, given);
    cudaStreamWaitEvent(side_stream(), fork);
    LAUNCH(side_stream());
    LAUNCH(given);
    cudaEventRecord(join, side_stream());
    cudaStreamWaitEvent(given, join);
}

LAUNCHER(twice_at_once_and_waits)
{
    twice_at_once(a, b, c, n, us, given);
    cudaDeviceSynchronize();
}

// As a launcher that tunes itself might.
LAUNCHER(moves_to_side_stream)
{
    static int calls;
    LAUNCH(++calls < 25 ? given : side_stream());
}

LAUNCHER(on_side_stream_now_and_then)
{
    static int calls;
    LAUNCH(++calls % 13 ? given : side_stream());
}

static void spin_on_host(void *us)
{
    auto end = std::chrono::steady_clock::now() + std::chrono::microseconds((intptr_t)us);
    while (std::chrono::steady_clock::now() < end)
        continue;
}

// These two spend their time on the host, and give the GPU next to nothing.
LAUNCHER(plans_on_the_host)
{
    spin_on_host((void *)(intptr_t)std::exchange(us, 1));
    LAUNCH(given);
}

LAUNCHER(calls_back)
{
    cudaLaunchHostFunc(given, spin_on_host, (void *)(intptr_t)std::exchange(us, 1));
    LAUNCH(given);
}

#ifdef __CUDACC_RDC__
__global__ void parent(const float *a, const float *b, float *c, int n, int us, bool at_tail)
{
    slow_add<<<(n + 255) / 256, 256, 0, at_tail ? cudaStreamTailLaunch : cudaStreamFireAndForget>>>(
        a, b, c, n, us);
}

LAUNCHER(in_child_grid)
{
    parent<<<1, 1, 0, given>>>(a, b, c, n, us, false);
}

LAUNCHER(in_tail_grid)
{
    parent<<<1, 1, 0, given>>>(a, b, c, n, us, true);
}
#endif

LAUNCHER(is_refused)
{
    slow_add<<<1, 2048, 0, given>>>(a, b, c, n, us);
}

LAUNCHER(is_refused_and_tries_again)
{
    is_refused(a, b, c, n, us, given);
    LAUNCH(given);
}

LAUNCHER(launches_unless_in_error)
{
    if (cudaGetLastError() == cudaSuccess)
        LAUNCH(given);
}

LAUNCHER(keeps_inputs_in_l2)
{
    cudaStreamAttrValue value = {};
    value.accessPolicyWindow = {(void *)a, n * sizeof(float), 1, cudaAccessPropertyPersisting,
                                cudaAccessPropertyStreaming};
    cudaStreamSetAttribute(given, cudaStreamAttributeAccessPolicyWindow, &value);
    LAUNCH(given);
}

LAUNCHER(touches_gpu_memory)
{
    printf("about to read a[0]\n");
    printf("%f\n", a[0]);
}
