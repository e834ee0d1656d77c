/* A stand-in for the CUDA 12.2 driver, to test what kgauge does around a GPU. Its times are made up.
 * It knows one kernel, by the words "vector_add" in its name, beside kgauge's own that make
 * and check buffers. It offers nothing newer than 12.2.
 *
 *   FAKE_CUDA_FOLDER       holds `journal`, a line for each context made; and a kernel does not
 *                          end while a file hold-N exists there, N being its GPU's number
 *                          and no context is made while a file hold-context exists
 *   FAKE_CUDA_GPUS         how many there are; CUDA_VISIBLE_DEVICES selects among them
 *   FAKE_CUDA_INTEGRATED   they share the host's memory, as an Orin's does
 *   FAKE_CUDA_CAPABILITY   their compute capability, as in 120; by default 87
 *   FAKE_CUDA_CLOCK_KHZ    their typical clock
 *   FAKE_CUDA_EXCLUSIVE    one process at a time may have a context; a refusal leaves a file `refused`
 *   FAKE_CUDA_LARGEST      an allocation of more bytes than this is refused
 *   FAKE_CUDA_TICK_NS      events read a timer with this step, and take a little time at random
 *   FAKE_CUDA_NO_PASS      it has no code for that kernel of kgauge's
 *   FAKE_CUDA_CRASH        the library kills the process that loads it
 */
#include "record/replayer/piece_pass.h"
#include "worker/program/pass.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum { VERSION = 12020, INVALID_VALUE = 1, NO_DEVICE = 100, NOT_SUPPORTED = 801, GPU_LIMIT = 8 };
enum { OUT_OF_MEMORY = 2, DEVICE_UNAVAILABLE = 46 };
enum { ALLOCATION_LIMIT = 8192 };

static int visible[GPU_LIMIT], visible_count, current;
static int64_t now_ns;

__attribute__((constructor)) static void on_load(void)
{
    if (getenv("FAKE_CUDA_CRASH"))
        raise(SIGSEGV);
}

/* An entry is a number, or a UUID, whose last digit is the GPU's number. */
static int init(unsigned flags)
{
    int count = (int)strtol(getenv("FAKE_CUDA_GPUS") ?: "1", NULL, 10);
    char list[512], *rest = list;
    snprintf(list, sizeof(list), "%s", getenv("CUDA_VISIBLE_DEVICES") ?: "0,1,2,3,4,5,6,7");
    visible_count = 0;
    for (char *entry; (entry = strsep(&rest, ",")) && *entry && visible_count < GPU_LIMIT;) {
        int number = entry[strlen(entry) - 1] - '0';
        if (number < 0 || number >= count)
            break;
        visible[visible_count++] = number;
    }
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (tool)
        ((int (*)(void))dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
    return visible_count ? 0 : NO_DEVICE;
}

static int get_version(int *version)
{
    *version = VERSION;
    return 0;
}

static int get_error(int code, const char **text)
{
    *text = code == NO_DEVICE ? "no CUDA-capable device is detected" : "the fake driver refuses";
    return 0;
}

static int get_count(int *count)
{
    *count = visible_count;
    return 0;
}

static int get_device(int *device, int ordinal)
{
    *device = visible[ordinal];
    return 0;
}

static int get_name(char *name, int size, int device)
{
    snprintf(name, size, "Fake GPU %d", device);
    return 0;
}

static int get_uuid(unsigned char uuid[16], int device)
{
    memset(uuid, 0xfa, 15);
    uuid[15] = (unsigned char)device;
    return 0;
}

static int get_memory(size_t *bytes, int device)
{
    *bytes = (size_t)8 << 30;
    return 0;
}

/* By CUdevice_attribute. It has no virtual memory management. */
static int get_attribute(int *value, int which, int device)
{
    static const int values[] = {
        [1] = 1024,  [2] = 1024,  [3] = 1024,    [4] = 64,     [5] = INT32_MAX,
        [6] = 65535, [7] = 65535, [10] = 32,     [16] = 16,    [38] = 4096,
        [39] = 1536, [106] = 16,  [81] = 167936, [82] = 65536, [97] = 166912};
    int capability = (int)strtol(getenv("FAKE_CUDA_CAPABILITY") ?: "87", NULL, 10);
    *value = which == 13   ? (int)strtol(getenv("FAKE_CUDA_CLOCK_KHZ") ?: "0", NULL, 10)
             : which == 20 ? (getenv("FAKE_CUDA_EXCLUSIVE") ? 3 : 0)
             : which == 75 ? capability / 10
             : which == 76 ? capability % 10
             : which == 18 ? !!getenv("FAKE_CUDA_INTEGRATED")
             : (size_t)which < sizeof(values) / sizeof(int) ? values[which]
                                                            : 0;
    return 0;
}

/* Bounded, so that a failed test leaves nothing running. */
static void wait_while_held(const char *what)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/hold-%s", getenv("FAKE_CUDA_FOLDER"), what);
    for (int waits = 0; waits < 20000 && access(path, F_OK) == 0; waits++)
        usleep(5000);
}

