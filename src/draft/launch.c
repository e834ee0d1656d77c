/* A launch's grid, block and shared memory: the file's own, or else a guess from the kernel's code. */
#include "draft/draft_variant.h"
#include "draft/members.h"
#include "draft/translate.h"
#include "draft/variable.h"

enum { AXES = 3, THREADS_LIMIT = 1024 };

static const char *const axis_names[AXES] = {"x", "y", "z"};

struct shape {
    int axes;
    char *span[AXES]; /* see body_span() */
    bool by_threads[AXES];
    string_list block, grid, shared;
};

static void shape_clear(struct shape *shape)
{
    for (int axis = 0; axis < AXES; axis++)
        free(shape->span[axis]);
    string_list_clear(&shape->block);
    string_list_clear(&shape->grid);
    string_list_clear(&shape->shared);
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
        bool fits = span && draft_variant_value(drafted, span) <= 32;
        *LIST_ADD(shape->block) = xstrdup(fits ? span : axes == 2 ? "16" : "8");
    }
    if (axes > 1)
        return;
    char *size = launch_bound(signature);
    if (!size && shape->span[0] && !shape->by_threads[0])
        size = shape->span[1] ? xasprintf("%s * %s", shape->span[0], shape->span[1])
                              : xstrdup(shape->span[0]);
    LIST_EACH(parameter, signature->templates)
        if (!size && !parameter->is_type && name_has(parameter->name, "threads"))
            size = template_param_name(parameter);
    if (draft_variant_value(drafted, size) < 1 ||
        draft_variant_value(drafted, size) > THREADS_LIMIT)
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
        if (shape->axes > 1
                ? !json_is(buffer, "role", "in")
                : draft_variant_value(drafted, count) > draft_variant_value(drafted, extent))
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
        text_printf(&share, strpbrk(shape->block.items[axis], "+-/<>?") ? " * (%s)" : " * %s",
                    shape->block.items[axis]);
    if (shape->span[axis])
        text_printf(&share, " * %s", shape->span[axis]);
    text_add(&share, text_string(&extent.times));
    char *blocks = xasprintf("%s%s", extent.limit, text_string(&extent.over));
    if (share.length)
        string_replace(&blocks, xasprintf("ceil_div(%s, %s)", blocks, share.data + strlen(" * ")));
    if (!extent.sure)
        draft_variant_guess(drafted, "its grid along %s, %s, is a guess", axis_names[axis], blocks);
    return blocks;
}

/* Names that the host passes to the kernel stand for what the draft passes there. Returns whether all of its
 * whole numbers are passed so, each by a name of its own. */
static bool bind_passed_names(const struct draft_variant *drafted, cJSON *given)
{
    const struct signature *kernel = drafted->signature;
    bool all = true;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const struct parameter *parameter = &kernel->parameters.items[i];
        if (!parameter_is_integer(parameter))
            continue;
        const struct token *word =
            variable_passed(range_item(kernel->site.arguments, parameter->place));
        AUTO(free) char *name = word ? token_copy(word) : NULL;
        bool is_new =
            name && drafted->values.items[i] && !parameter->is_member && !json_get(given, name);
        if (is_new)
            cJSON_AddStringToObject(given, name, drafted->values.items[i]);
        all &= is_new;
    }
    LIST_EACH(parameter, kernel->templates) {
        AUTO(free)
        char *name = variable_passed(parameter->value)
                         ? token_copy(variable_passed(parameter->value))
                         : NULL;
        AUTO(free) char *param = template_param_name(parameter);
        if (name && json_get(json_get(drafted->variant, "params"), param) && !json_get(given, name))
            cJSON_AddStringToObject(given, name, param);
    }
    return all;
}

static void read_sizes(const struct draft_variant *drafted, struct translator translator,
                       size_t place, string_list *sizes)
{
    bool sound = true;
    translate_dimensions(translator, range_item(drafted->signature->site.configuration, place),
                         sizes);
    LIST_EACH(size, *sizes)
        sound &= draft_variant_value(drafted, *size) > 0;
    if (!sound)
        string_list_clear(sizes);
}

static bool follows_the_problem(const struct draft_variant *drafted, const string_list *sizes)
{
    JSON_EACH(param, json_get(drafted->problem, "params"))
        LIST_EACH(size, *sizes)
            if (expression_names(*size, param->string))
                return true;
    return false;
}

/* As in "i += gridDim.x * blockDim.x". Any grid then covers any size. */
static bool strides_over_grid(const struct signature *kernel)
{
    return body_uses(kernel, "gridDim", "x") && range_find(kernel->body, "for while") &&
           !body_uses(kernel, "blockIdx", "y z");
}

/* Reads the file's own launch. Unless the buffers are the program's too, its grid must cover other sizes. */
static void read_hosts_shape(const struct draft_variant *drafted, struct shape *host)
{
    const struct signature *kernel = drafted->signature;
    AUTO(cJSON_Delete) cJSON *given = cJSON_CreateObject();
    struct translator translator = {kernel->all, .names = drafted->names};
    bool is_bound = bind_passed_names(drafted, given);
    if (!drafted->is_observed)
        translator = (struct translator){kernel->all, kernel->site.caller, given};
    read_sizes(drafted, translator, 0, &host->grid);
    read_sizes(drafted, translator, 1, &host->block);
    read_sizes(drafted, translator, 2, &host->shared);
    bool covers_any_size = (is_bound && follows_the_problem(drafted, &host->grid)) ||
                           (strides_over_grid(kernel) && !drafted->request->problem);
    if (!host->block.count || (!drafted->is_observed && !covers_any_size))
        string_list_clear(&host->grid);
    if (!host->block.count)
        read_sizes(drafted, (struct translator){kernel->all}, 1, &host->block);
    int64_t threads = 1;
    LIST_EACH(size, host->block)
        threads *= MIN(draft_variant_value(drafted, *size), THREADS_LIMIT + 1);
    if (threads > THREADS_LIMIT) {
        string_list_clear(&host->block);
        string_list_clear(&host->grid);
        string_list_clear(&host->shared);
    }
}

