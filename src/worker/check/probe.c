/* A probe is a run of the reference on inputs that are each moved by a rounding or two, at random.
 * An element's sensitivity is how far it moves in the probes, over how far the inputs did. It is
 * the size of the numbers that went into the element: about the element's own size for a product,
 * the size of the terms for a sum that cancels, and zero for a mask.
 *
 * One more run changes a single input, and counts the elements that follow it. That tells how many
 * values go into each element where the buffers' sizes do not, as for a softmax over long rows.
 *
 * The rounding that a long f32 sum may have is as large as the effect of inputs that have lost half
 * their digits. So for an output of a few elements, a last run finds what such inputs would give. */
#include "worker/check/probe.h"

#include "worker/check/read_outputs.h"
#include "worker/check/values.h"
#include "worker/program/channel.h"
#include "worker/program/fill.h"
#include "worker/program/memory_limit.h"

#include <math.h>

enum { PROBES = 4, PROBES_OF_FEW = 8, LEAST_PROBES = 2, BLOCK = 512 };

/* Of a point's deadline, for the probes of one set of inputs. */
static const double time_share = 0.2;

struct prober {
    struct workload *workload;
    enum input_set set;
    struct program *reference;
    double step;             /* the least relative move of an input */
    struct host_array moved; /* room for the largest input */
    struct outputs outputs;  /* of the latest run */
};

static void prober_clear(struct prober *prober)
{
    program_free(prober->reference);
    host_array_clear(&prober->moved);
    outputs_clear(&prober->outputs);
}

/* A rounding or two of an fp8 number is no small move. */
static bool has_small_steps(enum dtype type)
{
    return dtype_is_float(type) && !dtype_is_fp8(type);
}

static bool is_float_output(const struct buffer_spec *spec)
{
    return role_is_output(spec->role) && has_small_steps(spec->type);
}

/* Whole numbers may be indices, flags or masks, whose meaning a small move would change. */
static bool may_move(const struct prober *prober, const struct buffer *buffer)
{
    double sizes[SAMPLE_SIZE];
    if (!role_is_input(buffer->spec->role) || !has_small_steps(buffer->spec->type))
        return false;
    size_t found = values_sample_sizes(
        buffer->spec->type, workload_elements(prober->workload, prober->set, buffer->index),
        buffer->count, sizes);
    for (size_t i = 0; i < found; i++)
        if (sizes[i] != floor(sizes[i]))
            return true;
    return false;
}

struct move {
    enum dtype type;
    const char *from;
    char *to;
    double step;
    uint64_t key;
    struct value_range range; /* of `from` */
};

/* The reference may use a value to index a table, so none leaves the range that it has been given. Only
 * in a range too narrow for either move does a value go towards zero. */
static double move_within_range(const struct move *move, double value, double share)
{
    double low = MIN(move->range.low, value), high = MAX(move->range.high, value);
    double first = value * (1 + share), second = value * (1 - share);
    return first >= low && first <= high     ? first
           : second >= low && second <= high ? second
                                             : value * (1 - fabs(share));
}

/* By one to three steps, up or down. */
static void move_part(void *context, size_t part, size_t start, size_t end)
{
    const struct move move = *(const struct move *)context;
    size_t size = dtype_size(move.type);
    for (size_t at = start; at < end; at += BLOCK) {
        double values[BLOCK];
        size_t count = MIN(BLOCK, end - at);
        dtype_load(move.type, move.from + at * size, values, count);
        for (size_t i = 0; i < count; i++) {
            double random = (double)(int32_t)fill_random_bits(move.key, at + i) * 0x1p-30;
            values[i] =
                move_within_range(&move, values[i], move.step * (random + copysign(1, random)));
        }
        dtype_store(move.type, values, move.to + at * size, count);
    }
}

