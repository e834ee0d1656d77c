/* The contents of one input. Most are only a plan, from which a device makes them again whenever they are
 * needed, so that they take no memory. */
#pragma once

#include "worker/program/buffer.h"

enum { INPUT_HEAD_ELEMENTS = 1 << 16 };

/* All zeros is none. */
struct input {
    size_t count;
    struct fill_plan plan;
    bool is_planned;         /* a device can follow `plan` */
    struct host_array whole; /* empty until it is held */
    struct host_array head;  /* for one that is not held at once */
};

int input_make(const struct job *job, const struct buffer_spec *spec, const param_list *names,
               uint64_t seed, size_t count, struct input *input, struct error *err);
void input_clear(struct input *input);

/* Makes `whole`, if there is room for it. */
int input_hold(struct input *input, struct error *err);

/* Its first INPUT_HEAD_ELEMENTS, or all if it has fewer. */
static inline const void *input_head(const struct input *input)
{
    return input->whole.data ?: input->head.data;
}

/* Sets a buffer. An inout buffer takes it at the next launch. */
int input_write(struct input *input, struct buffer *buffer, struct error *err);

/* Whether the buffer still holds it. If not, the input is then held. */
int input_is_intact(struct input *input, const struct buffer *buffer, bool *intact,
                    struct error *err);
