#include "worker/placement.h"

#include "worker/check/head.h"
#include "worker/program/channel.h"

#include <math.h>

static void add_values(const struct buffer_spec *spec, const void *elements, size_t count,
                       bool before, struct thread_trace *trace)
{
    LIST_EACH(thread, trace->threads)
        if ((size_t)thread->index < count)
            *LIST_ADD(*(before ? &thread->before : &thread->values)) = (struct named_string){
                xstrdup(spec->name),
                dtype_format(spec->type,
                             (const char *)elements + thread->index * dtype_size(spec->type))};
}

static int trace_values(const struct verifier *verifier, struct thread_trace *trace,
                        struct error *err)
{
    LIST_EACH(buffer, *verifier->program->buffers) {
        const void *view;
        size_t valid;
        if (buffer->spec->role == ROLE_SCRATCH)
            continue;
        TRY(head_view(verifier->program, buffer, trace->threads.count, &view, &valid, err));
        add_values(buffer->spec, view, valid, false, trace);
        if (buffer->spec->role == ROLE_INOUT)
            add_values(buffer->spec,
                       workload_elements(verifier->workload, INPUTS_FIRST, buffer->index),
                       buffer->count, true, trace);
    }
    return 0;
}

/* The map describes the user's kernel only if the instrumented copy gives the right outputs too.
 * Without a truth they are not compared, since they may depend on where the threads ran. */
static int check_copy(struct verifier *verifier, struct error *err)
{
    struct finding finding;
    TRY(verify_last_launch(verifier, &finding, err));
    if (!finding.cause)
        return 0;
    AUTO(free) char *message = finding_message(&finding);
    return error_set(err, ERROR_INVALID,
                     "the kernel passed its check and its instrumented copy did not, so suspect a "
                     "race, or state kept between launches: %s",
                     message);
}

static void add_up(struct result *result)
{
    struct sm_map *map = result->placement;
    struct spread total = {0};
    LIST_EACH(launch, map->launches)
        for (size_t sm = 0; sm < launch->spread.threads_per_sm.count; sm++)
            spread_add(&total, sm, launch->spread.blocks_per_sm.items[sm],
                       launch->spread.threads_per_sm.items[sm]);
    spread_finish(&total, map->sm_count);
    result->threads_per_sm = total.threads_per_sm;
    result->blocks_per_sm = total.blocks_per_sm;
    map->threads = total.threads;
    map->blocks = total.blocks;
    map->sms_used = total.sms_used;
    map->imbalance = total.imbalance;
}

static int map_and_check(struct benchmark *benchmark, struct error *err)
{
    const struct options *options = &benchmark->session->job->options;
    struct program *program = benchmark->program;
    struct result *result = benchmark->result;
    if (!program->device->ops->map)
        return error_set(err, ERROR_INVALID, "the cpu has no SMs to map");
    channel_stage("mapping");
    result->placement = codec_new(&sm_map_codec);
    result->placement->sm_count = program->device->info.sm_count;
    TRY(program->device->ops->map(program, options, result, err));
    add_up(result);
    TRY(check_copy(&benchmark->verifier, err));
    TRY(trace_values(&benchmark->verifier, &result->placement->trace, err));
    channel_stage("checking again");
    return verify_after(&benchmark->verifier, options->cache, NAN, err);
}

bool placement_point(struct session *session, const struct point *point, struct result *result,
                     struct samples *samples)
{
    return benchmark_point_with(map_and_check, session, point, result, samples);
}
