/* The step that launches a kernel: its name, its shape and its arguments. */
#include "draft/draft_variant.h"
#include "model/expr.h"

enum { AXES = 3, THREADS_LIMIT = 1024 };

static const char *const axis_names[AXES] = {"x", "y", "z"};

struct shape {
    int axes;
    char *span[AXES]; /* see body_span() */
    bool by_threads[AXES];
    string_list block, grid;
};

static void shape_clear(struct shape *shape)
{
    for (int axis = 0; axis < AXES; axis++)
        free(shape->span[axis]);
    string_list_clear(&shape->block);
    string_list_clear(&shape->grid);
}

/* Evaluates an expression with the defaults of the problem and the variant; -1 if that fails. */
static int64_t value_of(const struct draft_variant *drafted, const char *expression)
{
    SCOPED(params_clear) param_list names = {0};
    struct error ignored;
    int64_t value = -1;
    JSON_EACH(param, json_get(drafted->problem, "params"))
        params_set(&names, param->string, (int64_t)param->valuedouble);
    JSON_EACH(param, json_get(drafted->variant, "params"))
        params_set(&names, param->string, (int64_t)param->valuedouble);
    return expression && expr_evaluate(expression, &names, &value, &ignored) == 0 ? value : -1;
}

/* Makes a template's parameter one of the variant's, passed as the macro KGAUGE_NAME. A macro of
 * the parameter's own name would replace it in the template's heading too. */
static void add_tuning(struct draft_variant *drafted, const struct parameter *parameter, bool flat,
                       struct text *name)
{
    AUTO(free) char *param = template_param_name(parameter);
    AUTO(free) char *macro = xasprintf("KGAUGE_%s", parameter->name);
    AUTO(free) char *given = body_constant(drafted->signature, parameter->value);
    int64_t value = value_of(drafted, given);
    if (value < 0) {
        bool threads = strstr(param, "block") || strstr(param, "thread");
        value = range_find(parameter->spelling, "bool") ? 0 : !flat ? 16 : threads ? 256 : 4;
        draft_variant_remark(drafted, notes, "%s is taken as %d", parameter->name, (int)value);
    }
    cJSON_AddNumberToObject(json_object_in(drafted->variant, "params"), param, (double)value);
    cJSON_AddStringToObject(json_object_in(drafted->variant, "defines"), macro, param);
    text_add(name, macro);
}

/* For a template argument that no parameter can stand for, such as an enumerator. */
static void add_as_written(struct draft_variant *drafted, const struct parameter *parameter,
                           struct text *name)
{
    TOKEN_EACH(token, parameter->value)
        text_add_bytes(name, token->text, token->length);
    if (parameter->value.first < parameter->value.end)
        return;
    text_add(name, parameter->name);
    draft_variant_remark(drafted, gaps, "give its template's %s a value, with --kernel",
                         parameter->name);
}

static char *instance_name(struct draft_variant *drafted, bool flat)
{
    const parameter_list *templates = &drafted->signature->templates;
    struct text name = {0};
    text_add(&name, drafted->signature->name);
    LIST_EACH(parameter, *templates) {
        text_add(&name, parameter == templates->items ? "<" : ", ");
        if (parameter->is_type)
            text_add(&name, dtype_spelling(parameter->type));
        else if (parameter->is_known)
            add_tuning(drafted, parameter, flat, &name);
        else
            add_as_written(drafted, parameter, &name);
    }
    text_add(&name, templates->count ? ">" : "");
    return name.data;
}

static void split_expressions(const char *text, string_list *list)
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

/* The sizes in dim3(16, 16), or in the "dim3 name(16, 16)" that a name stands for. */
static struct range dimensions_of(const struct signature *signature, struct range block)
{
    if (token_is(block.first, "dim3"))
        return range_inside(block.first + 1);
    TOKEN_EACH(token, signature->outline->tokens) {
        if (!token_equal(token, block.first) || !token_is(token - 1, "dim3 ,"))
            continue;
        const struct token *open = token + 1 + token_is(token + 1, "=");
        open += token_is(open, "dim3");
        if (token_is(open, "( {"))
            return range_inside(open);
    }
    return block;
}

