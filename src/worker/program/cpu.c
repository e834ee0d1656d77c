/* The CPU as a device: buffers between unmapped pages, timed by the monotonic clock. */
#include "base/clock.h"
#include "worker/program/fault.h"
#include "worker/program/fill.h"
#include "worker/program/memory_limit.h"
#include "worker/program/program.h"
#include "worker/program/python.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif !defined(__aarch64__)
#error "kgauge can evict the CPU's caches on x86-64 and aarch64 only"
#endif

enum { CACHE_LINE_BYTES = 64, FENCE_BYTES = 2 << 20 };

static char *pointer(uintptr_t address)
{
    return (char *)address; // NOLINT(performance-no-int-to-ptr): the GPU's addresses are integers
}

static int allocate(struct device *device, size_t size, struct memory *memory, struct error *err)
{
    size_t padded = roundup(size, MEMORY_ALIGNMENT);
    size_t mapped = roundup(padded + GUARD_BYTES, (size_t)sysconf(_SC_PAGESIZE));
    size_t reserved = FENCE_BYTES + mapped + FENCE_BYTES;
    TRY(memory_limit_check(size, err));
    char *base = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return error_errno(err, "cannot map host memory");
    char *start = base + FENCE_BYTES;
    *memory = (struct memory){(uintptr_t)(start + mapped - padded),
                              size,
                              GUARD_BYTES,
                              padded - size,
                              (uintptr_t)base,
                              mapped,
                              reserved};
    if (mprotect(start, mapped, PROT_READ | PROT_WRITE) < 0)
        return error_errno(err, "cannot map host memory");
    madvise(start, mapped, MADV_HUGEPAGE);
    return 0;
}

static void release(struct device *device, struct memory *memory)
{
    if (memory->base)
        munmap(pointer(memory->base), memory->reserved);
    *memory = (struct memory){0};
}

static int write_memory(struct device *device, uintptr_t address, const void *bytes, size_t size,
                        struct error *err)
{
    host_copy(pointer(address), bytes, size);
    return 0;
}

static int read_memory(struct device *device, uintptr_t address, size_t size, const void **view,
                       struct error *err)
{
    *view = pointer(address);
    return 0;
}

static int copy_out(struct device *device, uintptr_t address, size_t size, void *to,
                    struct error *err)
{
    host_copy(to, pointer(address), size);
    return 0;
}

static int load(struct device *device, const struct memory *memory, const struct host_array *array,
                struct error *err)
{
    return write_memory(device, memory->address, array->data, array->size, err);
}

static void discard(const struct memory *memory)
{
    madvise(pointer(memory->base + FENCE_BYTES), memory->mapped, MADV_DONTNEED);
}

static int generate(struct device *device, const struct fill_plan *plan,
                    const struct memory *memory, struct error *err)
{
    fill_write(plan, pointer(memory->address), memory->size / dtype_size(plan->type));
    return 0;
}

static int verify_fill(struct device *device, const struct fill_plan *plan,
                       const struct memory *memory, bool *intact, struct error *err)
{
    *intact = fill_is_intact(plan, pointer(memory->address), memory->size / dtype_size(plan->type));
    return 0;
}

struct pattern_fill {
    uint16_t *words;
    uint16_t pattern;
};

static void fill_part(void *context, size_t part, size_t start, size_t end)
{
    const struct pattern_fill fill = *(const struct pattern_fill *)context;
    size_t done = MIN(end - start, 2048);
    for (size_t i = start; i < start + done; i++)
        fill.words[i] = fill.pattern;
    for (size_t at = start + done; at < end; at += done)
        memcpy(fill.words + at, fill.words + start, MIN(done, end - at) * sizeof(uint16_t));
}

static int fill(struct device *device, uintptr_t address, uint16_t pattern, size_t size,
                struct error *err)
{
    host_parallel(howmany(size, 2), fill_part,
                  &(struct pattern_fill){(uint16_t *)pointer(address), pattern});
    return 0;
}

/* Writes back and drops the lines from every core's cache. Reading a large array instead would
 * leave the other cores' caches warm, and take as long for a small buffer as for a large one. */
