/* Expressions as they stand in a drafted manifest. */
#pragma once

#include "base/json.h"

/* A number where the text is one, and otherwise a string. */
cJSON *expression_json(const char *expression);
/* A buffer's count, as text that the caller frees. */
char *count_expression(const cJSON *buffer);
/* Whether an expression uses a name. */
bool expression_names(const char *expression, const char *name);
