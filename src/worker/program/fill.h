/* Makes a buffer's contents. */
#pragma once

#include "model/job.h"

/* The contents depend on the seed, the buffer's name and the index alone, so they are the same on
 * every machine, whatever its number of threads. */
int fill_buffer(const struct job *job, const struct buffer_spec *spec, const param_list *names,
                uint64_t seed, void *data, size_t count, struct error *err);

/* The bits at one index of the random sequence that a key stands for. */
uint64_t fill_random_bits(uint64_t key, size_t index);

/* Whether another seed gives other contents. */
bool fill_is_seeded(const struct buffer_spec *spec);

/* A number, or the value of an expression, as one element of a type that must be able to hold it. */
int scalar_store(const struct scalar *scalar, const param_list *names, enum dtype type,
                 void *element, struct error *err);