static int run_reference(struct prober *prober, struct error *err)
{
    TRY(program_renew_setup(prober->reference, err));
    TRY(prober->reference->device->ops->run(prober->reference, err));
    return outputs_copy(prober->reference, &prober->outputs, err);
}

struct movement {
    enum dtype type;
    const char *truth, *probed;
    double *moves, weight;
    size_t followers[PART_LIMIT]; /* the elements that moved by more than a few roundings */
};

static void add_movement(void *context, size_t part, size_t start, size_t end)
{
    struct movement *movement = context;
    size_t size = dtype_size(movement->type), followers = 0;
    double noise = 8 * rounding_unit(movement->type);
    for (size_t at = start; at < end; at += BLOCK) {
        double truth[BLOCK], probed[BLOCK];
        size_t count = MIN(BLOCK, end - at);
        dtype_load(movement->type, movement->truth + at * size, truth, count);
        dtype_load(movement->type, movement->probed + at * size, probed, count);
        for (size_t i = 0; i < count; i++) {
            double distance = fabs(probed[i] - truth[i]);
            followers += distance > noise * fabs(truth[i]);
            if (isfinite(distance))
                movement->moves[at + i] += movement->weight * distance;
        }
    }
    movement->followers[part] = followers;
}

/* Adds each element's distance from the truth to its sensitivity, with a weight. Returns how many
 * elements moved. An output whose length has changed no longer lines up, and adds nothing. */
static size_t compare_with_truth(struct prober *prober, const struct buffer *buffer, double weight)
{
    const struct outputs *truth = &prober->workload->truth[prober->set];
    size_t index = buffer->index, followers = 0;
    struct movement movement = {buffer->spec->type, truth->values[index].data,
                                prober->outputs.values[index].data,
                                prober->workload->probes[prober->set].of[index].moves.data, weight};
    if (prober->outputs.valid[index] == truth->valid[index])
        host_parallel(truth->valid[index], add_movement, &movement);
    for (size_t part = 0; part < PART_LIMIT; part++)
        followers += movement.followers[part];
    return followers;
}

static int take_probe(struct prober *prober, size_t number, size_t total, struct error *err)
{
    LIST_EACH(buffer, *prober->reference->buffers) {
        struct move move = {
            buffer->spec->type, workload_elements(prober->workload, prober->set, buffer->index),
            prober->moved.data, prober->step, fill_random_bits(number, buffer->index + 1)};
        if (!may_move(prober, buffer))
            continue;
        move.range = values_sample_range(move.type, move.from, buffer->count);
        host_parallel(buffer->count, move_part, &move);
        TRY(buffer_write(buffer, move.to, err));
    }
    TRY(run_reference(prober, err));
    /* A sum of many such moves is normal, and its mean distance is 1.66 steps. */
    LIST_EACH(buffer, *prober->reference->buffers)
        if (is_float_output(buffer->spec))
            compare_with_truth(prober, buffer, 1 / (1.66 * prober->step * (double)total));
    return 0;
}

/* Replaces a small value, well inside the buffer, with the largest of a sample. So the input stays
 * within the range that the reference has already been given. */
static int change_one_value(struct prober *prober, struct buffer *buffer, struct error *err)
{
    enum dtype type = buffer->spec->type;
    const void *given = workload_elements(prober->workload, prober->set, buffer->index);
    size_t start = buffer->count * 3 / 8, low = start, high = 0, size = dtype_size(type);
    for (size_t i = start; i < MIN(start + 16, buffer->count); i++)
        low = value_at(type, given, i) < value_at(type, given, low) ? i : low;
    for (size_t i = 0; i < MIN(buffer->count, SAMPLE_SIZE); i++) {
        size_t at = sample_index(i, buffer->count);
        high = value_at(type, given, at) > value_at(type, given, high) ? at : high;
    }
    host_copy(prober->moved.data, given, buffer->memory.size);
    memcpy((char *)prober->moved.data + low * size, (const char *)given + high * size, size);
    return buffer_write(buffer, prober->moved.data, err);
}

