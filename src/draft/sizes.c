/* The sizes and the numbers that a function is given. They are those of the file's own program where that
 * allocates its buffers, and are otherwise guessed from its kernels. */
#include "draft/draft_variant.h"
#include "draft/entries.h"
#include "draft/translate.h"
#include "draft/variable.h"

#include <strings.h>

enum { USUAL_BLOCK = 256 };

static struct range argument_for(const struct signature *function,
                                 const struct parameter *parameter)
{
    if (parameter->is_member || parameter->is_symbol || !function->site.caller)
        return (struct range){0};
    struct range argument = range_item(function->site.arguments, parameter->place);
    return argument.first ? argument : parameter->value;
}

/* From an array's brackets; NULL if it has none, or any that cannot be read. */
static char *declared_count(const struct draft_variant *drafted, const struct parameter *array)
{
    const struct signature *function = drafted->signature;
    SCOPED(text_clear) struct text count = {0};
    text_printf(&count, "%d", array->lanes);
    TOKEN_EACH_OUTER(open, array->bounds) {
        struct range inside = range_inside(open);
        while (inside.first < inside.end &&
               token_is(inside.first, "static const restrict __restrict__"))
            inside.first++;
        AUTO(free)
        char *size = translate(
            (struct translator){function->all, function, .names = drafted->names}, inside);
        if (!size)
            return NULL;
        expression_append(&count, "*", size, true);
    }
    return array->bounds.first || array->is_symbol ? text_take(&count) : NULL;
}

static bool has_rows(const struct parameter *array)
{
    return array->bounds.first &&
           array->bounds.first + array->bounds.first->span + 1 < array->bounds.end;
}

static char *allocated(const struct draft_variant *drafted, struct allocation allocation,
                       size_t unit)
{
    struct translator translator = {drafted->signature->all, .names = drafted->names, .unit = unit};
    AUTO(free) char *size = translate(translator, allocation.size);
    AUTO(free)
    char *times = allocation.times.first ? translate(translator, allocation.times) : xstrdup("1");
    struct text product = {0};
    if (!size || !times)
        return NULL;
    expression_append(&product, NULL, size, string_equal(times, "1"));
    expression_append(&product, "*", times, true);
    return product.data;
}

/* Evaluates with any value for the names that have none. */
static int64_t trial_value(const struct draft_variant *drafted, const char *expression)
{
    AUTO(cJSON_Delete) cJSON *names = cJSON_Duplicate(drafted->names, true);
    JSON_EACH(name, names)
        cJSON_SetNumberHelper(name, name->valuedouble ?: 1024);
    return draft_variant_value(&(struct draft_variant){.names = names}, expression);
}

static char *observed_count(const struct draft_variant *drafted, const struct parameter *pointer)
{
    const struct signature *function = drafted->signature;
    struct allocation allocation =
        variable_allocation(function->site.caller, argument_for(function, pointer));
    int64_t size = (int64_t)dtype_size(pointer->type);
    AUTO(free)
    char *bytes = allocated(drafted, allocation, 0),
         *elements = allocated(drafted, allocation, size);
    if (trial_value(drafted, bytes) < size)
        return NULL;
    if (expression_is_number(bytes))
        return xasprintf("%lld", (long long)(trial_value(drafted, bytes) / size));
    return trial_value(drafted, elements) == trial_value(drafted, bytes) / size
               ? STEAL(elements)
               : xasprintf("(%s) / %d", bytes, (int)size);
}

static bool is_allocated(const struct signature *function)
{
    LIST_EACH(parameter, function->parameters)
        if (parameter->is_pointer &&
            variable_allocation(function->site.caller, argument_for(function, parameter))
                .size.first)
            return true;
    return false;
}

