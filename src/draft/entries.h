/* What part a function can play in a draft. */
#pragma once

#include "draft/signature.h"

/* Whether a manifest can give it every argument, and one is a buffer. */
bool entry_is_callable(const struct signature *function);

/* Whether it is callable, and passes its own pointers to the kernels that it launches. One that repeats a
 * launch, or times it, is a benchmark and not a launcher. */
bool entry_is_launcher(const struct signature *function);
bool entry_launches_in_loop(const struct signature *function);

/* Whether a launcher makes one launch, or chooses one of several, and passes on its own arguments. */
bool entry_only_launches(const struct signature *launcher);

bool entry_runs_on_gpu(const struct signature *function);

/* The function that its variant is named for: a launcher's kernel, if it has one to itself. */
const struct signature *entry_named_for(const struct signature *function);
/* Works that out from its body, which signatures_find() does once for each function. */
const struct signature *entry_find_named_for(const struct signature *function);

/* Whether their names and parameters are so alike that they seem to compute the same. */
bool entries_are_alike(const struct signature *a, const struct signature *b);
/* It grows with the words that their names share at either end, and is 0 if the names are not alike. */
int entries_likeness(const struct signature *a, const struct signature *b);
