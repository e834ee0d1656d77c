#include "worker/program/action.h"

#include "model/argument.h"
#include "model/expr.h"
#include "worker/program/built.h"
#include "worker/program/fill.h"
#include "worker/program/python.h"

#include <inttypes.h>
#include <nettle/base16.h>

enum { CONVERTED_BLOCK = 512 };

/* All of it is zeroed, since a small value may be read as a whole word. */
static void *allocate(struct action *action, size_t size)
{
    size = roundup(size, STRUCT_ALIGN_LIMIT);
    void *memory = aligned_alloc(STRUCT_ALIGN_LIMIT, size);
    if (!memory)
        abort();
    return *LIST_ADD(action->allocations) = memset(memory, 0, size);
}

void action_free(struct action *action)
{
    if (!action)
        return;
    LIST_EACH(allocation, action->allocations)
        free(*allocation);
    LIST_EACH(widened, action->widened)
        cpu_open()->ops->release(cpu_open(), &widened->copy);
    free(action->allocations.items);
    free(action->widened.items);
    free(action);
}

/* One past the end is allowed, as it is in C. */
static int find_address(const struct program *program, const struct argument *argument,
                        uintptr_t *address, struct error *err)
{
    const struct buffer *buffer = program_find_buffer(program, argument->buffer);
    int64_t offset = 0;
    if (argument->offset)
        TRY(expr_evaluate(argument->offset, &program->names, &offset, err));
    if (offset < 0 || (size_t)offset > buffer->count)
        return error_set(err, ERROR_INVALID,
                         "the offset %" PRId64 " is outside the %zu elements of \"%s\"", offset,
                         buffer->count, argument->buffer);
    *address = buffer->memory.address + (size_t)offset * dtype_size(buffer->spec->type);
    return 0;
}

static int store_value(struct program *program, const struct argument *argument, char *value,
                       struct error *err)
{
    uintptr_t address = argument->kind == ARGUMENT_STREAM  ? (uintptr_t)program->device->stream
                        : argument->kind == ARGUMENT_STATE ? (uintptr_t)&program->state
                                                           : 0;
    size_t end = 0;
    if (argument->bytes) {
        struct base16_decode_ctx decoder;
        base16_decode_init(&decoder);
        base16_decode_update(&decoder, &end, (uint8_t *)value, strlen(argument->bytes),
                             argument->bytes);
        return 0;
    }
    if (argument->kind == ARGUMENT_SCALAR)
        return scalar_store(&argument->scalar, &program->names, argument->type, value, err);
    if (argument->kind == ARGUMENT_BUFFER)
        TRY(find_address(program, argument, &address, err));
    if (argument->kind != ARGUMENT_STRUCT)
        memcpy(value, &address, sizeof(address));
    LIST_EACH(member, argument->members) {
        size_t alignment = argument_alignment(member), start = roundup(end, alignment);
        if (store_value(program, member, value + start, err) < 0)
            return error_prefix(err, "struct[%td]", member - argument->members.items);
        end = start + argument_size(member);
    }
    return 0;
}

/* Setup is given the state's address, and every other call its present value. */
static int bind_argument(struct program *program, struct action *action, size_t index,
                         struct error *err)
{
    const struct argument *argument = &action->step->args.items[index];
    if (argument->kind == ARGUMENT_STATE && action->step != program->variant->setup) {
        action->arguments[index] = &program->state;
        return 0;
    }
    action->arguments[index] = allocate(action, argument_size(argument));
    return store_value(program, argument, action->arguments[index], err);
}

/* Within a struct, CUDA's narrow floats are integers to the processor. */
static ffi_type *ffi_type_of(struct action *action, const struct argument *argument)
{
    static ffi_type *const scalars[] = {
        [DTYPE_i8] = &ffi_type_sint8,     [DTYPE_i16] = &ffi_type_sint16,
        [DTYPE_i32] = &ffi_type_sint32,   [DTYPE_i64] = &ffi_type_sint64,
        [DTYPE_u8] = &ffi_type_uint8,     [DTYPE_u16] = &ffi_type_uint16,
        [DTYPE_u32] = &ffi_type_uint32,   [DTYPE_u64] = &ffi_type_uint64,
        [DTYPE_f16] = &ffi_type_uint16,   [DTYPE_bf16] = &ffi_type_uint16,
        [DTYPE_f32] = &ffi_type_float,    [DTYPE_f64] = &ffi_type_double,
        [DTYPE_f8e4m3] = &ffi_type_uint8, [DTYPE_f8e5m2] = &ffi_type_uint8};
    if (argument->kind != ARGUMENT_STRUCT)
        return argument->kind == ARGUMENT_SCALAR ? scalars[argument->type] : &ffi_type_pointer;
    ffi_type *type = allocate(action, sizeof(*type));
    *type = (ffi_type){argument_size(argument), (unsigned short)argument_alignment(argument),
                       FFI_TYPE_STRUCT,
                       allocate(action, (argument->members.count + 1) * sizeof(ffi_type *))};
    for (size_t i = 0; i < argument->members.count; i++)
        type->elements[i] = ffi_type_of(action, &argument->members.items[i]);
    return type;
}