static bool observe_counts(struct draft_variant *drafted, string_list *counts)
{
    bool has_any = false, has_all = true;
    LIST_EACH(parameter, drafted->signature->parameters) {
        bool is_buffer = parameter->is_known && parameter->is_pointer && !parameter->is_symbol;
        const char *count = *LIST_ADD(*counts) =
            is_buffer ? observed_count(drafted, parameter) : NULL;
        has_any |= is_buffer;
        has_all &= !is_buffer || count;
    }
    if (has_any && has_all)
        return true;
    if (is_allocated(drafted->signature))
        draft_variant_remark(
            drafted, notes,
            "the sizes that the program allocates could not be read, so they are not used");
    LIST_EACH(count, *counts)
        string_replace(count, NULL);
    while (drafted->names->child)
        cJSON_DeleteItemFromArray(drafted->names, 0);
    return false;
}

static char *add_name(struct draft_variant *drafted, const char *name, int value)
{
    if (!json_get(drafted->names, name))
        cJSON_AddNumberToObject(drafted->names, name, value);
    return xstrdup(name);
}

static bool is_block_size(const struct signature *function, const struct parameter *parameter)
{
    return function->launches.count && parameter_is_integer(parameter) &&
           name_has(parameter->name, "block_size blocksize thread");
}

char *draft_variant_name_block(struct draft_variant *drafted, const struct parameter *parameter)
{
    if (!is_block_size(drafted->signature, parameter))
        return NULL;
    draft_variant_remark(drafted, notes, "%s is passed as %d", parameter->name, USUAL_BLOCK);
    return add_name(drafted, parameter->name, USUAL_BLOCK);
}

static char *observed_integer(const struct draft_variant *drafted,
                              const struct parameter *parameter)
{
    const struct signature *function = drafted->signature;
    return drafted->is_observed
               ? translate((struct translator){function->all, .names = drafted->names},
                           argument_for(function, parameter))
               : NULL;
}

static char *float_value(struct draft_variant *drafted, const struct parameter *parameter)
{
    const struct signature *function = drafted->signature;
    const char *usual = strncasecmp(parameter->name, "eps", 3) == 0 ? "0.00001" : "2";
    char *value = translate((struct translator){function->all, .wants_float = true},
                            argument_for(function, parameter));
    if (!value)
        draft_variant_remark(drafted, notes, "%s is passed as %s", parameter->name, usual);
    return value ?: xstrdup(usual);
}

static char *own_value(struct draft_variant *drafted, const struct parameter *parameter)
{
    if (!parameter->is_known && !parameter->is_stream)
        draft_variant_remark(drafted, gaps,
                             "%s is not a number, a pointer to numbers or a struct of those",
                             parameter->name);
    if (!parameter->is_known || parameter->is_pointer)
        return parameter->is_known ? xstrdup(parameter->name) : NULL;
    if (!parameter_is_integer(parameter))
        return float_value(drafted, parameter);
    return observed_integer(drafted, parameter) ?: draft_variant_name_block(drafted, parameter)
               ?: add_name(drafted, parameter->name, 0);
}

/* The code that does a variant's work: its own, or that of a kernel that it launches. */
struct working_code {
    const struct signature *signature;
    string_list values;
};

typedef LIST(struct working_code) code_list;

static void code_list_clear(code_list *codes)
{
    LIST_EACH(code, *codes)
        string_list_clear(&code->values);
    free(codes->items);
}

static void find_code(const struct draft_variant *drafted, code_list *codes)
{
    const struct signature *function = drafted->signature;
    LIST_EACH(launch, function->launches) {
        struct working_code *code = LIST_ADD(*codes);
        code->signature = launch->callee;
        LIST_EACH(parameter, launch->callee->parameters) {
            struct range argument = parameter->is_member || parameter->is_symbol
                                        ? (struct range){0}
                                        : range_item(launch->arguments, parameter->place);
            const struct token *word = variable_passed(argument);
            *LIST_ADD(code->values) = parameter->is_pointer
                                          ? (word ? manifest_name_for(word) : NULL)
                                          : translate((struct translator){function->all, function,
                                                                          .names = drafted->names},
                                                      argument);
        }
    }
    if (codes->count)
        return;
    LIST_ADD(*codes)->signature = function;
    LIST_EACH(value, drafted->values)
        *LIST_ADD(codes->items->values) = xstrdup(*value);
}