static int count_terms(struct prober *prober, struct error *err)
{
    struct workload *workload = prober->workload;
    buffer_list *buffers = prober->reference->buffers;
    size_t longest = 0;
    LIST_EACH(buffer, *buffers)
        longest = may_move(prober, buffer) ? MAX(longest, buffer->count) : longest;
    TRY(workload_write_inputs(workload, prober->set, buffers, err));
    LIST_EACH(buffer, *buffers)
        if (buffer->count == longest && may_move(prober, buffer))
            TRY(change_one_value(prober, buffer, err));
    TRY(run_reference(prober, err));
    LIST_EACH(buffer, *buffers)
        if (is_float_output(buffer->spec))
            workload->probes[prober->set].of[buffer->index].terms =
                (double)compare_with_truth(prober, buffer, 0) * (double)longest /
                (double)MAX(buffer->count, 1);
    return 0;
}

static void coarsen_part(void *context, size_t part, size_t start, size_t end)
{
    const struct move *move = context;
    for (size_t i = start; i < end; i++) {
        int exponent;
        float fraction = frexpf(((const float *)move->from)[i], &exponent);
        ((float *)move->to)[i] = ldexpf(rintf(fraction * 0x1p11F), exponent - 11);
    }
}

static bool wants_coarse_truth(const struct buffer *buffer)
{
    return role_is_output(buffer->spec->role) && buffer->spec->type == DTYPE_f32 &&
           buffer->count < FEW_ELEMENTS && !buffer->spec->length;
}

static int find_coarse_truth(struct prober *prober, struct error *err)
{
    struct workload *workload = prober->workload;
    buffer_list *buffers = prober->reference->buffers;
    bool wanted = false;
    LIST_EACH(buffer, *buffers)
        wanted |= wants_coarse_truth(buffer);
    if (!wanted)
        return 0;
    TRY(workload_write_inputs(workload, prober->set, buffers, err));
    LIST_EACH(buffer, *buffers) {
        struct move move = {DTYPE_f32, workload_elements(workload, prober->set, buffer->index),
                            prober->moved.data};
        if (buffer->spec->type != DTYPE_f32 || !may_move(prober, buffer))
            continue;
        host_parallel(buffer->count, coarsen_part, &move);
        TRY(buffer_write(buffer, move.to, err));
    }
    TRY(run_reference(prober, err));
    LIST_EACH(buffer, *buffers) {
        struct sensitivity *sensitivity = &workload->probes[prober->set].of[buffer->index];
        sensitivity->has_coarse = wants_coarse_truth(buffer);
        if (sensitivity->has_coarse)
            dtype_load(DTYPE_f32, prober->outputs.values[buffer->index].data, sensitivity->coarse,
                       buffer->count);
    }
    return 0;
}

/* Makes room for the probes, and says how many to take. */
static int plan_probes(struct prober *prober, const buffer_list *buffers, size_t *probes,
                       struct error *err)
{
    struct workload *workload = prober->workload;
    size_t largest = 0;
    *probes = PROBES;
    if (!workload->reference)
        return error_set(err, ERROR_INVALID, "there is no reference to probe");
    TRY(workload_hold_inputs(workload, prober->set, err));
    LIST_EACH(buffer, *buffers) {
        size_t valid = workload->truth[prober->set].valid[buffer->index];
        bool moves = may_move(prober, buffer);
        if (moves || is_float_output(buffer->spec))
            prober->step = fmax(prober->step, 2 * rounding_unit(buffer->spec->type));
        if (moves)
            workload->probes[prober->set].widest_input =
                MAX(workload->probes[prober->set].widest_input, dtype_size(buffer->spec->type));
        largest = moves ? MAX(largest, buffer->memory.size) : largest;
        if (!is_float_output(buffer->spec))
            continue;
        *probes = valid < FEW_ELEMENTS ? PROBES_OF_FEW : *probes;
        TRY(memory_limit_check(valid * sizeof(double) + 2 * buffer->memory.size + largest, err));
        TRY(host_array_make(&workload->probes[prober->set].of[buffer->index].moves,
                            valid * sizeof(double), err));
    }
    double affordable =
        time_share * workload->job->options.timeout_s / workload->reference_launch_s;
    workload->probes[prober->set].are_full = affordable - 2 >= (double)*probes;
    *probes = (size_t)fmax(fmin((double)*probes, affordable - 2), 0);
    if (!largest || *probes < LEAST_PROBES)
        return error_set(err, ERROR_INVALID, "the reference cannot be probed");
    return host_array_make(&prober->moved, largest, err);
}

