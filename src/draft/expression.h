/* Expressions as they stand in a drafted manifest. */
#pragma once

#include "base/json.h"
#include "source/tokens.h"

/* A number where the text is one, and otherwise a string. */
cJSON *expression_json(const char *expression);
/* A buffer's count, as text that the caller frees. */
char *count_expression(const cJSON *buffer);
/* Whether an expression uses a name. */
bool expression_names(const char *expression, const char *name);
/* Whether it multiplies a name by itself. */
bool expression_squares(const char *expression, const char *name);
bool expression_is_number(const char *expression);
/* Adds an operator, which may be NULL, and its operand, in brackets if it needs them. */
void expression_append(struct text *expression, const char *sign, const char *operand,
                       bool is_last);
/* The word, with an underscore after it if manifests reserve it. The caller frees it. */
char *manifest_name_for(const struct token *word);
/* Adds the expressions of a text that has commas between them. */
void split_expressions(const char *text, string_list *list);

/* Whether it can be multiplied with no brackets around it. */
bool expression_is_product(const char *expression);