/* Threads that stop at n / 4 take four elements each, so the buffers most likely hold n. */
static void drop_divisor(char *size)
{
    char *sign = size ? strstr(size, " / ") : NULL;
    if (sign && !strpbrk(sign, "*)"))
        *sign = '\0';
}

/* A buffer's size is what the grid covers, or else the product of the whole-number parameters, or else a new
 * parameter. */
static char *whole_size(struct draft_variant *drafted, const struct working_code *code)
{
    struct bound_kernel kernel = {code->signature, &code->values};
    struct text size = {0};
    for (const char *const *axis = (const char *[]){"z", "y", "x", NULL}; *axis; axis++) {
        bool by_threads = false;
        AUTO(free) char *span = body_span(kernel.signature, *axis, &by_threads);
        SCOPED(extent_clear) struct extent extent = body_extent(&kernel, *axis);
        drop_divisor(extent.limit);
        if (extent.limit && (span || by_threads))
            text_printf(&size, "%s%s", size.length ? " * " : "", extent.limit);
    }
    if (size.length)
        return size.data;
    JSON_EACH(name, drafted->names)
        if (name->valuedouble == 0)
            text_printf(&size, "%s%s", size.length ? " * " : "", name->string);
    return size.data ?: add_name(drafted, "n", 0);
}

/* Returns whether the code was of a known shape. */
static bool guess_count(struct draft_variant *drafted, const code_list *codes,
                        const struct parameter *pointer, char **count)
{
    bool sure = false;
    int lanes = pointer->lanes;
    LIST_EACH(code, *codes)
        for (size_t i = 0; i < code->values.count && !*count; i++) {
            const struct parameter *taken = &code->signature->parameters.items[i];
            if (!taken->is_pointer || !string_equal(code->values.items[i], pointer->name))
                continue;
            *count =
                body_count(&(struct bound_kernel){code->signature, &code->values}, taken, &sure);
            lanes = taken->lanes;
        }
    *count = *count ?: whole_size(drafted, codes->items);
    if (lanes > 1)
        string_replace(count, xasprintf("%d * %s", lanes, *count));
    else if (!sure)
        drop_divisor(*count);
    if (!sure)
        draft_variant_guess(drafted, "the count of %s, %s, is a guess", pointer->name, *count);
    return sure;
}

static bool is_ranged_over(const code_list *codes, const char *name)
{
    LIST_EACH(code, *codes)
        for (size_t i = 0; i < code->values.count; i++) {
            const struct parameter *parameter = &code->signature->parameters.items[i];
            if (parameter_is_integer(parameter) &&
                expression_names(code->values.items[i] ?: "", name) &&
                body_ranges_over(code->signature, parameter))
                return true;
        }
    return false;
}

/* Sizes with no value start at about a million elements together. A loop that ran once could hide any fault,
 * so its bound is taken as 1 only where it plainly sizes nothing. */
static void set_defaults(struct draft_variant *drafted, const code_list *codes,
                         const string_list *counts, bool are_sure)
{
    static const double by_sizes[] = {1, 1 << 20, 1024, 256, 32, 16};
    SCOPED(text_clear) struct text all = {0};
    size_t sizes = 0;
    LIST_EACH(count, *counts)
        text_add_item(&all, *count ?: "");
    JSON_EACH(name, drafted->names)
        if (name->valuedouble == 0 && expression_names(text_string(&all), name->string))
            sizes += expression_squares(text_string(&all), name->string) ? 2 : 1;
    JSON_EACH(name, drafted->names) {
        if (name->valuedouble != 0)
            continue;
        bool is_size = expression_names(text_string(&all), name->string);
        cJSON_SetNumberHelper(name, is_size ? by_sizes[MIN(sizes, ARRAY_SIZE(by_sizes) - 1)] : 1);
        if (!is_size && !are_sure && is_ranged_over(codes, name->string))
            draft_variant_remark(drafted, gaps,
                                 "give %s a value, and put it in the counts that depend on it",
                                 name->string);
        else if (!is_size)
            draft_variant_remark(drafted, notes, "%s is passed as 1", name->string);
    }
}

