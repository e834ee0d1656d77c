#include "draft/expression.h"

#include "source/tokens.h"

cJSON *expression_json(const char *expression)
{
    bool is_number = *expression && !expression[strspn(expression, "0123456789.")];
    return is_number ? cJSON_CreateNumber(strtod(expression, NULL))
                     : cJSON_CreateString(expression);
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
