/* Finds the `__constant__` and `__device__` variables that kernels read and nothing sets. A program
 * fills such a variable from its main(), which kgauge does not run. Needs no toolkit. */
#pragma once

#include "base/memory.h"

/* Adds the symbols of those that the kernels named by `entries`, or the functions that they call,
 * read and never write. A variable with an initialiser counts as set, and so does one in global
 * memory whose address is stored or passed on. */
void ptx_unset_variables(const char *ptx, const string_list *entries, string_list *symbols);

/* For a cubin, or the cubins that a fatbin holds uncompressed. Machine code does not say which
 * kernel reads what, so this adds every `__constant__` variable that holds only zeros. */
void cubin_unset_constants(const char *image, size_t size, string_list *symbols);
