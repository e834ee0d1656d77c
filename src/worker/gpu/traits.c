/* Finds out what a program does that bears on how it can be timed; see enum trait. Traced samples
 * show their streams and overlap by themselves, and an event of the whole context shows work that
 * ends late. Where there is neither, the program is probed for work that starts early or ends late. */
#include "base/clock.h"
#include "worker/gpu/gpu.h"

enum {
    TRIALS = 3,
    ESCAPE_WAIT_NS = 500000,
    PEEK_BYTES = 4096,
    UNSEEN_WORK_NS = 15000, /* well above the noise in a wait for the device */
};

static int sample_once(struct program *program, enum trace_kind trace, bool fenced, bool empty,
                       int64_t *time_ns, struct error *err)
{
    SCOPED(samples_clear) struct samples samples = {0};
    TRY(gpu_take(program, &(struct batch){CLOCK_KIND_WALL, CACHE_HOT, 1, empty}, trace, fenced,
                 &samples.wall, err));
    *time_ns = samples.wall.items[0];
    return 0;
}

/* The hold expires if the program waits for the GPU. Once could be the host's scheduler. */
static int find_waiting(struct program *program, struct error *err)
{
    for (int trial = 0; trial < 2; trial++) {
        int64_t launch_ns;
        TRY(sample_once(program, TRACE_OFF, false, false, &launch_ns, err));
        program->plan.launch_ns = (double)launch_ns;
        if (!gpu_of(program->device)->flags->expired)
            return 0;
    }
    program->plan.traits |= TRAIT_WAITS;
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
    clock_spin_until(clock_now_ns() + ESCAPE_WAIT_NS);
    return peek_at_outputs(program, bytes, err);
}

/* Work that does not wait for our stream writes its output while that stream is held. */
static int find_early_work(struct program *program, bool *found, struct error *err)
{
    SCOPED(text_clear) struct text before = {0};
    SCOPED(text_clear) struct text during = {0};
    TRY(buffers_poison_outputs(program->buffers, err));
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
        TRY(sample_once(program, TRACE_OFF, false, false, &held_ns, err));
        TRY(sample_once(program, TRACE_OFF, true, true, &floor_ns, err));
        TRY(sample_once(program, TRACE_OFF, true, false, &fenced_ns, err));
        const sample_list *host_calls = &program->notes.host_calls;
        int64_t host_ns = host_calls->items[host_calls->count - 1];
        *found = fenced_ns - floor_ns - host_ns > held_ns + held_ns / 10 + UNSEEN_WORK_NS;
    }
    return 0;
}

static int probe_for_side_stream(struct program *program, struct error *err)
{
    bool found;
    TRY(find_early_work(program, &found, err));
    if (!found)
        TRY(find_late_work(program, &found, err));
    program->plan.traits |= found ? TRAIT_SIDE_STREAM : 0;
    return 0;
}

static int launch_to_find_traits(struct program *program, struct error *err)
{
    const struct gpu *gpu = gpu_of(program->device);
    int64_t ignored;
    if (!(program->plan.traits & TRAIT_WAITS))
        TRY(find_waiting(program, err));
    if (!program_has_host_code(program))
        return 0;
    if (gpu->device.tracing)
        return sample_once(program, TRACE_CONCURRENT, gpu_is_fenced(program), false, &ignored, err);
    return gpu->watches_streams || gpu_is_fenced(program) ? 0 : probe_for_side_stream(program, err);
}

/* What happens in under a tenth of the samples does not reach their estimate, and may be chance. */
static bool is_common(size_t count, const struct sample_notes *notes)
{
    return count >= 3 && 10 * count > notes->count;
}

int gpu_find_traits(struct program *program, struct error *err)
{
    struct sample_notes timed = program->notes;
    program->plan.traits |= (is_common(timed.late_count, &timed) ? TRAIT_WAITS : 0) |
                            (is_common(timed.side_count, &timed) ? TRAIT_SIDE_STREAM : 0);
    /* A manifest's own launches are the same every time. */
    if (timed.count && !program_has_host_code(program))
        return 0;
    program->notes = (struct sample_notes){0};
    int status = launch_to_find_traits(program, err);
    sample_notes_clear(&program->notes);
    program->notes = timed;
    return status;
}
