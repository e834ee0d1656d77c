/* What people type for a request's parameters, tags and inputs. */
#pragma once

#include "base/json.h"

/* NAME=VALUES, where the values have commas between. Each is a whole number, 2^20 or 1e6, or
 * LOW..HIGH, which doubles. */
int params_add_operand(cJSON *params, const char *operand, struct error *err);

/* NAME=VALUE */
int tags_add_operand(cJSON *tags, const char *operand, struct error *err);

/* BUFFER=FILL, where the fill is a kind such as zeros, a JSON object, or a data set's name. */
int inputs_add_operand(cJSON *inputs, const char *operand, struct error *err);

/* One value as above. */
int read_whole_number(const char *text, int64_t *value, struct error *err);