/* A built-in reference that is timed on one thread may have a twin, which gives the same bits sooner. */
static int find_function(const struct program *program, const char *name, void (**function)(void),
                         struct error *err)
{
    AUTO(free) char *twin = xasprintf("%s_untimed", name);
    if (program->is_untimed && program->plugin->source->ours &&
        plugin_function(program->host_code, twin, function, &(struct error){0}) == 0)
        return 0;
    return plugin_function(program->host_code, name, function, err);
}

static int bind_exported_call(struct program *program, struct action *action, struct error *err)
{
    const struct step *step = action->step;
    ffi_type **types = allocate(action, (step->args.count + 1) * sizeof(ffi_type *));
    TRY(find_function(program, step->call, &action->function, err));
    for (size_t i = 0; i < step->args.count; i++)
        types[i] = ffi_type_of(action, &step->args.items[i]);
    if (ffi_prep_cif(&action->signature, FFI_DEFAULT_ABI, (unsigned)step->args.count,
                     step->returns.status ? &ffi_type_sint : &ffi_type_void, types) != FFI_OK)
        return error_set(err, ERROR_INTERNAL, "libffi cannot call %s with these arguments",
                         step->call);
    return 0;
}

int action_new(struct program *program, const struct step *step, struct action **out,
               struct error *err)
{
    int64_t wanted = 1;
    *out = NULL;
    if (step && step->when)
        TRY(expr_evaluate(step->when, &program->names, &wanted, err));
    if (!step || !wanted)
        return 0;
    AUTO(action_free) struct action *action = NEW(struct action);
    action->step = step;
    for (size_t i = 0; i < step->args.count; i++)
        if (bind_argument(program, action, i, err) < 0)
            return error_prefix(err, "args[%zu] of %s", i, step->call ? step->call : step->launch);
    if ((step->call || step->launch) && program->host_code != program->plugin)
        TRY(built_bind(program, action, err));
    else if (step->call && program->python)
        TRY(python_bind(program, action, err));
    else if (step->call)
        TRY(bind_exported_call(program, action, err));
    if (step->call) {
        program->float_mode = program->host_code->float_mode;
        action->float_mode = &program->float_mode;
    }
    if (step->memset)
        action->target = &program_find_buffer(program, step->memset)->memory;
    *out = STEAL(action);
    return 0;
}

static void convert(enum dtype from_type, uintptr_t from, enum dtype to_type, uintptr_t to,
                    size_t count)
{
    double values[CONVERTED_BLOCK];
    for (size_t at = 0; at < count; at += CONVERTED_BLOCK) {
        size_t part = MIN(CONVERTED_BLOCK, count - at);
        // NOLINTBEGIN(performance-no-int-to-ptr): the GPU's addresses are integers
        dtype_load(from_type, (const char *)from + at * dtype_size(from_type), values, part);
        dtype_store(to_type, values, (char *)to + at * dtype_size(to_type), part);
        // NOLINTEND(performance-no-int-to-ptr)
    }
}

int action_call(struct action *action, struct error *err)
{
    ffi_sarg status = 0;
    LIST_EACH(wide, action->widened)
        convert(wide->buffer->spec->type, wide->buffer->memory.address, wide->type,
                wide->copy.address, wide->buffer->count);
    fesetmode(action->float_mode);
    if (action->python)
        status = python_call(action, err);
    else if (action->caller)
        status = action->caller(action->arguments);
    else
        ffi_call(&action->signature, action->function, &status, action->arguments);
    fegetmode(action->float_mode);
    fesetmode(FE_DFL_MODE);
    LIST_EACH(wide, action->widened)
        if (wide->is_written)
            convert(wide->type, wide->copy.address, wide->buffer->spec->type,
                    wide->buffer->memory.address, wide->buffer->count);
    if (action->step->returns.status && status != 0)
        return error_set(err, ERROR_INVALID, "%s returned status %d", action->step->call,
                         (int)status);
    return action->python ? (int)status : 0;
}
