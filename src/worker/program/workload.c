#include "worker/program/workload.h"

#include "base/clock.h"
#include "worker/program/fill.h"
#include "worker/program/memory_limit.h"
#include "worker/program/pointers.h"
#include "worker/program/python.h"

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
            input_clear(&workload->inputs[set][i]);
        outputs_clear(&workload->truth[set]);
        probes_clear(&workload->probes[set]);
    }
    workload_put_aside(workload);
    params_clear(&workload->names);
    free(workload->truth_name);
    free(workload);
}

void workload_free_buffers(struct workload *workload, enum runs_on kind)
{
    buffers_clear(&workload->on_device[kind].buffers);
    workload->on_device[kind].ready = false;
}

void workload_put_aside(struct workload *workload)
{
    workload_free_buffers(workload, RUNS_ON_GPU);
    workload_free_buffers(workload, RUNS_ON_CPU);
    for (size_t set = 0; set < INPUT_SETS; set++) {
        if (!workload->truth_name)
            outputs_clear(&workload->truth[set]);
        if (!workload->truth_name || !workload->probes[set].are_full)
            probes_clear(&workload->probes[set]);
    }
    string_replace(&workload->reference_name, NULL);
    string_replace(&workload->reference_failure, NULL);
    workload->job = NULL;
    workload->problem = NULL;
    workload->reference = NULL;
    workload->has_truth = false;
}

size_t workload_bytes(const struct workload *workload)
{
    size_t bytes = sizeof(*workload);
    for (size_t set = 0; set < INPUT_SETS; set++)
        for (size_t i = 0; i < BUFFER_LIMIT; i++)
            bytes += workload->inputs[set][i].whole.size + workload->inputs[set][i].head.size +
                     workload->truth[set].values[i].size + workload->probes[set].of[i].moves.size;
    return bytes;
}

/* A fill names its data set by an id, which is a digest of the contents. */
void workload_key(const struct job *job, const struct problem *problem, const param_list *names,
                  char key[DIGEST_HEX_SIZE])
{
    AUTO(free) char *definition = codec_to_string(&problem_codec, problem);
    AUTO(free) char *sizes = codec_to_string(MAP_OF(&codec_int), names);
    AUTO(free) char *all = xasprintf("%s %s %lld", definition, sizes, (long long)job->options.seed);
    digest_hex(all, strlen(all), key);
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
    if (!role_is_input(spec->role) || (set != INPUTS_FIRST && !fill_is_seeded(spec)))
        return 0;
    struct input *input = &workload->inputs[set][index];
    uint64_t seed = workload->seed * INPUT_SETS + set + workload->unseen_count;
    if (!spec->is_made)
        return input_make(workload->job, spec, &workload->names, seed, workload->counts[index],
                          input, err);
    *input = (struct input){workload->counts[index], {spec->type}};
    TRY(host_array_make(&input->whole, input->count * dtype_size(spec->type), err));
    TRY(python_make_input(workload->problem, spec, seed, &input->whole, err));
    host_array_seal(&input->whole);
    return 0;
}

