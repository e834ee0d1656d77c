#include "worker/program/program.h"

#include "model/expr.h"
#include "worker/program/fill.h"
#include "worker/program/input.h"

struct program *program_new(const struct job *job, struct device *device,
                            struct loaded_plugin *plugin, const struct variant *variant,
                            const param_list *names, buffer_list *buffers)
{
    struct program *program = NEW(struct program);
    *program = (struct program){job, device, plugin, variant, .buffers = buffers};
    params_set_all(&program->names, names);
    return program;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    sample_notes_clear(&program->notes);
    trace_notes_clear(&program->plan.trace);
    LIST_EACH(action, program->actions)
        free(*action);
    free(program->actions.items);
    free(program->teardown);
    buffers_clear(&program->scratch);
    params_clear(&program->names);
    string_list_clear(&program->unset_variables);
    free(program);
}

struct buffer *program_buffer(const struct program *program, size_t index)
{
    size_t shared = program->buffers->count;
    if (index < shared)
        return &program->buffers->items[index];
    return index - shared < program->scratch.count ? &program->scratch.items[index - shared] : NULL;
}

struct buffer *program_find_buffer(const struct program *program, const char *name)
{
    PROGRAM_BUFFERS(buffer, program)
        if (string_equal(buffer->spec->name, name))
            return buffer;
    return NULL;
}

bool program_has_host_code(const struct program *program)
{
    LIST_EACH(action, program->actions)
        if ((*action)->step->call)
            return true;
    return false;
}

static bool step_takes_stream(const struct step *step)
{
    LIST_EACH(argument, step->args)
        if (argument->kind == ARGUMENT_STREAM)
            return true;
    return false;
}

bool program_takes_stream(const struct program *program)
{
    LIST_EACH(action, program->actions)
        if (step_takes_stream((*action)->step))
            return true;
    return program->variant->setup && step_takes_stream(program->variant->setup);
}

const struct trace_notes *program_trace(const struct program *program)
{
    return program->plan.method == METHOD_EVENTS ? &program->plan.trace : &program->notes.trace;
}

void program_take_cuda_error(struct program *program)
{
    if (program->device->info.kind != RUNS_ON_GPU)
        return;
    const char *left = plugin_take_cuda_error(program->plugin);
    program->cuda_error = program->cuda_error ?: left;
}

static int call_untimed(struct program *program, struct action *action, struct error *err)
{
    int status = action ? action_call(action, err) : 0;
    program_take_cuda_error(program);
    return status;
}

static int fill_scratch(const struct program *program, struct buffer *buffer, uint64_t seed,
                        struct error *err)
{
    SCOPED(input_clear) struct input contents = {0};
    TRY(input_make(program->job, buffer->spec, &program->names, seed, buffer->count, &contents,
                   err));
    return input_write(&contents, buffer, err);
}

/* Where a buffer lies moves a kernel's time by more than a gate may allow. Scratch with a fill
 * carries state from launch to launch, so it is never shared. */
static bool borrow_scratch(struct program *program, const struct buffer_spec *spec, size_t count)
{
    size_t index = program->buffers->count + program->scratch.count;
    const struct buffer *theirs = program->lender ? program_buffer(program->lender, index) : NULL;
    if (!theirs || spec->fill || theirs->spec->fill ||
        theirs->memory.size != count * dtype_size(spec->type))
        return false;
    *LIST_ADD(program->scratch) =
        (struct buffer){program->device, spec, index, count, theirs->memory, .borrowed = true};
    return true;
}

static int make_scratch(struct program *program, uint64_t seed, struct error *err)
{
    LIST_EACH(spec, program->variant->buffers) {
        size_t count;
        TRY(buffer_count(spec, &program->names, &count, err));
        if (!borrow_scratch(program, spec, count))
            TRY(buffers_add(&program->scratch, program->device, spec, count,
                            program->buffers->count, err));
    }
    PROGRAM_BUFFERS(buffer, program)
        if (buffer->spec->role == ROLE_SCRATCH && buffer->spec->fill)
            TRY(fill_scratch(program, buffer, seed, err));
    return 0;
}

static ffi_type *ffi_type_of(const struct argument *argument)
{
    static ffi_type *const scalars[] = {
        [DTYPE_i8] = &ffi_type_sint8,   [DTYPE_i16] = &ffi_type_sint16,
        [DTYPE_i32] = &ffi_type_sint32, [DTYPE_i64] = &ffi_type_sint64,
        [DTYPE_u8] = &ffi_type_uint8,   [DTYPE_u16] = &ffi_type_uint16,
        [DTYPE_u32] = &ffi_type_uint32, [DTYPE_u64] = &ffi_type_uint64,
        [DTYPE_f32] = &ffi_type_float,  [DTYPE_f64] = &ffi_type_double};
    return argument->kind == ARGUMENT_SCALAR ? scalars[argument->type] : &ffi_type_pointer;
}

static int bind_argument(struct program *program, struct action *action, size_t index,
                         struct error *err)
{
    const struct argument *argument = &action->step->args.items[index];
    uint64_t *value = &action->values[index];
    action->arguments[index] = value;
    action->types[index] = ffi_type_of(argument);
    if (argument->kind == ARGUMENT_SCALAR)
        return scalar_store(&argument->scalar, &program->names, argument->type, value, err);
    if (argument->kind == ARGUMENT_BUFFER)
        *value = program_find_buffer(program, argument->buffer)->memory.address;
    else if (argument->kind == ARGUMENT_STREAM)
        *value = (uintptr_t)program->device->stream;
    else if (argument->kind == ARGUMENT_STATE && action->step == program->variant->setup)
        *value = (uintptr_t)&program->state;
    else if (argument->kind == ARGUMENT_STATE)
        action->arguments[index] = &program->state;
    return 0;
}

