/* Writes the code through which a worker finds, checks and calls what an order names. It goes at the end of
 * the source that defines each, where static functions and templates can be reached. */
#pragma once

#include "model/build.h"
#include "source/units.h"

/* `endings` gets that code for each unit, and `symbols` the name of each entry point's describer. */
int entry_points_write(const struct build_order *order, const unit_list *units,
                       string_list *endings, string_map *symbols, struct error *err);
