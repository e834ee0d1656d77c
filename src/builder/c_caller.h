/* The code that calls and describes a C function. C cannot take a function's type apart, so its parameters
 * are declared again, as variables. */
#pragma once

#include "source/outline.h"

/* Goes before any caller, after model/entry_point.h. */
extern const char c_caller_prelude[];

/* Writes kgauge_use_NUMBER(arguments, entry), which describes if it is given an entry, and kgauge_call_NUMBER. */
void c_caller_write(const struct declaration *definition, size_t number, struct text *out);