static int bind_call(struct program *program, struct action *action, struct error *err)
{
    const struct step *step = action->step;
    TRY(plugin_function(program->plugin, step->call, &action->function, err));
    program->float_mode = program->plugin->float_mode;
    action->float_mode = &program->float_mode;
    if (ffi_prep_cif(&action->signature, FFI_DEFAULT_ABI, (unsigned)step->args.count,
                     step->returns == RETURNS_STATUS ? &ffi_type_sint : &ffi_type_void,
                     action->types) != FFI_OK)
        return error_set(err, ERROR_INTERNAL, "libffi cannot call %s with these arguments",
                         step->call);
    return 0;
}

/* The action is NULL if the step's `when` leaves it out. */
static int make_action(struct program *program, const struct step *step, struct action **out,
                       struct error *err)
{
    int64_t wanted = 1;
    *out = NULL;
    if (step && step->when)
        TRY(expr_evaluate(step->when, &program->names, &wanted, err));
    if (!step || !wanted)
        return 0;
    AUTO(free) struct action *action = NEW(struct action);
    action->step = step;
    for (size_t i = 0; i < step->args.count; i++)
        if (bind_argument(program, action, i, err) < 0)
            return error_prefix(err, "args[%zu] of %s", i, step->call ? step->call : step->launch);
    if (step->call)
        TRY(bind_call(program, action, err));
    if (step->memset)
        action->target = &program_find_buffer(program, step->memset)->memory;
    *out = STEAL(action);
    return 0;
}

static int bind_steps(struct program *program, struct error *err)
{
    LIST_EACH(step, program->variant->steps) {
        struct action *action;
        TRY(make_action(program, step, &action, err));
        if (action)
            *LIST_ADD(program->actions) = action;
    }
    if (program->actions.count == 0)
        return error_set(
            err, ERROR_INVALID,
            "every step's \"when\" is false here; add a constraint to skip such points");
    /* After all are made, since a .cu is compiled once for all the kernels that it must have. */
    LIST_EACH(action, program->actions)
        if ((*action)->step->launch)
            TRY(program->device->ops->bind_launch(program, *action, err));
    return 0;
}

/* An inout buffer otherwise takes its input only at the next launch. */
static int show_inout_inputs(const struct program *program, struct error *err)
{
    const struct device_ops *ops = program->device->ops;
    LIST_EACH(buffer, *program->buffers) {
        SCOPED(host_array_clear) struct host_array copy = {0};
        const void *view;
        if (buffer->spec->role != ROLE_INOUT || !program_setup_takes(program, buffer))
            continue;
        TRY(host_array_make(&copy, buffer->memory.size, err));
        TRY(ops->read(program->device, buffer->original.address, copy.size, &view, err));
        host_copy(copy.data, view, copy.size);
        TRY(ops->write(program->device, buffer->memory.address, copy.data, copy.size, err));
    }
    return 0;
}

static int call_setup(struct program *program, struct error *err)
{
    AUTO(free) struct action *setup = NULL;
    AUTO(free) struct action *teardown = NULL;
    TRY(make_action(program, program->variant->setup, &setup, err));
    TRY(make_action(program, program->variant->teardown, &teardown, err));
    TRY(show_inout_inputs(program, err));
    program->state = NULL;
    TRY(call_untimed(program, setup, err));
    program->teardown = STEAL(teardown);
    return 0;
}

int program_load(struct program *program, uint64_t seed, struct error *err)
{
    plugin_begin_variant(program->plugin, program->variant);
    TRY(make_scratch(program, seed, err));
    TRY(bind_steps(program, err));
    program->library = program->plugin->library;
    return call_setup(program, err);
}

void program_passed(const struct program *program)
{
    plugin_keep_library(program->plugin, program->variant, program->library);
}

bool program_setup_takes(const struct program *program, const struct buffer *buffer)
{
    if (program->variant->setup)
        LIST_EACH(argument, program->variant->setup->args)
            if (string_equal(argument->buffer, buffer->spec->name))
                return true;
    return false;
}

int program_renew_setup(struct program *program, struct error *err)
{
    LIST_EACH(buffer, *program->buffers)
        if (role_is_input(buffer->spec->role) && program_setup_takes(program, buffer)) {
            TRY(program_finish(program, err));
            return call_setup(program, err);
        }
    return 0;
}

int program_finish(struct program *program, struct error *err)
{
    AUTO(free) struct action *teardown = STEAL(program->teardown);
    return call_untimed(program, teardown, err);
}

int action_call(struct action *action, struct error *err)
{
    ffi_sarg status = 0;
    fesetmode(action->float_mode);
    ffi_call(&action->signature, action->function, &status, action->arguments);
    fegetmode(action->float_mode);
    fesetmode(FE_DFL_MODE);
    if (action->step->returns == RETURNS_STATUS && status != 0)
        return error_set(err, ERROR_INVALID, "%s returned status %d", action->step->call,
                         (int)status);
    return 0;
}
