/* A new problem, from one kernel. */
#include "draft/draft_variant.h"

#include "base/codec.h"

#include <strings.h>

static const char *usual_scalar(const struct parameter *parameter)
{
    return strncasecmp(parameter->name, "eps", 3) == 0 ? "0.00001" : "2";
}

static void name_values(struct draft_variant *drafted)
{
    LIST_EACH(parameter, drafted->signature->parameters) {
        bool is_float =
            parameter->is_known && !parameter->is_pointer && !parameter_is_integer(parameter);
        *LIST_ADD(drafted->values) =
            !parameter->is_known ? NULL
                                 : xstrdup(is_float ? usual_scalar(parameter) : parameter->name);
        if (is_float)
            draft_variant_remark(drafted, notes, "%s is passed as %s", parameter->name,
                                 usual_scalar(parameter));
        if (!parameter->is_known)
            draft_variant_remark(drafted, gaps, "%s is not a number or a pointer to numbers",
                                 parameter->name);
    }
}

/* Threads that stop at n / 4 take four elements each, so the buffers most likely hold n. */
static void drop_divisor(char *size)
{
    char *sign = size ? strstr(size, " / ") : NULL;
    if (sign && !strchr(sign, '*'))
        *sign = '\0';
}

/* A buffer's size is what the grid covers, or else the product of the kernel's whole-number
 * parameters, or else a new parameter. */
static char *whole_size(const struct bound_kernel *kernel, cJSON *params)
{
    struct text size = {0};
    for (const char *const *axis = (const char *[]){"z", "y", "x", NULL}; *axis; axis++) {
        bool by_threads = false;
        AUTO(free) char *span = body_span(kernel->signature, *axis, &by_threads);
        SCOPED(extent_clear) struct extent extent = body_extent(kernel, *axis);
        drop_divisor(extent.limit);
        if (extent.limit && (span || by_threads))
            text_printf(&size, "%s%s", size.length ? " * " : "", extent.limit);
    }
    if (size.length)
        return size.data;
    JSON_EACH(param, params)
        text_printf(&size, "%s%s", size.length ? " * " : "", param->string);
    if (!size.length)
        cJSON_AddNumberToObject(params, "n", 1);
    return size.data ?: xstrdup("n");
}

static char *count_elements(struct draft_variant *drafted, const struct parameter *pointer,
                            const char *size)
{
    struct bound_kernel kernel = {drafted->signature, &drafted->values};
    bool sure = false;
    char *count = body_count(&kernel, pointer, &sure) ?: xstrdup(size);
    if (pointer->lanes > 1)
        string_replace(&count, xasprintf("%d * %s", pointer->lanes, count));
    else if (!sure)
        drop_divisor(count);
    if (!sure)
        draft_variant_remark(drafted, notes, "the count of %s, %s, is a guess", pointer->name,
                             count);
    return count;
}

static cJSON *invent_buffer(struct draft_variant *drafted, const struct parameter *pointer,
                            const char *size)
{
    struct usage usage = body_usage(drafted->signature, pointer);
    AUTO(free) char *elements = count_elements(drafted, pointer, size);
    bool both = usage.accumulates || usage.escapes || (usage.reads && usage.writes);
    cJSON *buffer = cJSON_CreateObject();
    cJSON_AddStringToObject(buffer, "name", pointer->name);
    cJSON_AddStringToObject(buffer, "type", dtype_names[pointer->type]);
    json_put(buffer, "count", expression_json(elements));
    cJSON_AddStringToObject(buffer, "role", both ? "inout" : usage.writes ? "out" : "in");
    if (usage.accumulates)
        cJSON_AddStringToObject(buffer, "fill", "zeros");
    return buffer;
}

static bool sizes_a_buffer(const cJSON *problem, const char *name)
{
    JSON_EACH(buffer, json_get(problem, "buffers"))
        if (expression_names(json_text(buffer, "count") ?: "", name))
            return true;
    return false;
}

/* Chooses the sizes' defaults so that their product is about a million elements. */
static void set_defaults(struct draft_variant *drafted, cJSON *problem)
{
    static const double by_sizes[] = {1, 1 << 20, 1024, 256, 32, 16};
    size_t sizes = 0;
    JSON_EACH(param, json_get(problem, "params"))
        sizes += sizes_a_buffer(problem, param->string);
    JSON_EACH(param, json_get(problem, "params"))
        if (sizes_a_buffer(problem, param->string))
            cJSON_SetNumberHelper(param, by_sizes[MIN(sizes, ARRAY_SIZE(by_sizes) - 1)]);
        else
            draft_variant_remark(drafted, notes, "%s is passed as 1", param->string);
}

/* Counts the bytes that a launch moves: each buffer once, and an inout buffer twice. */
static char *count_bytes(const cJSON *problem)
{
    AUTO(cJSON_Delete) cJSON *by_count = cJSON_CreateObject();
    struct text sum = {0};
    JSON_EACH(buffer, json_get(problem, "buffers")) {
        AUTO(free) char *count = count_expression(buffer);
        size_t bytes = dtype_size(enum_find(dtype_names, json_text(buffer, "type")));
        cJSON *term = json_get(by_count, count) ?: cJSON_AddNumberToObject(by_count, count, 0);
        cJSON_SetNumberHelper(term, term->valuedouble +
                                        (double)(bytes << json_is(buffer, "role", "inout")));
    }
    JSON_EACH(term, by_count) {
        bool one = string_equal(term->string, "1");
        text_printf(&sum, "%s%d%s%s", sum.length ? " + " : "", term->valueint, one ? "" : " * ",
                    one ? "" : term->string);
    }
    return sum.data;
}

cJSON *draft_variant_invent_problem(struct draft_variant *drafted, const char *name)
{
    cJSON *problem = cJSON_CreateObject();
    cJSON_AddStringToObject(problem, "name", name);
    cJSON *params = cJSON_AddObjectToObject(problem, "params");
    cJSON *buffers = cJSON_AddArrayToObject(problem, "buffers");
    name_values(drafted);
    LIST_EACH(parameter, drafted->signature->parameters)
        if (parameter_is_integer(parameter))
            cJSON_AddNumberToObject(params, parameter->name, 1);
    AUTO(free)
    char *size = whole_size(&(struct bound_kernel){drafted->signature, &drafted->values}, params);
    LIST_EACH(parameter, drafted->signature->parameters)
        if (parameter->is_known && parameter->is_pointer)
            cJSON_AddItemToArray(buffers, invent_buffer(drafted, parameter, size));
    set_defaults(drafted, problem);
    AUTO(free) char *bytes = count_bytes(problem);
    json_put(problem, "bytes", bytes ? expression_json(bytes) : NULL);
    return problem;
}