void draft_variant_find_sizes(struct draft_variant *drafted, string_list *counts)
{
    const parameter_list *parameters = &drafted->signature->parameters;
    SCOPED(code_list_clear) code_list codes = {0};
    drafted->is_observed = observe_counts(drafted, counts);
    bool are_sure = true;
    LIST_EACH(parameter, *parameters)
        *LIST_ADD(drafted->values) = own_value(drafted, parameter);
    if (!drafted->is_observed)
        find_code(drafted, &codes);
    for (size_t i = 0; i < parameters->count; i++) {
        const struct parameter *parameter = &parameters->items[i];
        if (!parameter->is_known || !parameter->is_pointer || counts->items[i] ||
            (counts->items[i] = declared_count(drafted, parameter)))
            continue;
        if (parameter->is_symbol || has_rows(parameter))
            draft_variant_remark(drafted, gaps, "give %s a count that covers all its dimensions",
                                 parameter->name);
        else
            are_sure &= guess_count(drafted, &codes, parameter, &counts->items[i]);
    }
    set_defaults(drafted, &codes, counts, are_sure);
}

static const char *value_by_name(const struct draft_variant *leader,
                                 const struct parameter *parameter)
{
    for (size_t i = 0; i < leader->values.count; i++) {
        const struct parameter *other = &leader->signature->parameters.items[i];
        if (!other->is_pointer && strcasecmp(other->name, parameter->name) == 0)
            return leader->values.items[i];
    }
    const cJSON *param = cJSON_GetObjectItem(json_get(leader->problem, "params"), parameter->name);
    return param && parameter_is_integer(parameter) ? param->string : NULL;
}

static bool are_of_a_kind(const struct signature *function, const struct parameter *a,
                          const struct parameter *b)
{
    return a->is_pointer == b->is_pointer && a->is_known == b->is_known &&
           parameter_is_integer(a) == parameter_is_integer(b) && !is_block_size(function, a);
}

/* Of the first pointer for the first pointer, the second whole number for the second, and so on, if the two
 * functions have as many. */
static const char *value_in_order(const struct draft_variant *leader,
                                  const struct signature *function,
                                  const struct parameter *parameter)
{
    size_t before = 0, own = 0, leaders = 0;
    const char *value = NULL;
    LIST_EACH(other, function->parameters) {
        before = other == parameter ? own : before;
        own += are_of_a_kind(function, other, parameter);
    }
    for (size_t i = 0; i < leader->values.count; i++)
        if (are_of_a_kind(leader->signature, &leader->signature->parameters.items[i], parameter) &&
            leaders++ == before)
            value = leader->values.items[i];
    return own == leaders ? value : NULL;
}

/* What the program passes, unless that takes a name with no value. */
static char *observed_in_turn(struct draft_variant *drafted, const struct parameter *parameter)
{
    AUTO(free)
    char *value = parameter_is_integer(parameter) ? observed_integer(drafted, parameter) : NULL;
    JSON_EACH(name, drafted->names)
        if (value && name->valuedouble == 0 && expression_names(value, name->string))
            return NULL;
    return STEAL(value);
}

void draft_variant_follow(struct draft_variant *drafted, const struct draft_variant *leader)
{
    drafted->is_observed = leader->is_observed && drafted->signature->site.caller;
    LIST_EACH(parameter, drafted->signature->parameters) {
        char *value = observed_in_turn(drafted, parameter);
        if (!value && !parameter->is_pointer)
            value = xstrdup(value_by_name(leader, parameter))
                        ?: draft_variant_name_block(drafted, parameter);
        value = value ?: xstrdup(value_in_order(leader, drafted->signature, parameter));
        if (!value && parameter->is_known && !parameter->is_pointer)
            draft_variant_remark(drafted, gaps, "give %s a value, since %s takes nothing like it",
                                 parameter->name, leader->signature->name);
        *LIST_ADD(drafted->values) = value;
    }
}
