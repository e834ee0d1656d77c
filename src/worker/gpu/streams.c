/* Finds out whether a program can be timed behind a held stream, or must be fenced. */
#include "base/clock.h"
#include "worker/gpu/gpu.h"

enum {
    TRIALS = 3,
    ESCAPE_WAIT_NS = 500000,
    PEEK_BYTES = 4096,
    UNSEEN_WORK_NS = 15000, /* well above the noise in a wait for the device */
};

static int sample_once(struct program *program, enum clock_kind clock, bool empty, int64_t *time_ns,
                       struct error *err)
{
    SCOPED(samples_clear) struct samples samples = {0};
    TRY(gpu_sample(program, &(struct batch){clock, CACHE_HOT, 1, empty}, &samples.wall, err));
    *time_ns = samples.wall.items[0];
    return 0;
}

/* The hold expires if the program waits for the GPU. Once could be the host's scheduler. */
static int find_waiting(struct program *program, bool *waits, struct error *err)
{
    int64_t ignored;
    *waits = true;
    for (int trial = 0; trial < 2 && *waits; trial++) {
        TRY(sample_once(program, CLOCK_KIND_WALL, false, &ignored, err));
        *waits = gpu_of(program->device)->flags->expired;
    }
    return 0;
}

static bool waits_for_timer(const struct program *program, uint32_t stream_id)
{
    const struct gpu *gpu = gpu_of(program->device);
    return stream_id == gpu->stream_id || stream_id == gpu->default_stream_id ||
           (stream_id == gpu->thread_stream_id && gpu_stream_of(program) == CU_STREAM_LEGACY);
}

static int find_side_stream_in_trace(struct program *program, bool *found, struct error *err)
{
    int64_t ignored;
    TRY(sample_once(program, CLOCK_KIND_GPU, false, &ignored, err));
    LIST_EACH(launch, program->launches)
        *found |= !waits_for_timer(program, launch->first.stream);
    return 0;
}

/* Both ends of everything that the program may write. */
static int peek_at_outputs(const struct program *program, struct text *bytes, struct error *err)
{
    PROGRAM_BUFFERS(buffer, program) {
        size_t size = MIN(buffer->memory.size, PEEK_BYTES);
        for (size_t end = 0; end < 2 && buffer->spec->role != ROLE_IN; end++) {
            const void *view;
            TRY(gpu_read(program->device,
                         buffer->memory.address + end * (buffer->memory.size - size), size, &view,
                         err));
            text_add_bytes(bytes, view, size);
        }
    }
    return 0;
}

static int peek_while_held(struct program *program, struct text *bytes, struct error *err)
{
    SCOPED(gpu_let_go) struct gpu *gpu = gpu_of(program->device);
    TRY(gpu_hold(gpu, gpu_stream_of(program), err));
    TRY(gpu_issue_steps(program, gpu_stream_of(program), err));
    /* Another process may have the GPU for now; once this has run, ours has had a turn. */
    TRY(gpu_launch_one_thread(gpu->empty, gpu->copy_stream, NULL, err));
    CU(cuStreamSynchronize, gpu->copy_stream);
    for (int64_t start_ns = clock_now_ns(); clock_now_ns() - start_ns < ESCAPE_WAIT_NS;)
        continue;
    return peek_at_outputs(program, bytes, err);
}

/* Work that does not wait for our stream writes its output while that stream is held. */
static int find_early_work(struct program *program, bool *found, struct error *err)
{
    SCOPED(text_clear) struct text before = {0};
    SCOPED(text_clear) struct text during = {0};
    LIST_EACH(buffer, *program->buffers)
        if (buffer->spec->role == ROLE_OUT) {
            TRY(buffer_poison(buffer, POISON_NAN, err));
            TRY(buffer_set_guards(buffer, buffer->guard, err));
        }
    TRY(gpu_restore_inputs(program, gpu_stream_of(program), err));
    CU(cuCtxSynchronize);
    TRY(peek_at_outputs(program, &before, err));
    TRY(peek_while_held(program, &during, err));
    CU(cuCtxSynchronize);
    *found = !gpu_of(program->device)->flags->expired &&
             memcmp(text_string(&before), text_string(&during), before.length) != 0;
    return 0;
}

/* Work that our stream does not wait for makes a fenced sample longer than a held one, by more
 * than the host's own share. */
static int find_late_work(struct program *program, bool *found, struct error *err)
{
    *found = true;
    for (int trial = 0; trial < TRIALS && *found; trial++) {
        int64_t held_ns, fenced_ns, floor_ns;
        program->fenced = false;
        TRY(sample_once(program, CLOCK_KIND_WALL, false, &held_ns, err));
        program->fenced = true;
        TRY(sample_once(program, CLOCK_KIND_WALL, true, &floor_ns, err));
        TRY(sample_once(program, CLOCK_KIND_WALL, false, &fenced_ns, err));
        int64_t host_ns = program->host_calls.items[program->host_calls.count - 1];
        *found = fenced_ns - floor_ns - host_ns > held_ns + held_ns / 10 + UNSEEN_WORK_NS;
    }
    return 0;
}

static int find_side_stream(struct program *program, bool waits, bool *found, struct error *err)
{
    *found = false;
    if (!program_has_host_code(program))
        return 0;
    if (program->device->tracing)
        return find_side_stream_in_trace(program, found, err);
    if (!waits)
        TRY(find_early_work(program, found, err));
    return waits || *found ? 0 : find_late_work(program, found, err);
}

int gpu_prepare_timing(struct program *program, struct result *result, struct error *err)
{
    bool waits, side_stream;
    program->fenced = false;
    TRY(find_waiting(program, &waits, err));
    program->fenced = true;
    TRY(find_side_stream(program, waits, &side_stream, err));
    program->fenced = waits || side_stream;
    program_forget_samples(program);
    if (waits)
        result_warn(
            result, "synchronises",
            "compare `gpu` times; or move waits, allocations and blocking copies into setup",
            "the variant waits for the GPU, or takes over 20 ms to queue its work, so wall time "
            "includes the host's part");
    if (side_stream)
        result_warn(result, "side_stream",
                    "launch on the \"stream\" argument, or compare `gpu` times",
                    "the variant works on a stream of its own; that work is timed in full, and "
                    "wall time includes the host's wait for it");
    return 0;
}