static void evict(const struct memory *memory)
{
    const char *end = pointer(memory->address) + memory->size;
#if defined(__x86_64__)
    static int has_fast_flush = -1;
    unsigned unused, features = 0;
    if (has_fast_flush < 0)
        has_fast_flush = __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) &&
                         features & bit_CLFLUSHOPT;
    for (const char *line = pointer(memory->address); line < end; line += CACHE_LINE_BYTES)
        if (has_fast_flush)
            __asm__ volatile("clflushopt %0" : : "m"(*line));
        else
            __asm__ volatile("clflush %0" : : "m"(*line));
    __asm__ volatile("mfence" : : : "memory");
#else
    for (const char *line = pointer(memory->address); line < end; line += CACHE_LINE_BYTES)
        __asm__ volatile("dc civac, %0" : : "r"(line));
    __asm__ volatile("dsb ish" : : : "memory");
#endif
}

/* On the timing thread, so that `hot` means in the cache of the core that is about to read it. */
static int restore_inputs(const struct program *program, struct error *err)
{
    LIST_EACH(buffer, *program->buffers)
        if (buffer->spec->role == ROLE_INOUT)
            memcpy(pointer(buffer->memory.address), pointer(buffer->original.address),
                   buffer->memory.size);
    return python_prepare(program, err);
}

static int run_steps(struct program *program, struct error *err)
{
    LIST_EACH(item, program->actions) {
        struct action *action = *item;
        if (action->target)
            memset(pointer(action->target->address), (int)action->step->value,
                   action->target->size);
        else
            TRY(action_call(action, err));
    }
    return 0;
}

static int run(struct program *program, struct error *err)
{
    SCOPED(fault_unwatch) const struct program *watched = fault_watch(program);
    TRY(restore_inputs(program, err));
    TRY(run_steps(program, err));
    return python_collect(program, err);
}

static void do_nothing(void)
{
}

static int64_t time_empty_call(void)
{
    ffi_cif signature;
    ffi_prep_cif(&signature, FFI_DEFAULT_ABI, 0, &ffi_type_void, NULL);
    int64_t start_ns = clock_now_ns();
    ffi_call(&signature, do_nothing, NULL, NULL);
    return clock_now_ns() - start_ns;
}

struct core_usage {
    int64_t running_ns; /* of all threads, since a variant's own may take the caller's core */
    long waits;         /* how often the caller gave up its core, as for a sleep or a lock */
};

static struct core_usage read_core_usage(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (struct core_usage){clock_process_ns(), usage.ru_nvcsw};
}

/* If the caller never chose to wait, then whenever this process was not running, another was. */
static int64_t without_preemption(int64_t time_ns, struct core_usage before)
{
    struct core_usage after = read_core_usage();
    return after.waits == before.waits ? MIN(time_ns, after.running_ns - before.running_ns)
                                       : time_ns;
}

static int time_steps(struct program *program, const struct batch *batch, int64_t *time_ns,
                      struct error *err)
{
    TRY(restore_inputs(program, err));
    if (batch->cache == CACHE_COLD)
        PROGRAM_BUFFERS(buffer, program)
            evict(&buffer->memory);
    struct core_usage usage =
        batch->forgives_preemption ? read_core_usage() : (struct core_usage){0};
    int64_t start_ns = clock_now_ns();
    TRY(run_steps(program, err));
    *time_ns = clock_now_ns() - start_ns;
    if (batch->forgives_preemption)
        *time_ns = without_preemption(*time_ns, usage);
    return 0;
}

static int sample(struct program *program, const struct batch *batch, sample_list *samples,
                  struct error *err)
{
    SCOPED(fault_unwatch) const struct program *watched = fault_watch(program);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->empty)
            *LIST_ADD(*samples) = time_empty_call();
        else
            TRY(time_steps(program, batch, LIST_ADD(*samples), err));
    return batch->empty || !batch->count ? 0 : python_collect(program, err);
}

struct device *cpu_open(void)
{
    static const struct device_ops ops = {allocate, release,     write_memory, read_memory,
                                          fill,     copy_out,    load,         discard,
                                          generate, verify_fill, .run = run,   .sample = sample};
    static struct device cpu;
    struct timespec resolution = {0};
    if (cpu.ops)
        return &cpu;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    /* Linux reports 1 ns whatever the counter behind it, which may tick as slowly as 32 ns. */
    cpu = (struct device){&ops, .makes_passes = true,
                          .tick_ns = (double)MAX(resolution.tv_nsec, 32), .least_warm_s = 0.01};
    host_describe(&cpu.info);
    return &cpu;
}
