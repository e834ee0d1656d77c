/* Runs a program's launches as instrumented copies, and reads where their threads started. */
#include "base/demangle.h"
#include "cuda/instrument.h"
#include "worker/gpu/gpu.h"

#include <inttypes.h>

_Static_assert((int)TRACE_THREADS_LIMIT <= LOGGED_THREADS &&
                   (int)TRACE_BLOCKS_LIMIT <= LOGGED_BLOCKS,
               "the log holds all that a request can ask for");

/* Of all a result's launches together, so that it fits in a message. */
enum { STARTS_LIMIT = 1 << 20 };

struct mapping {
    struct program *program;
    const struct options *options;
    struct result *result;
    CUmodule module;
    CUdeviceptr log;
};

static uint64_t volume(const unsigned size[3])
{
    return (uint64_t)size[0] * size[1] * size[2];
}

static void add_xyz(int_list *list, const unsigned xyz[3])
{
    for (size_t axis = 0; axis < 3; axis++)
        *LIST_ADD(*list) = xyz[axis];
}

/* `copy` is only launched, so it may share its arguments with the action. */
static int copy_action(const struct mapping *mapping, const struct action *action,
                       struct action *copy, struct error *err)
{
    CUfunction kernel;
    *copy = *action;
    if (!action->kernel)
        return 0;
    CU(cuModuleGetFunction, &kernel, mapping->module, action->symbol);
    copy->kernel = kernel;
    return gpu_fit_kernel(mapping->program, copy, err) < 0
               ? error_prefix(err, "the instrumented copy of %s", action->step->launch)
               : 0;
}

static int count_resident(const struct action *action, int *blocks, struct error *err)
{
    CU(cuOccupancyMaxActiveBlocksPerMultiprocessor, blocks, action->kernel,
       (int)volume(action->block), action->shared_bytes);
    return 0;
}

static int describe_launch(const struct mapping *mapping, const struct action *action,
                           const struct action *copy, struct mapped_launch *launch,
                           struct error *err)
{
    int resident, copy_resident;
    launch->name = demangle(action->symbol);
    add_xyz(&launch->grid, action->grid);
    add_xyz(&launch->block, action->block);
    TRY(count_resident(action, &resident, err));
    TRY(count_resident(copy, &copy_resident, err));
    launch->resident_blocks_per_sm = resident;
    launch->waves =
        (double)volume(action->grid) / resident / (double)mapping->result->placement->sm_count;
    if (copy_resident != resident)
        result_warn(mapping->result, "instrumented_occupancy",
                    "give the kernel __launch_bounds__ with a number of blocks, which the copy "
                    "keeps",
                    "an SM holds %d blocks of %s but %d of its instrumented copy, which has other "
                    "registers, so the kernel's own blocks start in other waves",
                    resident, launch->name, copy_resident);
    return 0;
}

/* Returns the clock at the launch's first start. */
static uint64_t read_spread(const struct start_log *log, struct mapped_launch *launch)
{
    uint64_t first_ns = UINT64_MAX, last_ns = 0;
    for (size_t sm = 0; sm < LOGGED_SMS; sm++) {
        const struct sm_log *counted = &log->sms[sm];
        spread_add(&launch->spread, sm, (int64_t)counted->blocks, (int64_t)counted->threads);
        first_ns = MIN(first_ns, ~counted->first_ns_inverted);
        last_ns = MAX(last_ns, counted->last_ns);
    }
    launch->last_start_ns = (int64_t)(last_ns - first_ns);
    return first_ns;
}

static void read_starts(const struct start_log *log, uint64_t limit, uint64_t first_ns,
                        struct mapped_launch *launch)
{
    uint64_t blocks = (uint64_t)launch->spread.blocks, every = start_log_stride(blocks, limit),
             logged_every = start_log_stride(blocks, LOGGED_BLOCKS);
    launch->starts.every = (int64_t)every;
    for (uint64_t block = 0; block < blocks; block += every) {
        const struct block_log *logged = &log->blocks[block / logged_every];
        *LIST_ADD(launch->starts.block) = (int64_t)block;
        *LIST_ADD(launch->starts.sm) = (int64_t)logged->sm;
        *LIST_ADD(launch->starts.start_ns) = (int64_t)(logged->start_ns - first_ns);
    }
}

static void read_trace(const struct start_log *log, int64_t limit, struct thread_trace *trace)
{
    for (int64_t index = 0; index < limit && log->threads[index].seen; index++) {
        struct traced_thread *thread = LIST_ADD(trace->threads);
        *thread = (struct traced_thread){index, log->threads[index].sm};
        add_xyz(&thread->block, log->threads[index].block);
        add_xyz(&thread->thread, log->threads[index].thread);
    }
}

