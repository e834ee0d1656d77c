#include "draft/expression.h"

static const char reserved_names[] = "stream state block sm_count l2_bytes warp_size cpu_count "
                                     "compute_capability max_threads_per_block "
                                     "max_threads_per_sm max_shared_bytes";

char *manifest_name_for(const struct token *word)
{
    return xasprintf("%.*s%s", word->length, word->text, token_is(word, reserved_names) ? "_" : "");
}

bool expression_is_number(const char *expression)
{
    char *end = NULL;
    if (expression && strspn(expression, "-0123456789"))
        strtod(expression, &end);
    return end && !*end;
}

cJSON *expression_json(const char *expression)
{
    return expression_is_number(expression) ? cJSON_CreateNumber(strtod(expression, NULL))
                                            : cJSON_CreateString(expression);
}

/* Whether each operator outside brackets is one of these. */
static bool has_only(const char *expression, const char *signs)
{
    SCOPED(tokens_clear) struct tokens tokens = tokens_read(expression);
    TOKEN_EACH_OUTER(token, tokens)
        if (token->kind == TOKEN_SIGN && !token->span && !token_is(token, signs))
            return false;
    return true;
}

bool expression_is_product(const char *expression)
{
    return has_only(expression, "*");
}

void expression_append(struct text *expression, const char *sign, const char *operand, bool is_last)
{
    bool starts = !expression->length, multiplies = string_equal(sign, "*");
    if (multiplies && !starts && string_equal(operand, "1")) {
        if (is_last && *expression->data == '(' && has_only(expression->data, "")) {
            AUTO(free) char *whole = text_take(expression);
            text_add_bytes(expression, whole + 1, strlen(whole) - 2);
        }
        return;
    }
    if (multiplies && string_equal(expression->data, "1") && (is_last || has_only(operand, "*"))) {
        text_clear(expression);
        text_add(expression, operand);
        return;
    }
    bool is_bare = (starts && !sign && is_last) ||
                   has_only(operand, !sign || multiplies || strchr("+-", *sign) ? "*" : "");
    if (sign)
        text_printf(expression, starts ? "%s" : " %s ", sign);
    text_printf(expression, is_bare ? "%s" : "(%s)", operand);
}

char *count_expression(const cJSON *buffer)
{
    return xstrdup(json_text(buffer, "count"))
               ?: xasprintf("%.0f", cJSON_GetNumberValue(json_get(buffer, "count")));
}

bool expression_names(const char *expression, const char *name)
{
    SCOPED(tokens_clear) struct tokens tokens = tokens_read(expression);
    return range_find((struct range){tokens.first, tokens.end}, name) != NULL;
}

bool expression_squares(const char *expression, const char *name)
{
    SCOPED(tokens_clear) struct tokens tokens = tokens_read(expression);
    for (const struct token *token = tokens.first; tokens.end - token > 2; token++)
        if (token_is(token, name) && token_is(token + 1, "*") && token_is(token + 2, name))
            return true;
    return false;
}

void split_expressions(const char *text, string_list *list)
{
    int depth = 0;
    for (const char *start = text, *at = text; start; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at && (*at != ',' || depth))
            continue;
        start += strspn(start, " ");
        *LIST_ADD(*list) = xstrndup(start, at - start);
        start = *at ? at + 1 : NULL;
    }
}