/* The descriptor stays open, so the GPU is taken until the process ends. */
static int take_exclusively(void)
{
    char path[4096];
    snprintf(path, sizeof(path), "%s/exclusive", getenv("FAKE_CUDA_FOLDER"));
    if (flock(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0666), LOCK_EX | LOCK_NB) == 0)
        return 0;
    snprintf(path, sizeof(path), "%s/refused", getenv("FAKE_CUDA_FOLDER"));
    close(creat(path, 0666));
    return DEVICE_UNAVAILABLE;
}

static int retain_context(void **context, int device)
{
    char path[4096];
    if (getenv("FAKE_CUDA_EXCLUSIVE") && take_exclusively() != 0)
        return DEVICE_UNAVAILABLE;
    snprintf(path, sizeof(path), "%s/journal", getenv("FAKE_CUDA_FOLDER"));
    FILE *journal = fopen(path, "a");
    if (journal) {
        fprintf(journal, "%d %d %d\n", getpid(), device, visible_count);
        fclose(journal);
    }
    wait_while_held("context");
    current = device;
    *context = &current;
    return 0;
}

/* A driver owns its handles until the process ends, so a leak checker must be able to reach them. */
static void *allocate_owned(size_t size)
{
    static void **volatile newest;
    void **block = calloc(1, sizeof(*block) + size);
    *block = newest;
    newest = block;
    return block + 1;
}

static int make_handle(void **handle)
{
    *handle = allocate_owned(sizeof(int64_t));
    return 0;
}

static int record_event(int64_t *event, void *stream)
{
    static unsigned short seed[3];
    int64_t tick_ns = strtol(getenv("FAKE_CUDA_TICK_NS") ?: "1", NULL, 10);
    if (tick_ns > 1)
        now_ns += 900 + nrand48(seed) % 200;
    *event = now_ns - now_ns % tick_ns;
    return 0;
}

static int get_elapsed(float *milliseconds, const int64_t *start, const int64_t *end)
{
    *milliseconds = (float)(*end - *start) / 1e6F;
    return 0;
}

static int allocate(void **address, size_t size)
{
    return posix_memalign(address, 256, size) == 0 ? 0 : INVALID_VALUE;
}

static int allocate_on_gpu(void **address, size_t size)
{
    const char *largest = getenv("FAKE_CUDA_LARGEST");
    return largest && size > strtoul(largest, NULL, 10) ? OUT_OF_MEMORY : allocate(address, size);
}

/* The recorder can find only the allocations that a program makes with this. */
static struct allocation {
    char *start;
    size_t size;
    int is_managed, gpu;
} allocations[ALLOCATION_LIMIT];

void *fake_allocate(size_t size, int is_managed, int gpu)
{
    static size_t count;
    allocations[count] = (struct allocation){
        mmap(NULL, size + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size,
        is_managed, gpu};
    return allocations[count++].start;
}

static const struct allocation *find_allocation(const char *address)
{
    for (const struct allocation *known = allocations; known->start; known++)
        if ((uintptr_t)address - (uintptr_t)known->start < known->size)
            return known;
    return NULL;
}

static int get_range(char **start, size_t *size, const char *address)
{
    const struct allocation *known = find_allocation(address);
    if (!known)
        return INVALID_VALUE;
    *start = known->start;
    *size = known->size;
    return 0;
}

/* The recorder asks for the memory's type, whether it is managed, and its GPU. */
static int describe_pointer(unsigned count, const int *which, int **values, const char *address)
{
    *values[0] = 2;
    *values[1] = find_allocation(address)->is_managed;
    *values[2] = find_allocation(address)->gpu;
    return 0;
}

static int get_current_device(int *device)
{
    *device = current;
    return 0;
}

static int get_module(void **module)
{
    *module = &current;
    return 0;
}

static int release(void *address)
{
    free(address);
    return 0;
}

static int same_pointer(void **device, void *host)
{
    *device = host;
    return 0;
}

static int copy(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
    now_ns += 1000;
    return 0;
}

static int set_bytes(void *to, unsigned char value, size_t count)
{
    memset(to, value, count);
    return 0;
}

static int set_words(uint16_t *to, uint16_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = value;
    return 0;
}

static int get_function(char **function, void *module, const char *name)
{
    size_t size = strlen(name) + 1;
    if (strcmp(name, "kgauge_pass") == 0 && getenv("FAKE_CUDA_NO_PASS"))
        return NOT_SUPPORTED;
    *function = memcpy(allocate_owned(size), name, size);
    return 0;
}

static int get_function_attribute(int *value, int which)
{
    *value = which == 0 ? 1024 : which == 9 ? -1 : 0; /* the most threads in a block; no carveout */
    return 0;
}

static void pass_pieces(struct piece_pass *passes, unsigned count, int compares)
{
    for (struct piece_pass *pass = passes; pass < passes + count; pass++)
        for (uint64_t group = 0; group < piece_group_count(pass); group++)
            piece_group(pass, group, compares ? &pass->found : NULL);
}

/* Other words in the name change what it does, to stand for kernels that are hard to replay. */
static void add_vectors(const char *name, const float *a, const float *b, float *c, int64_t n)
{
    static unsigned short seed[3];
    float noise = strstr(name, "racy") ? 1e6F : strstr(name, "atomic") ? 1e-4F : 0;
    float bias = strstr(name, "hidden") && getenv("CUDA_INJECTION64_PATH") ? 1
                 : strstr(name, "rounded")                                 ? 1e-3F
                                                                           : 0;
    if (strstr(name, "fragile") && !getenv("CUDA_INJECTION64_PATH"))
        _exit(1);
    static int launches;
    if (strstr(name, "delayed") && ++launches == 2)
        usleep(2200000);
    if (strstr(name, "stuck") && b[0] != 1)
        sleep(600);
    if (strstr(name, "indirect"))
        a = *(const float *const *)a;
    for (int64_t i = 0; strstr(name, "interleaved") && i + 2 < n; i += 3)
        c[i + 1] = c[i] + c[i + 2];
    for (int64_t i = 0; strstr(name, "flooring") && i < n; i++)
        c[i] = floorf(c[i]);
    if (strstr(name, "idle") || strstr(name, "interleaved") || strstr(name, "flooring"))
        return;
    for (int64_t i = 0; i < n; i++)
        c[i] = a[i] + b[i] + bias + (noise ? noise * (float)erand48(seed) : 0);
}

/* It takes a microsecond, and a nanosecond an element: twice that with "slow" in its name, and 2%
 * more with "lagging". */
int fake_launch(const char *name, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                void *stream, void **arguments)
{
    now_ns += 1000;
    for (uint64_t i = 0;
         strcmp(name, "kgauge_pass") == 0 && i < ((struct buffer_pass *)arguments[0])->count; i++)
        pass_element(arguments[0], i, *(struct screening **)arguments[1]);
    if (strcmp(name, "kgauge_piece_pass") == 0)
        pass_pieces(*(struct piece_pass **)arguments[0], grid_y, *(int *)arguments[1]);
    if (!strstr(name, "vector_add"))
        return strstr(name, "kgauge_") ? 0 : NOT_SUPPORTED;
    int64_t n = *(int64_t *)arguments[3];
    wait_while_held((char[]){(char)('0' + current), 0});
    add_vectors(name, *(float **)arguments[0], *(float **)arguments[1], *(float **)arguments[2], n);
    now_ns += strstr(name, "slow") ? 2 * n : strstr(name, "lagging") ? n + n / 50 : n;
    return 0;
}

static int launch_with_attributes(const unsigned *sizes, const char *name, void **arguments)
{
    return fake_launch(name, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5], sizes[6],
                       NULL, arguments);
}

