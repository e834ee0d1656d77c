/* The files on the daemon's machine that a build has read. Its product is kept until one of them changes. */
#pragma once

#include "model/build.h"

#include <time.h>

struct build_inputs {
    struct build_product *product;
    const char *folder, *toolkit; /* the second may be NULL */
    struct timespec start;
};

void inputs_begin(struct build_inputs *inputs, struct build_product *product, const char *folder,
                  const char *toolkit, const char *compiler);

/* Adds those in the rule for make that a compiler or a linker has written. */
void inputs_add_listed(const struct build_inputs *inputs, const char *rule_file);

/* Adds the folders that options search, since a new file in one may hide a file in the next. */
void inputs_add_folders(const struct build_inputs *inputs, const string_list *options);
