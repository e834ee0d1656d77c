/* The results that --watch shows changes from: for each kernel and size, the last that were
 * timed. */
#pragma once

#include "model/run.h"

/* Moves a run's timed results into `earlier`, where they replace those of the same kernel and
 * size. */
void earlier_update(result_list *earlier, struct run *run);
void earlier_clear(result_list *earlier);

/* The result that one of `run`'s is to be compared with, or NULL. */
const struct result *earlier_find(const result_list *earlier, const struct run *run,
                                  const struct result *result);
