#include "worker/program/workload.h"

#include "base/clock.h"
#include "worker/program/fill.h"

enum { TRANSFER_SAMPLES = 7 };
static const double transfer_budget_s = 0.02;

void outputs_clear(struct outputs *outputs)
{
    for (size_t i = 0; i < BUFFER_LIMIT; i++)
        host_array_clear(&outputs->values[i]);
    *outputs = (struct outputs){0};
}

void probes_clear(struct probes *probes)
{
    for (size_t i = 0; i < BUFFER_LIMIT; i++)
        host_array_clear(&probes->of[i].moves);
    *probes = (struct probes){0};
}

bool output_repeats(const struct outputs outputs[INPUT_SETS], size_t index)
{
    const struct host_array *first = &outputs[INPUTS_FIRST].values[index],
                            *fresh = &outputs[INPUTS_FRESH].values[index];
    return first->data && fresh->data && first->size == fresh->size &&
           host_equal(first->data, fresh->data, first->size);
}

void workload_free(struct workload *workload)
{
    if (!workload)
        return;
    for (size_t set = 0; set < INPUT_SETS; set++) {
        for (size_t i = 0; i < BUFFER_LIMIT; i++)
            host_array_clear(&workload->inputs[set][i]);
        outputs_clear(&workload->truth[set]);
        probes_clear(&workload->probes[set]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(workload->placements); i++)
        buffers_clear(&workload->placements[i].buffers);
    params_clear(&workload->names);
    free(workload->reference_name);
    free(workload->reference_failure);
    free(workload);
}

static int count_elements(struct workload *workload, struct error *err)
{
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        TRY(buffer_count(&workload->problem->buffers.items[i], &workload->names,
                         &workload->counts[i], err));
    return 0;
}

static int make_input(struct workload *workload, enum input_set set, size_t index,
                      struct error *err)
{
    const struct buffer_spec *spec = &workload->problem->buffers.items[index];
    struct host_array *array = &workload->inputs[set][index];
    if (!role_is_input(spec->role) || (set != INPUTS_FIRST && !fill_is_seeded(spec)))
        return 0;
    TRY(host_array_make(array, workload->counts[index] * dtype_size(spec->type), err));
    TRY(fill_buffer(workload->job, spec, &workload->names, workload->seed * INPUT_SETS + set,
                    array->data, workload->counts[index], err));
    host_array_seal(array);
    return 0;
}

int workload_new(const struct job *job, const struct problem *problem, const param_list *names,
                 struct workload **out, struct error *err)
{
    AUTO(workload_free) struct workload *workload = NEW(struct workload);
    workload->problem = problem;
    workload->job = job;
    workload->seed = (uint64_t)job->options.seed;
    params_set_all(&workload->names, names);
    TRY(count_elements(workload, err));
    for (enum input_set set = 0; set < INPUT_SETS; set++)
        for (size_t i = 0; i < problem->buffers.count; i++)
            TRY(make_input(workload, set, i, err));
    *out = STEAL(workload);
    return 0;
}

const void *workload_input(const struct workload *workload, enum input_set set, size_t index)
{
    return workload->inputs[set][index].data ?: workload->inputs[INPUTS_FIRST][index].data;
}

bool workload_has_fresh_inputs(const struct workload *workload)
{
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        if (workload->inputs[INPUTS_FRESH][i].size)
            return true;
    return false;
}

int workload_write_inputs(const struct workload *workload, enum input_set set, buffer_list *buffers,
                          struct error *err)
{
    LIST_EACH(buffer, *buffers)
        if (role_is_input(buffer->spec->role))
            TRY(buffer_write(buffer, workload_input(workload, set, buffer->index), err));
    return 0;
}

int workload_give_inputs(const struct workload *workload, enum input_set set,
                         struct program *program, struct error *err)
{
    TRY(workload_write_inputs(workload, set, program->buffers, err));
    return program_renew_setup(program, err);
}

/* The median of a few copies of all the inputs, or of all the outputs. */
static int time_transfer(struct device *device, const buffer_list *buffers, bool to_device,
                         struct transfer *transfer, struct error *err)
{
    struct memory memories[BUFFER_LIMIT];
    int64_t samples[TRANSFER_SAMPLES];
    size_t count = 0, taken = 0;
    LIST_EACH(buffer, *buffers)
        if (buffer->count && (to_device ? role_is_input : role_is_output)(buffer->spec->role)) {
            memories[count++] = buffer->memory;
            transfer->bytes += (int64_t)buffer->memory.size;
        }
    if (count == 0)
        return 0;
    int64_t start_ns = clock_now_ns();
    while (taken < TRANSFER_SAMPLES &&
           (taken < 3 || clock_seconds_since(start_ns) < transfer_budget_s)) {
        double time_ns;
        TRY(device->ops->time_transfer(device, memories, count, to_device, &time_ns, err));
        samples[taken++] = (int64_t)time_ns;
    }
    transfer->time_ns = summarise(samples, taken, 0).p50_ns;
    transfer->gbps = (double)transfer->bytes / transfer->time_ns;
    return 0;
}

int workload_place(struct workload *workload, struct device *device, struct placement **out,
                   struct error *err)
{
    struct placement *placement = *out = &workload->placements[device->info.kind];
    if (placement->ready)
        return 0;
    buffers_clear(&placement->buffers);
    *placement = (struct placement){0};
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        TRY(buffers_add(&placement->buffers, device, &workload->problem->buffers.items[i],
                        workload->counts[i], 0, err));
    if (device->ops->time_transfer) {
        TRY(time_transfer(device, &placement->buffers, true, &placement->h2d, err));
        TRY(time_transfer(device, &placement->buffers, false, &placement->d2h, err));
    }
    placement->ready = true;
    return 0;
}

int workload_program(struct workload *workload, struct device *device, struct loaded_plugin *plugin,
                     const struct variant *variant, const param_list *params,
                     struct program **program, struct error *err)
{
    struct placement *placement;
    TRY(variant_check(variant, workload->problem, err));
    if (device->ops->await_ready)
        device->ops->await_ready(device);
    TRY(workload_place(workload, device, &placement, err));
    *program =
        program_new(workload->job, device, plugin, variant, &workload->names, &placement->buffers);
    params_set_all(&(*program)->names, &variant->params);
    params_set_all(&(*program)->names, params);
    /* Setup may look at the inputs, and must not find another variant's leavings there. */
    return workload_write_inputs(workload, INPUTS_FIRST, &placement->buffers, err);
}