static int succeed(void)
{
    return 0;
}

static int refuse(void)
{
    return NOT_SUPPORTED;
}

static const struct {
    const char *name;
    void *function;
} functions[] = {
    {"cuInit", init},
    {"cuDriverGetVersion", get_version},
    {"cuGetErrorName", get_error},
    {"cuGetErrorString", get_error},
    {"cuDeviceGetCount", get_count},
    {"cuDeviceGet", get_device},
    {"cuDeviceGetName", get_name},
    {"cuDeviceGetUuid", get_uuid},
    {"cuDeviceGetAttribute", get_attribute},
    {"cuDeviceTotalMem", get_memory},
    {"cuDevicePrimaryCtxRetain", retain_context},
    {"cuCtxSetCurrent", succeed},
    {"cuCtxSynchronize", succeed},
    {"cuStreamCreate", make_handle},
    {"cuStreamSynchronize", succeed},
    {"cuEventCreate", make_handle},
    {"cuEventRecord", record_event},
    {"cuEventElapsedTime", get_elapsed},
    {"cuMemAlloc", allocate_on_gpu},
    {"cuMemFree", release},
    {"cuMemHostAlloc", allocate},
    {"cuMemFreeHost", release},
    {"cuMemHostGetDevicePointer", same_pointer},
    {"cuMemcpyHtoDAsync", copy},
    {"cuMemcpyDtoHAsync", copy},
    {"cuMemcpyDtoDAsync", copy},
    {"cuMemsetD8Async", set_bytes},
    {"cuMemsetD16Async", set_words},
    {"cuModuleLoadDataEx", make_handle},
    {"cuModuleUnload", succeed},
    {"cuModuleGetFunction", get_function},
    {"cuFuncGetAttribute", get_function_attribute},
    {"cuFuncSetAttribute", succeed},
    {"cuLaunchKernel", fake_launch},
    {"cuLaunchKernelEx", launch_with_attributes},
    {"cuCtxGetCurrent", get_module},
    {"cuCtxGetDevice", get_current_device},
    {"cuFuncGetModule", get_module},
    {"cuMemGetAddressRange", get_range},
    {"cuPointerGetAttributes", describe_pointer},
    {"cuProfilerStart", succeed},
    {"cuProfilerStop", succeed},
};

/* The only symbol that kgauge uses. A function of 12.2 that is not listed is there, and fails. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
    *function = version > VERSION ? NULL : refuse;
    for (size_t i = 0; *function && i < sizeof(functions) / sizeof(*functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            *function = functions[i].function;
    return *function ? 0 : INVALID_VALUE;
}
