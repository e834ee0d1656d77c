/* Fills buffers from the data sets of the worker's job. */
#pragma once

#include "model/job.h"

/* The first `count` elements of the buffer's data set, converted to its type. */
int dataset_fill(const struct job *job, const char *id, const struct buffer_spec *spec, void *data,
                 size_t count, struct error *err);