int workload_new(const struct job *job, const struct problem *problem, const param_list *names,
                 struct workload **out, struct error *err)
{
    AUTO(workload_free) struct workload *workload = NEW(struct workload);
    workload_key(job, problem, names, workload->key);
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

int workload_make_unseen(struct workload *workload, struct error *err)
{
    size_t made_bytes = 0;
    LIST_EACH(spec, workload->problem->buffers)
        if (spec->is_made)
            made_bytes +=
                workload->counts[spec - workload->problem->buffers.items] * dtype_size(spec->type);
    /* Python holds its own copy of what it makes, until all of it has been handed over. */
    TRY(memory_limit_check(2 * made_bytes, err));
    workload->unseen_count++;
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        TRY(make_input(workload, INPUTS_UNSEEN, i, err));
    return 0;
}

void workload_clear_unseen(struct workload *workload)
{
    for (size_t i = 0; i < BUFFER_LIMIT; i++)
        input_clear(&workload->inputs[INPUTS_UNSEEN][i]);
}

struct input *workload_input(const struct workload *workload, enum input_set set, size_t index)
{
    bool has_own = input_head(&workload->inputs[set][index]);
    return (struct input *)&workload->inputs[has_own ? set : INPUTS_FIRST][index];
}

int workload_hold_inputs(struct workload *workload, enum input_set set, struct error *err)
{
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        if (role_is_input(workload->problem->buffers.items[i].role))
            TRY(input_hold(workload_input(workload, set, i), err));
    return 0;
}

const void *workload_elements(const struct workload *workload, enum input_set set, size_t index)
{
    return workload_input(workload, set, index)->whole.data;
}

bool workload_has_fresh_inputs(const struct workload *workload)
{
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        if (workload->inputs[INPUTS_FRESH][i].count)
            return true;
    return false;
}

int workload_write_inputs(struct workload *workload, enum input_set set, buffer_list *buffers,
                          struct error *err)
{
    LIST_EACH(buffer, *buffers)
        if (role_is_input(buffer->spec->role))
            TRY(input_write(workload_input(workload, set, buffer->index), buffer, err));
    return 0;
}

int workload_give_inputs(struct workload *workload, enum input_set set, struct program *program,
                         struct error *err)
{
    TRY(workload_write_inputs(workload, set, program->buffers, err));
    return program_renew_setup(program, err);
}

/* The median of a few copies of all the inputs, or of all the outputs; one, if that takes long. */
static int time_transfer(struct device *device, const buffer_list *buffers, bool to_device,
                         struct transfer *transfer, struct error *err)
{
    struct memory memories[BUFFER_LIMIT];
    int64_t samples[TRANSFER_SAMPLES];
    size_t count = 0, taken = 0;
    *transfer = (struct transfer){0};
    LIST_EACH(buffer, *buffers)
        if (buffer->count && (to_device ? role_is_input : role_is_output)(buffer->spec->role)) {
            memories[count++] = buffer->memory;
            transfer->bytes += (int64_t)buffer->memory.size;
        }
    if (count == 0)
        return 0;
    int64_t start_ns = clock_now_ns();
    while (taken < TRANSFER_SAMPLES &&
           (taken == 0 || clock_seconds_since(start_ns) < transfer_budget_s)) {
        double time_ns;
        TRY(device->ops->time_transfer(device, memories, count, to_device, &time_ns, err));
        samples[taken++] = (int64_t)time_ns;
    }
    transfer->time_ns = summarise(samples, taken, 0).p50_ns;
    transfer->gbps = (double)transfer->bytes / transfer->time_ns;
    return 0;
}

int workload_allocate(struct workload *workload, struct device *device, struct device_buffers **out,
                      struct error *err)
{
    struct device_buffers *allocated = *out = &workload->on_device[device->info.kind];
    if (allocated->ready)
        return 0;
    buffers_clear(&allocated->buffers);
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        TRY(buffers_add(&allocated->buffers, device, &workload->problem->buffers.items[i],
                        workload->counts[i], 0, err));
    if (device->ops->time_transfer) {
        TRY(time_transfer(device, &allocated->buffers, true, &allocated->h2d, err));
        TRY(time_transfer(device, &allocated->buffers, false, &allocated->d2h, err));
    }
    allocated->ready = true;
    return 0;
}

int workload_program(struct workload *workload, struct device *device, struct loaded_plugin *plugin,
                     const struct variant *variant, const param_list *params,
                     struct program **program, struct error *err)
{
    struct device_buffers *allocated;
    TRY(variant_check(variant, workload->problem, err));
    if (device->ops->await_ready)
        device->ops->await_ready(device);
    TRY(workload_allocate(workload, device, &allocated, err));
    *program =
        program_new(workload->job, device, plugin, variant, &workload->names, &allocated->buffers);
    (*program)->problem = workload->problem;
    params_set_all(&(*program)->names, &variant->params);
    params_set_all(&(*program)->names, params);
    TRY(pointers_relocate(workload, &allocated->buffers, err));
    /* Setup may look at the inputs, and must not find another variant's leavings there. */
    return workload_write_inputs(workload, INPUTS_FIRST, &allocated->buffers, err);
}

int workload_load_reference(struct workload *workload, struct program **program, struct error *err)
{
    TRY(workload_program(workload, workload->reference_device, workload->reference_code,
                         workload->reference, &(param_list){0}, program, err));
    (*program)->is_untimed = true;
    return program_load(*program, workload->seed, err);
}
