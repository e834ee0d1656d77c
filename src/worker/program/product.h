/* Gets a plugin's compiled code from the daemon. */
#pragma once

#include "worker/program/program.h"

/* The program's product with these kernels named. A source that does not compile is no failure here: the
 * product says so. */
int product_get(const struct program *program, enum named_kernels named,
                struct build_product *product, struct error *err);

/* A product's failure as an error, or 0. */
int product_check(const struct build_product *product, struct error *err);