/* The first of the launches with the most threads. */
static const struct action *traced_action(const struct program *program)
{
    const struct action *largest = NULL;
    LIST_EACH(item, program->actions)
        if ((*item)->kernel && (!largest || volume((*item)->grid) * volume((*item)->block) >
                                                volume(largest->grid) * volume(largest->block)))
            largest = *item;
    return largest;
}

static int check_count(const struct action *action, const struct mapped_launch *launch,
                       struct error *err)
{
    uint64_t blocks = volume(action->grid), threads = blocks * volume(action->block);
    if ((uint64_t)launch->spread.blocks == blocks && (uint64_t)launch->spread.threads == threads)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "%s was launched with %" PRIu64 " threads in %" PRIu64 " blocks, but %" PRId64
                     " in %" PRId64 " were counted, so it writes outside its buffers or launches "
                     "kernels itself",
                     launch->name, threads, blocks, launch->spread.threads, launch->spread.blocks);
}

static int read_log(const struct mapping *mapping, const struct action *action,
                    struct mapped_launch *launch, struct error *err)
{
    const struct options *options = mapping->options;
    struct sm_map *map = mapping->result->placement;
    const void *log;
    TRY(gpu_read(mapping->program->device, mapping->log, sizeof(struct start_log), &log, err));
    uint64_t first_ns = read_spread(log, launch);
    uint64_t listed = options->trace_blocks < 0 ? TRACE_BLOCKS_DEFAULT : options->trace_blocks;
    TRY(check_count(action, launch, err));
    spread_finish(&launch->spread, map->sm_count);
    read_starts(log, MIN(listed, STARTS_LIMIT / mapping->program->actions.count), first_ns, launch);
    if (action == traced_action(mapping->program)) {
        map->trace.launch = launch - map->launches.items;
        read_trace(log, options->trace_threads < 0 ? TRACE_THREADS_DEFAULT : options->trace_threads,
                   &map->trace);
    }
    return 0;
}

static int run_step(const struct mapping *mapping, const struct action *action, bool keep,
                    struct error *err)
{
    struct action copy, *steps[] = {&copy};
    struct program single = *mapping->program;
    CUstream stream = gpu_stream_of(&single);
    single.actions.items = steps;
    single.actions.count = 1;
    TRY(copy_action(mapping, action, &copy, err));
    CU(cuMemsetD8Async, mapping->log, 0, sizeof(struct start_log), stream);
    TRY(gpu_issue_steps(&single, stream, err));
    CU(cuCtxSynchronize);
    if (!keep || !action->kernel)
        return 0;
    struct mapped_launch *launch = LIST_ADD(mapping->result->placement->launches);
    TRY(describe_launch(mapping, action, &copy, launch, err));
    return read_log(mapping, action, launch, err);
}

/* The copy has variables of its own. */
static int fill_symbols(const struct mapping *mapping, struct error *err)
{
    LIST_EACH(fill, mapping->program->symbol_fills) {
        CUdeviceptr address;
        CU(cuModuleGetGlobal, &address, NULL, mapping->module, fill->mangled);
        if (fill->from->size)
            CU(cuMemcpyDtoDAsync, address, fill->from->address, fill->from->size,
               gpu_stream_of(mapping->program));
    }
    return 0;
}

/* Outputs are poisoned, so that what is there afterwards is the copy's work. */
static int run_steps(const struct mapping *mapping, bool keep, struct error *err)
{
    struct program *program = mapping->program;
    if (keep)
        TRY(buffers_poison_outputs(program->buffers, err));
    TRY(gpu_prepare_launch(program, mapping->options->cache, gpu_stream_of(program), err));
    TRY(fill_symbols(mapping, err));
    LIST_EACH(action, program->actions)
        TRY(run_step(mapping, *action, keep, err));
    CU(cuCtxSynchronize);
    return gpu_collect_outputs(program, mapping->module, err);
}

int gpu_map(struct program *program, const struct options *options, struct result *result,
            struct error *err)
{
    struct mapping mapping = {program, options, result};
    if (!traced_action(program))
        return error_set(err, ERROR_INVALID, "the variant launches no kernel here");
    if (gpu_load_instrumented(program, &mapping.module, err) < 0)
        return error_prefix(err, "a placement needs an instrumented copy of the kernel");
    CU(cuModuleGetGlobal, &mapping.log, NULL, mapping.module, START_LOG_SYMBOL);
    /* A first launch waits for its code to arrive, which would show as late starts. */
    for (int64_t launch = 0; launch < (options->warmup < 0 ? 1 : options->warmup); launch++)
        TRY(run_steps(&mapping, false, err));
    return run_steps(&mapping, true, err);
}
