#pragma once

#include "base/json.h"

/* Adds uniform random elements, as they lie in memory. `type` and `count` are as typed, and
 * `options` may have min, max and seed. The same arguments give the same bytes on any machine. */
int random_numbers(const char *type, const char *count, const cJSON *options, size_t limit_bytes,
                   struct text *elements, struct error *err);