/* Guesses the size of an extern __shared__ array as one element for each thread. */
static void guess_shared_bytes(const struct draft_variant *drafted, struct shape *shape)
{
    struct range declaration = members_dynamic_shared(drafted->signature);
    struct text bytes = {0};
    if (declaration.first == declaration.end)
        return;
    struct parameter element = parameter_read(declaration, 0);
    parameter_resolve(drafted->signature, &element);
    free(element.name);
    text_printf(&bytes, "%zu",
                element.is_known && dtype_size(element.type) > 1
                    ? dtype_size(element.type) * element.lanes
                    : 8);
    LIST_EACH(size, shape->block)
        expression_append(&bytes, "*", *size, false);
    *LIST_ADD(shape->shared) = bytes.data;
}

/* Whether each of the host's sizes is the guess, or at most `spare` more. */
static bool sizes_agree(const struct draft_variant *drafted, const string_list *guess,
                        const string_list *host, int spare)
{
    for (size_t axis = 0; axis < MAX(guess->count, host->count); axis++) {
        int64_t more = draft_variant_value(drafted, axis < host->count ? host->items[axis] : "1") -
                       draft_variant_value(drafted, axis < guess->count ? guess->items[axis] : "1");
        if (more < 0 || more > spare)
            return false;
    }
    return true;
}

/* Whether the kernel's own bounds give the host's grid. They then give it for any block. */
static bool bounds_give_grid(const struct draft_variant *drafted, const struct shape *shape,
                             const string_list *grid)
{
    SCOPED(draft_clear) struct draft doubts = {0};
    SCOPED(string_list_clear) string_list guess = {0};
    struct draft_variant trial = *drafted;
    trial.draft = &doubts;
    for (int axis = 0; axis < MIN(shape->axes, AXES); axis++)
        *LIST_ADD(guess) = guess_blocks(&trial, shape, axis);
    return !doubts.notes.count && sizes_agree(drafted, &guess, grid, 1);
}

static void move_list(string_list *to, string_list *from)
{
    string_list_clear(to);
    *to = *from;
    *from = (string_list){0};
}

static void find_shape(struct draft_variant *drafted, struct shape *shape)
{
    const struct draft_request *request = drafted->request;
    SCOPED(shape_clear) struct shape host = {0};
    for (int axis = 0; axis < AXES; axis++)
        shape->span[axis] =
            body_span(drafted->signature, axis_names[axis], &shape->by_threads[axis]);
    if (request->block)
        split_expressions(request->block, &shape->block);
    else
        read_hosts_shape(drafted, &host);
    if (host.block.count)
        move_list(&shape->block, &host.block);
    /* A kernel that reads blockDim may still need the one size that its host or its shared memory has. */
    if (!shape->block.count && (!shape->by_threads[0] || drafted->signature->site.caller ||
                                range_find(drafted->signature->body, "__shared__")))
        draft_variant_guess(drafted, "the shape of its block is a guess");
    if (!shape->block.count)
        guess_block(drafted, shape);
    if (host.grid.count && !request->grid &&
        (drafted->is_observed || !bounds_give_grid(drafted, shape, &host.grid)))
        move_list(&shape->grid, &host.grid);
    if (!shape->grid.count || (!drafted->is_observed && strides_over_grid(drafted->signature)))
        make_block_tunable(drafted, shape);
    if (request->grid)
        split_expressions(request->grid, &shape->grid);
    for (int axis = 0, axes = shape->grid.count ? 0 : shape->axes; axis < axes; axis++)
        *LIST_ADD(shape->grid) = guess_blocks(drafted, shape, axis);
    guess_shared_bytes(drafted, shape);
    if (host.shared.count &&
        (drafted->is_observed || !sizes_agree(drafted, &shape->shared, &host.shared, 0)))
        move_list(&shape->shared, &host.shared);
    else if (shape->shared.count && !host.shared.count)
        draft_variant_guess(drafted, "its shared_bytes, %s, is a guess", *shape->shared.items);
}

static void put_expressions(struct draft_variant *drafted, cJSON *step, const char *name,
                            const string_list *expressions)
{
    cJSON *list = cJSON_AddArrayToObject(step, name);
    LIST_EACH(expression, *expressions)
        cJSON_AddItemToArray(list, draft_variant_expression(drafted, *expression));
}

void draft_variant_add_shape(struct draft_variant *drafted, cJSON *step)
{
    const struct signature *signature = drafted->signature;
    SCOPED(shape_clear)
    struct shape shape = {body_uses(signature, "blockIdx", "z")   ? 3
                          : body_uses(signature, "blockIdx", "y") ? 2
                                                                  : 1};
    find_shape(drafted, &shape);
    put_expressions(drafted, step, "grid", &shape.grid);
    put_expressions(drafted, step, "block", &shape.block);
    if (shape.shared.count)
        json_put(step, "shared_bytes", draft_variant_expression(drafted, *shape.shared.items));
}
