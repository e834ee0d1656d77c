/* A buffer on a device, with the patterns that show what a kernel did and did not write. */
#pragma once

#include "worker/program/device.h"

/* What memory holds that a kernel has no business reading. */
enum poison {
    POISON_NAN,  /* NaN in every float type, and near -1 in every integer one */
    POISON_HUGE, /* large, finite and positive in all: min and max let NaN through */
    POISON_LOW,  /* as far below zero; zero itself in a buffer of an unsigned type */
    POISON_ZERO,
};

/* The 16 bits that stand for a poison in memory whose type is not known. */
uint16_t shared_memory_pattern(enum poison poison);

struct buffer {
    struct device *device;
    const struct buffer_spec *spec;
    size_t index; /* among the problem's buffers, and then the variant's */
    size_t count;
    struct memory memory;
    struct memory original; /* an inout buffer's input */
    enum poison guard;
    bool borrowed; /* its memory is another buffer's */
};

typedef LIST(struct buffer) buffer_list;

/* Evaluates a buffer's count, within the limit on its size. */
int buffer_count(const struct buffer_spec *spec, const param_list *names, size_t *count,
                 struct error *err);

/* Adds a buffer to the list. Its index is `first_index` plus its place there. */
int buffers_add(buffer_list *buffers, struct device *device, const struct buffer_spec *spec,
                size_t count, size_t first_index, struct error *err);
void buffers_clear(buffer_list *buffers);

/* Where its input goes. */
const struct memory *buffer_input_memory(const struct buffer *buffer);
/* Sets an input. An inout buffer takes it at the next launch. */
int buffer_write(struct buffer *buffer, const void *data, struct error *err);
/* The view lasts until the next call on the device. */
int buffer_read(const struct buffer *buffer, const void **view, struct error *err);

/* Overwrites the contents, and perhaps the first byte of the guard: set the guards afterwards. */
int buffer_poison(struct buffer *buffer, enum poison poison, struct error *err);
/* In a buffer of bytes, `first` must be even. */
int buffer_poison_part(struct buffer *buffer, size_t first, size_t count, enum poison poison,
                       struct error *err);
bool buffer_holds_poison(const struct buffer *buffer, const void *view, size_t index,
                         enum poison poison);

int buffer_set_guards(struct buffer *buffer, enum poison poison, struct error *err);
/* Fills each `out` buffer with NaNs, and leaves its guards as they were. */
int buffers_poison_outputs(buffer_list *buffers, struct error *err);

/* The elements outside the buffer that were written. `first` is below 0 or past the end. */
struct overrun {
    size_t count;
    int64_t first;
};

int buffer_check_guards(const struct buffer *buffer, struct overrun *overrun, struct error *err);
