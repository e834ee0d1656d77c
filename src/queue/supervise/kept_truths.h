/* Truths that outlast the worker which computed them, as sealed files. A run with a user's host code spends
 * its worker, and with these the next one need not run the reference again. */
#pragma once

#include "base/memory.h"

struct kept_truth {
    char *name;
    int file;
};

/* The one that has gone longest unused is first. All zeros is empty. */
typedef LIST(struct kept_truth) kept_truth_list;

/* Takes over the file, and gives up older truths as its bound demands. */
void kept_truths_add(kept_truth_list *truths, const char *name, int file);

/* The file, which stays the list's; or -1. */
int kept_truths_use(kept_truth_list *truths, const char *name);

void kept_truths_clear(kept_truth_list *truths);
