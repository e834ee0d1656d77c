/* One launch of the saved kernel, on memory that is set for it and judged afterwards.
 *
 * A kernel that is given spoiled memory may write anywhere. If that changes the copies that it is judged by, they are
 * loaded again. It may also fault, which ends the context, or may never end. Either way the process
 * ends. Before each launch, its tag is written at the end of the file KEY.fatal, and that is cut off again only when
 * the process is done with the launch. So the next process finds there each trial that it must not repeat. */
#include "base/clock.h"
#include "record/replayer/replay.h"

#include <fcntl.h>
#include <unistd.h>

enum { PASS_THREADS = 256, PASS_BLOCKS = 1024 };
/* A launch on spoiled memory is given up sooner. That only keeps some memory that is not needed, whereas giving up
 * on the true launch loses the recording. */
enum { REPLAY_LIMIT_S = 60, SPOILED_LIMIT_S = 2, SPOILED_SLOWDOWN_LIMIT = 20 };

static bool is_true_launch(uint64_t tag)
{
    return tag == TAG_MOVED || tag == TAG_UNMOVED;
}

static int begin_risk(const struct replay *replay, uint64_t tag, struct error *err)
{
    if (pwrite(replay->fatal_fd, &tag, sizeof(tag),
               (off_t)(replay->fatal_tags.count * sizeof(tag))) != sizeof(tag))
        return error_errno(err, "cannot write in %s", replay->spool);
    return 0;
}

int trials_open(struct replay *replay, struct error *err)
{
    AUTO(free) char *path = spool_path(replay->spool, replay->key, ".fatal");
    replay->fatal_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (replay->fatal_fd < 0)
        return error_errno(err, "cannot create %s", path);
    for (uint64_t tag; read(replay->fatal_fd, &tag, sizeof(tag)) == sizeof(tag);)
        *LIST_ADD(replay->fatal_tags) = tag;
    return begin_risk(replay, TAG_LOADING, err);
}

void trials_close(struct replay *replay)
{
    if (replay->fatal_fd >= 0 &&
        ftruncate(replay->fatal_fd, (off_t)(replay->fatal_tags.count * sizeof(uint64_t))) == 0)
        fd_close(&replay->fatal_fd);
}

bool trial_is_fatal(const struct replay *replay, uint64_t tag)
{
    LIST_EACH(fatal, replay->fatal_tags)
        if (*fatal == tag)
            return true;
    return false;
}

static uint8_t *on_gpu(CUdeviceptr address)
{
    return (uint8_t *)address; // NOLINT(performance-no-int-to-ptr): the kernel takes pointers
}

/* One for each piece; one for the gap that a shift opens, which must stay untouched; and one that only
 * looks, which sums the copies from before and after. */
static void list_passes(const struct replay *replay, struct piece_pass *passes)
{
    struct piece_pass *gap = &passes[replay->pieces.count];
    gap[0] = (struct piece_pass){.unit = 1};
    gap[1] = (struct piece_pass){on_gpu(replay->copies[COPY_BEFORE]),
                                 .size = 2 * replay->copy_bytes, .unit = GROUP_BYTES};
    LIST_EACH(piece, replay->pieces) {
        struct piece_pass *pass = &passes[piece - replay->pieces.items];
        *pass = piece->pass;
        pass->work = on_gpu(arena_address(replay, piece, COPY_WORK) + piece->shift);
        pass->before = on_gpu(arena_address(replay, piece, COPY_BEFORE));
        pass->after = on_gpu(arena_address(replay, piece, COPY_AFTER));
        pass->found = (struct piece_findings){0};
        if (piece->shift && !gap->size)
            *gap = (struct piece_pass){pass->work - piece->shift, .size = piece->shift,
                                       .keep_to = piece->shift, .unit = 1};
    }
}

/* Sets the pieces for a trial, or looks at them and fills in what each pass found. */
static int run_passes(struct replay *replay, struct piece_pass *passes, int compares,
                      struct error *err)
{
    size_t count = replay->pieces.count + 1 + compares,
           blocks = howmany(replay->copy_bytes, (size_t)PASS_THREADS * GROUP_BYTES);
    list_passes(replay, passes);
    CU(cuMemcpyHtoDAsync, replay->passes, passes, count * sizeof(*passes), NULL);
    CU(cuLaunchKernel, replay->pass_kernel, (unsigned)MIN(blocks, PASS_BLOCKS), (unsigned)count, 1,
       PASS_THREADS, 1, 1, 0, NULL, (void *[]){&replay->passes, &compares}, NULL);
    if (compares)
        CU(cuMemcpyDtoHAsync, passes, replay->passes, count * sizeof(*passes), NULL);
    CU(cuCtxSynchronize);
    return 0;
}

