/* Finds a source's functions, and where each is called or launched. */
#pragma once

#include "draft/signature.h"

/* `chosen` may be empty, or a function's name with or without template arguments. A template's type
 * that nothing settles is `usual`. The signatures point into `outline` and `chosen`. */
void signatures_find(const struct outline *outline, struct range chosen, enum dtype usual,
                     struct signatures *all);
void signatures_clear(struct signatures *all);