static void copy_hosts_block(const struct draft_variant *drafted, string_list *block)
{
    struct range list = drafted->signature->configuration, grid, item;
    if (!range_next_item(&list, &grid) || !range_next_item(&list, &item))
        return;
    list = dimensions_of(drafted->signature, item);
    bool sound = true;
    while (range_next_item(&list, &item)) {
        char *size = *LIST_ADD(*block) = body_constant(drafted->signature, item);
        sound &= value_of(drafted, size) > 0 && block->count <= AXES;
    }
    if (!sound)
        string_list_clear(block);
}

static char *launch_bound(const struct signature *signature)
{
    const struct token *word = range_find(signature->head, "__launch_bounds__");
    struct range list = word ? range_inside(word + 1) : (struct range){0}, first;
    return range_next_item(&list, &first) ? body_constant(signature, first) : NULL;
}

/* Guesses the block's shape. Where the code fixes how many elements a block covers, it gets a
 * thread for each. */
static void guess_block(const struct draft_variant *drafted, struct shape *shape)
{
    const struct signature *signature = drafted->signature;
    int axes = body_uses(signature, "threadIdx", "z")   ? 3
               : body_uses(signature, "threadIdx", "y") ? 2
                                                        : 1;
    for (int axis = 0; axis < axes && axes > 1; axis++) {
        const char *span = shape->by_threads[axis] ? NULL : shape->span[axis];
        bool fits = span && value_of(drafted, span) <= 32;
        *LIST_ADD(shape->block) = xstrdup(fits ? span : axes == 2 ? "16" : "8");
    }
    if (axes > 1)
        return;
    char *size = launch_bound(signature);
    if (!size && shape->span[0] && !shape->by_threads[0])
        size = shape->span[1] ? xasprintf("%s * %s", shape->span[0], shape->span[1])
                              : xstrdup(shape->span[0]);
    if (value_of(drafted, size) < 1 || value_of(drafted, size) > THREADS_LIMIT)
        string_replace(&size, xstrdup("256"));
    *LIST_ADD(shape->block) = size;
}

/* A size that the code does not depend on becomes a parameter, to be swept. */
static void make_block_tunable(struct draft_variant *drafted, struct shape *shape)
{
    char **size = shape->block.items;
    if (shape->block.count != 1 || !shape->by_threads[0] || (*size)[strspn(*size, "0123456789")])
        return;
    json_put(json_object_in(drafted->variant, "params"), "block", expression_json(*size));
    string_replace(size, xstrdup("block"));
}

/* A row-major output's last size runs along x. With one axis, the longest buffer is covered. */
static char *guess_extent(const struct draft_variant *drafted, const struct shape *shape, int axis)
{
    char *extent = NULL;
    bool block_a_row = shape->axes == 1 && !shape->span[0] && !shape->by_threads[0];
    JSON_EACH(buffer, json_get(drafted->problem, "buffers")) {
        AUTO(free) char *count = count_expression(buffer);
        if (shape->axes > 1 ? !json_is(buffer, "role", "in")
                            : value_of(drafted, count) > value_of(drafted, extent))
            string_replace(&extent, STEAL(count));
    }
    const char *star = extent ? strstr(extent, " * ") : NULL;
    if (star && (shape->axes > 1 || block_a_row))
        string_replace(&extent, axis || block_a_row ? xstrndup(extent, star - extent)
                                                    : xstrdup(strrchr(extent, ' ') + 1));
    return extent ?: xstrdup("1");
}

static char *guess_blocks(struct draft_variant *drafted, const struct shape *shape, int axis)
{
    const struct signature *signature = drafted->signature;
    if (!body_uses(signature, "blockIdx", axis_names[axis])) {
        if (shape->axes == 1)
            draft_variant_remark(drafted, notes,
                                 "it has no blockIdx, so one block must cover its sizes");
        return xstrdup("1");
    }
    struct bound_kernel kernel = {signature, &drafted->values};
    SCOPED(extent_clear) struct extent extent = body_extent(&kernel, axis_names[axis]);
    SCOPED(text_clear) struct text share = {0};
    extent.limit = extent.limit ?: guess_extent(drafted, shape, axis);
    if (shape->by_threads[axis] && (size_t)axis < shape->block.count)
        text_printf(&share, " * %s", shape->block.items[axis]);
    if (shape->span[axis])
        text_printf(&share, " * %s", shape->span[axis]);
    text_add(&share, text_string(&extent.times));
    char *blocks = xasprintf("%s%s", extent.limit, text_string(&extent.over));
    if (share.length)
        string_replace(&blocks, xasprintf("ceil_div(%s, %s)", blocks, share.data + strlen(" * ")));
    if (!extent.sure)
        draft_variant_remark(drafted, notes, "its grid along %s, %s, is a guess", axis_names[axis],
                             blocks);
    return blocks;
}

