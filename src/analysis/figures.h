/* kgauge's metric sets. A figure has one name everywhere, and on each chip the first of its
 * formulas whose metrics that chip has. */
#pragma once

#include "model/metrics.h"

/* Adds the figures of this set that the chip can give, and the metrics that they need. */
void figures_choose(const struct chip_metrics *chip, enum metric_set set, legend *figures,
                    string_list *metrics);

/* Adds each figure that has a value: a kernel with no loads has no sectors a load. */
void figures_evaluate(const legend *figures, const number_map *counters, number_map *values);
