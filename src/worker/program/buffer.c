#include "worker/program/buffer.h"

#include "model/expr.h"

#include <inttypes.h>

#define BUFFER_LIMIT_BYTES (INT64_C(1) << 40)

int buffer_count(const struct buffer_spec *spec, const param_list *names, size_t *count,
                 struct error *err)
{
    int64_t value;
    if (expr_evaluate(spec->count, names, &value, err) < 0)
        return error_prefix(err, "the count of buffer \"%s\"", spec->name);
    if (value < 0 || value > BUFFER_LIMIT_BYTES / (int64_t)dtype_size(spec->type))
        return error_set(err, ERROR_INVALID, "the count of buffer \"%s\" is %" PRId64 ", %s",
                         spec->name, value,
                         value < 0 ? "which is negative" : "which is over the limit of 2^40 bytes");
    *count = (size_t)value;
    return 0;
}

int buffers_add(buffer_list *buffers, struct device *device, const struct buffer_spec *spec,
                size_t count, size_t first_index, struct error *err)
{
    size_t size = count * dtype_size(spec->type), index = first_index + buffers->count;
    struct buffer *buffer = LIST_ADD(*buffers);
    *buffer = (struct buffer){device, spec, index, count};
    bool on_host = spec->memory == MEMORY_HOST && device->ops->allocate_on_host;
    if ((on_host ? device->ops->allocate_on_host
                 : device->ops->allocate)(device, size, &buffer->memory, err) < 0 ||
        (spec->role == ROLE_INOUT &&
         device->ops->allocate(device, size, &buffer->original, err) < 0))
        return error_prefix(err, "buffer \"%s\", of %zu bytes", spec->name, size);
    /* Pages count as used once they are touched, and the next check of free memory must see these. */
    bool untouched = spec->role == ROLE_SCRATCH && device->info.kind == RUNS_ON_CPU;
    return untouched ? buffer_poison(buffer, POISON_ZERO, err) : 0;
}

void buffers_clear(buffer_list *buffers)
{
    LIST_EACH(buffer, *buffers) {
        if (!buffer->borrowed)
            buffer->device->ops->release(buffer->device, &buffer->memory);
        buffer->device->ops->release(buffer->device, &buffer->original);
    }
    free(buffers->items);
    *buffers = (buffer_list){0};
}

const struct memory *buffer_input_memory(const struct buffer *buffer)
{
    return buffer->spec->role == ROLE_INOUT ? &buffer->original : &buffer->memory;
}

int buffer_write(struct buffer *buffer, const void *data, struct error *err)
{
    const struct memory *memory = buffer_input_memory(buffer);
    return buffer->device->ops->write(buffer->device, memory->address, data, memory->size, err);
}

int buffer_read(const struct buffer *buffer, const void **view, struct error *err)
{
    return buffer->device->ops->read(buffer->device, buffer->memory.address, buffer->memory.size,
                                     view, err);
}

/* Each buffer has its own, so that copying from one's guard into another's shows. */
static uint16_t pattern(const struct buffer *buffer, enum poison poison)
{
    enum dtype type = buffer->spec->type;
    if (dtype_is_fp8(type) && poison != POISON_ZERO)
        return poison == POISON_NAN ? 0xffff
                                    : (uint16_t)((poison == POISON_HUGE ? 0x7878 : 0xf8f8) +
                                                 0x101 * (buffer->index % 4));
    if (poison == POISON_NAN)
        return (uint16_t)(0xfff1 + buffer->index % 13);
    if (poison == POISON_HUGE)
        return (uint16_t)(0x7a11 + buffer->index % 100);
    if (poison == POISON_ZERO || !(dtype_is_float(type) || dtype_is_signed(type)))
        return 0;
    return (uint16_t)((dtype_is_float(type) ? 0xfa81 : 0x8181) + buffer->index % 100);
}

uint16_t shared_memory_pattern(enum poison poison)
{
    return pattern(&(struct buffer){.spec = &(struct buffer_spec){.type = DTYPE_f32}}, poison);
}

static uint8_t pattern_byte(uint16_t bits, size_t offset)
{
    return (uint8_t)(offset % 2 ? bits >> 8 : bits);
}

int buffer_poison(struct buffer *buffer, enum poison poison, struct error *err)
{
    return buffer_poison_part(buffer, 0, buffer->count, poison, err);
}

int buffer_poison_part(struct buffer *buffer, size_t first, size_t count, enum poison poison,
                       struct error *err)
{
    size_t size = dtype_size(buffer->spec->type);
    return buffer->device->ops->fill(buffer->device, buffer->memory.address + first * size,
                                     pattern(buffer, poison), count * size, err);
}

bool buffer_holds_poison(const struct buffer *buffer, const void *view, size_t index,
                         enum poison poison)
{
    size_t size = dtype_size(buffer->spec->type);
    for (size_t offset = index * size; offset < (index + 1) * size; offset++)
        if (((const uint8_t *)view)[offset] != pattern_byte(pattern(buffer, poison), offset))
            return false;
    return true;
}

struct guard {
    uintptr_t address;
    size_t size;
};

static struct guard guard_of(const struct memory *memory, bool after)
{
    return after ? (struct guard){memory->address + memory->size, memory->guard_after}
                 : (struct guard){memory->address - memory->guard_before, memory->guard_before};
}

int buffer_set_guards(struct buffer *buffer, enum poison poison, struct error *err)
{
    buffer->guard = poison;
    for (int after = 0; after < 2; after++) {
        struct guard guard = guard_of(&buffer->memory, after);
        uint8_t bytes[GUARD_BYTES];
        for (size_t i = 0; i < guard.size; i++)
            bytes[i] = pattern_byte(pattern(buffer, poison), guard.address + i);
        if (guard.size)
            TRY(buffer->device->ops->write(buffer->device, guard.address, bytes, guard.size, err));
    }
    return 0;
}

int buffers_poison_outputs(buffer_list *buffers, struct error *err)
{
    LIST_EACH(buffer, *buffers)
        if (buffer->spec->role == ROLE_OUT) {
            TRY(buffer_poison(buffer, POISON_NAN, err));
            TRY(buffer_set_guards(buffer, buffer->guard, err));
        }
    return 0;
}

int buffer_check_guards(const struct buffer *buffer, struct overrun *overrun, struct error *err)
{
    size_t element = dtype_size(buffer->spec->type);
    *overrun = (struct overrun){0};
    for (int after = 0; after < 2; after++) {
        struct guard guard = guard_of(&buffer->memory, after);
        const void *view = NULL;
        if (guard.size)
            TRY(buffer->device->ops->read(buffer->device, guard.address, guard.size, &view, err));
        /* A guard is whole elements, and one at an odd address is of bytes. */
        for (size_t at = 0; at < guard.size; at += element) {
            bool written = false;
            for (size_t i = at; i < at + element; i++)
                written |= ((const uint8_t *)view)[i] !=
                           pattern_byte(pattern(buffer, buffer->guard), guard.address + i);
            if (written && overrun->count++ == 0)
                overrun->first =
                    (int64_t)(guard.address + at - buffer->memory.address) / (int64_t)element;
        }
    }
    return 0;
}
