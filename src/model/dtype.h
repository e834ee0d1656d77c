/* The types of buffers' elements and of scalar arguments. */
#pragma once

#include "base/memory.h"
#include "model/element.h"

extern const char *const dtype_names[];

size_t dtype_size(enum dtype type);

static inline bool dtype_is_signed(enum dtype type)
{
    return type <= DTYPE_i64 || dtype_is_float(type);
}

/* Whether a value is within the type's range. */
bool dtype_holds_integer(enum dtype type, int64_t value);
bool dtype_holds(enum dtype type, double value);

/* Conversions of `count` elements. Floats round to nearest; integers must fit. */
void dtype_load(enum dtype type, const void *from, double *to, size_t count);
void dtype_store(enum dtype type, const double *from, void *to, size_t count);
/* To an integer type, exactly, wrapping around. */
void dtype_store_integers(enum dtype type, const int64_t *from, void *to, size_t count);

/* One element in full, as text that the caller frees. */
char *dtype_format(enum dtype type, const void *element);
void dtype_format_each(enum dtype type, const void *elements, size_t count, string_list *texts);
