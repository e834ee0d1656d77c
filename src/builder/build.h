/* Turns an order and its source into a product, by whichever compiler can. */
#pragma once

#include "model/build.h"

struct build_request {
    const struct build_order *order;
    const char *file;   /* the plugin's, with its further sources */
    const char *folder; /* an empty one */
    int driver_version;
};

/* A failure is the product's own. Returns whether a compiler was run as a program: its options can have
 * made that do anything, so this process is then not to be trusted with another order. */
bool build_make_product(const struct build_request *request, struct build_product *product);