static int copy_variables(const struct replay *replay, bool into_module, struct error *err)
{
    LIST_EACH(piece, replay->pieces) {
        CUdeviceptr own = piece->region->variable_address,
                    copy = arena_address(replay, piece, COPY_WORK);
        if (own)
            CU(cuMemcpyDtoDAsync, into_module ? own : copy, into_module ? copy : own,
               piece->pass.size, NULL);
    }
    return 0;
}

static int launch(const struct replay *replay, struct error *err)
{
    const struct launch_shape *shape = &replay->launch.facts.shape;
    SCOPED(text_clear) struct text bytes = {0};
    AUTO(free) void **arguments = xcalloc(replay->entry.parameters.count + 1, sizeof(void *));
    text_add_bytes(&bytes, replay->launch.arguments.data, replay->launch.arguments.length);
    LIST_EACH(pointer, replay->pointers) {
        const struct memory_piece *piece = piece_of(replay, pointer);
        CUdeviceptr moved = arena_address(replay, piece, COPY_WORK) + piece->shift +
                            (pointer->address - piece->start);
        memcpy(bytes.data + pointer->offset, &moved, sizeof(moved));
    }
    for (size_t i = 0; i < replay->entry.parameters.count; i++)
        arguments[i] = bytes.data + replay->entry.parameters.items[i].offset;
    CUlaunchAttribute attributes[] = {
        {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = shape->cooperative},
        {CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
         .value.clusterDim = {shape->cluster[0], shape->cluster[1], shape->cluster[2]}}};
    CUlaunchConfig config = {
        shape->grid[0],  shape->grid[1],           shape->grid[2],      shape->block[0],
        shape->block[1], shape->block[2],          shape->shared_bytes, NULL,
        attributes,      shape->cluster[0] ? 2 : 1};
    CU(cuLaunchKernelEx, &config, replay->kernel, arguments, NULL);
    return 0;
}

static int launch_with_deadline(struct replay *replay, uint64_t tag, struct error *err)
{
    CU(cuCtxSynchronize);
    TRY(begin_risk(replay, tag, err));
    int64_t start_ns = clock_now_ns();
    alarm(is_true_launch(tag)
              ? REPLAY_LIMIT_S
              : SPOILED_LIMIT_S + (unsigned)(SPOILED_SLOWDOWN_LIMIT * replay->launch_s));
    int status =
        launch(replay, err) < 0 ? -1 : driver_check(driver.cuCtxSynchronize(), "the replay", err);
    alarm(0);
    if (is_true_launch(tag))
        replay->launch_s = fmax(replay->launch_s, clock_seconds_since(start_ns));
    return status < 0 ? -1 : begin_risk(replay, TAG_LOADING, err);
}

static bool matches(const struct piece_pass *pass)
{
    return pass->match == MATCH_ANY_ORDER ? !pass->found.order_sum
                                          : pass->match == MATCH_NONE || !pass->found.wrong;
}

int trial_run(struct replay *replay, uint64_t tag, bool *reproduces, struct error *err)
{
    size_t count = replay->pieces.count + 1;
    AUTO(free) struct piece_pass *passes = xcalloc(count + 1, sizeof(*passes));
    if (!replay->intact_sum) {
        TRY(run_passes(replay, passes, true, err));
        replay->intact_sum = passes[count].found.place_sum;
    }
    TRY(run_passes(replay, passes, false, err));
    TRY(copy_variables(replay, true, err));
    TRY(launch_with_deadline(replay, tag, err));
    TRY(copy_variables(replay, false, err));
    TRY(run_passes(replay, passes, true, err));
    bool is_intact = *reproduces = passes[count].found.place_sum == replay->intact_sum;
    for (size_t i = 0; i < count; i++)
        *reproduces &= matches(&passes[i]);
    LIST_EACH(piece, replay->pieces)
        piece->pass.found = passes[piece - replay->pieces.items].found;
    if (!is_intact && is_true_launch(tag))
        return error_set(err, ERROR_CONFLICT, "its replay writes outside its memory");
    return is_intact ? 0 : arena_load(replay, replay->has_moved_pointers, err);
}
