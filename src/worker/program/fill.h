/* Makes a buffer's contents. */
#pragma once

#include "model/job.h"
#include "worker/program/pass.h"

/* For any fill but a data set. The contents depend on the seed, the buffer's name and the index alone, so
 * they are the same on every machine and device. */
int fill_plan_make(const struct buffer_spec *spec, const param_list *names, uint64_t seed,
                   struct fill_plan *plan, struct error *err);

/* The first `count` elements, in host memory. */
void fill_write(const struct fill_plan *plan, void *data, size_t count);
bool fill_is_intact(const struct fill_plan *plan, const void *data, size_t count);

/* A number, or the value of an expression, as one element of a type that must be able to hold it. */
int scalar_store(const struct scalar *scalar, const param_list *names, enum dtype type,
                 void *element, struct error *err);