static void find_shape(struct draft_variant *drafted, struct shape *shape)
{
    for (int axis = 0; axis < AXES; axis++)
        shape->span[axis] =
            body_span(drafted->signature, axis_names[axis], &shape->by_threads[axis]);
    if (drafted->request->block)
        split_expressions(drafted->request->block, &shape->block);
    else
        copy_hosts_block(drafted, &shape->block);
    if (!shape->block.count)
        guess_block(drafted, shape);
    make_block_tunable(drafted, shape);
    if (drafted->request->grid)
        split_expressions(drafted->request->grid, &shape->grid);
    for (int axis = 0; axis < shape->axes && !drafted->request->grid; axis++)
        *LIST_ADD(shape->grid) = guess_blocks(drafted, shape, axis);
}

/* Guesses the size of an extern __shared__ array as one element for each thread. */
static cJSON *guess_shared_bytes(struct draft_variant *drafted, const struct shape *shape)
{
    TOKEN_EACH(token, drafted->signature->body) {
        const struct token *open =
            token_is(token, "extern")
                ? range_find((struct range){token, drafted->signature->body.end}, "[")
                : NULL;
        if (!open || !token_is(token + 1, "__shared__"))
            continue;
        SCOPED(text_clear) struct text bytes = {0};
        struct parameter element = {.spelling = {token + 2, open - 1}, .is_pointer = true};
        parameter_resolve(drafted->signature, &element);
        text_printf(&bytes, "%zu", element.is_known ? dtype_size(element.type) * element.lanes : 8);
        LIST_EACH(size, shape->block)
            text_printf(&bytes, " * %s", *size);
        draft_variant_remark(drafted, notes, "its shared_bytes, %s, is a guess", bytes.data);
        return cJSON_CreateString(bytes.data);
    }
    return NULL;
}

static cJSON *argument(const struct parameter *parameter, const char *value)
{
    if (parameter->is_pointer || !parameter->is_known)
        return parameter->is_pointer && value ? cJSON_CreateString(value) : cJSON_CreateNull();
    cJSON *scalar = cJSON_CreateObject();
    json_put(scalar, dtype_names[parameter->type], expression_json(value ?: "0"));
    return scalar;
}

static void put_expressions(cJSON *step, const char *name, const string_list *expressions)
{
    cJSON *list = cJSON_AddArrayToObject(step, name);
    LIST_EACH(expression, *expressions)
        cJSON_AddItemToArray(list, expression_json(*expression));
}

void draft_variant_add_launch(struct draft_variant *drafted)
{
    const struct signature *signature = drafted->signature;
    SCOPED(shape_clear)
    struct shape shape = {body_uses(signature, "blockIdx", "z")   ? 3
                          : body_uses(signature, "blockIdx", "y") ? 2
                                                                  : 1};
    AUTO(free) char *name = instance_name(drafted, shape.axes == 1);
    cJSON *step = cJSON_CreateObject();
    find_shape(drafted, &shape);
    cJSON_AddStringToObject(step, "launch", name);
    put_expressions(step, "grid", &shape.grid);
    put_expressions(step, "block", &shape.block);
    json_put(step, "shared_bytes", guess_shared_bytes(drafted, &shape));
    cJSON *args = cJSON_AddArrayToObject(step, "args");
    for (size_t i = 0; i < signature->parameters.count; i++)
        cJSON_AddItemToArray(args,
                             argument(&signature->parameters.items[i], drafted->values.items[i]));
    cJSON_AddItemToArray(json_get(drafted->variant, "steps"), step);
}