static void summarise_moves(struct sensitivity *sensitivity)
{
    double sizes[SAMPLE_SIZE];
    size_t found = values_sample_sizes(DTYPE_f64, sensitivity->moves.data,
                                       sensitivity->moves.size / sizeof(double), sizes);
    sensitivity->median = found ? sizes[found / 2] : 0;
    sensitivity->high = found ? sizes[found * 9 / 10] : 0;
}

static int take_probes(struct prober *prober, size_t probes, struct error *err)
{
    struct workload *workload = prober->workload;
    TRY(workload_load_reference(workload, &prober->reference, err));
    TRY(count_terms(prober, err));
    for (size_t number = 0; number < probes; number++)
        TRY(take_probe(prober, number, probes, err));
    TRY(find_coarse_truth(prober, err));
    for (size_t i = 0; i < workload->problem->buffers.count; i++)
        summarise_moves(&workload->probes[prober->set].of[i]);
    TRY(program_finish(prober->reference, err));
    program_passed(prober->reference);
    return 0;
}

/* A variant's setup may have put something in filled scratch, which loading the reference refills. */
static bool is_overwritten(const struct buffer_spec *spec)
{
    return role_is_output(spec->role) || (spec->role == ROLE_SCRATCH && spec->fill);
}

static int save_buffers(const struct program *program, struct outputs *saved, struct error *err)
{
    LIST_EACH(buffer, *program->buffers) {
        struct host_array *array = &saved->values[buffer->index];
        if (!is_overwritten(buffer->spec))
            continue;
        TRY(host_array_make(array, buffer->memory.size, err));
        TRY(program->device->ops->copy_out(program->device, buffer->memory.address, array->size,
                                           array->data, err));
    }
    return 0;
}

static int restore_buffers(const struct program *program, const struct outputs *saved,
                           struct error *err)
{
    LIST_EACH(buffer, *program->buffers)
        if (is_overwritten(buffer->spec))
            TRY(program->device->ops->write(program->device, buffer->memory.address,
                                            saved->values[buffer->index].data, buffer->memory.size,
                                            err));
    return 0;
}

int probe_reference(struct workload *workload, enum input_set set, struct program *program,
                    struct error *err)
{
    SCOPED(prober_clear) struct prober prober = {workload, set};
    SCOPED(outputs_clear) struct outputs saved = {0};
    size_t probes;
    int status = plan_probes(&prober, program->buffers, &probes, err);
    if (status == 0) {
        TRY(save_buffers(program, &saved, err));
        const char *running = channel_set_reference(workload->reference_name);
        channel_stage(MESSAGE_STAGE_PROBING);
        status = take_probes(&prober, probes, err);
        channel_set_reference(running);
        channel_stage("checking");
        if (status < 0 && err->kind == ERROR_FAULT)
            return error_prefix(err, "the reference, %s, on slightly changed inputs",
                                workload->reference_name);
        TRY(workload_give_inputs(workload, set, program, err));
        TRY(restore_buffers(program, &saved, err));
    }
    if (status < 0)
        probes_clear(&workload->probes[set]);
    workload->probes[set].tried = true;
    return 0;
}
