/* Gets a plugin's compiled code from the daemon. */
#pragma once

#include "worker/program/program.h"

/* The product for a program's variant. A source that does not compile is no failure here: the product says
 * so. If only the variant's own names fail, as a typo does, a cubin is given without them, so that its
 * kernels can be listed; `names_log` then has the complaint. */
int product_get(const struct program *program, struct build_product *product, char **names_log,
                struct error *err);

/* What tells a variant's own module or library from another's. The caller frees it. */
int product_key(const struct program *program, char **key, struct error *err);

/* A product's failure as an error, or 0. */
int product_check(const struct build_product *product, struct error *err);
