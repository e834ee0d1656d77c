#include "draft/signature.h"

#include "base/codec.h"

#define TYPE_WORDS "char short int long unsigned signed float double bool const typename class"

static const char *const reserved_names[] = {"stream",   "state",     "block",     "sm_count",
                                             "l2_bytes", "warp_size", "cpu_count", NULL};

struct range range_assigned(struct range range, const struct token *word)
{
    TOKEN_EACH(token, range) {
        if (!token_equal(token, word) || !token_is(token + 1, "=") || token_is(token - 1, ". ->"))
            continue;
        TOKEN_EACH_OUTER(end, ((struct range){token + 2, range.end}))
            if (token_is(end, "; , ) }"))
                return (struct range){token + 2, end};
    }
    return (struct range){0};
}

static struct parameter read_parameter(struct range range, size_t index)
{
    const struct token *equals = range_find(range, "="), *bracket = range_find(range, "[");
    struct parameter parameter = {.is_type = token_is(range.first, "typename class")};
    if (equals)
        parameter.value = (struct range){equals + 1, range.end};
    range.end = bracket ?: equals ?: range.end;
    const struct token *last = range.end - 1;
    if (last > range.first && last->kind == TOKEN_WORD && !token_is(last - 1, "::") &&
        !token_is(last, TYPE_WORDS " __restrict__ __restrict"))
        parameter.word = --range.end;
    const struct token *star = range_find(range, "*");
    parameter.spelling = range;
    parameter.is_pointer = star || bracket;
    parameter.is_const = range_find((struct range){range.first, star ?: range.end}, "const");
    parameter.name = parameter.word ? token_copy(parameter.word) : xasprintf("arg%zu", index);
    if (enum_find(reserved_names, parameter.name) >= 0)
        string_replace(&parameter.name, xasprintf("%s_", parameter.name));
    return parameter;
}

static void read_parameters(struct range list, parameter_list *parameters)
{
    for (struct range item; range_next_item(&list, &item);) {
        if (item.end == item.first || (item.end == item.first + 1 && token_is(item.first, "void")))
            continue;
        struct parameter parameter = read_parameter(item, parameters->count);
        *LIST_ADD(*parameters) = parameter;
    }
}

/* Returns what follows the name and its template arguments, which it notes if `take` is set. */
static const struct token *pass_arguments(struct signature *signature, const struct token *name,
                                          const struct token *end, bool take)
{
    if (!token_is(name + 1, "<"))
        return name + 1;
    const struct token *close = token_close_angle(name + 1, end);
    struct range list = {name + 2, close}, item;
    LIST_EACH(parameter, signature->templates)
        if (take && range_next_item(&list, &item))
            parameter->value = item;
    return close + (close < end);
}

static void find_launch(struct signature *signature)
{
    const struct tokens *tokens = &signature->outline->tokens;
    TOKEN_EACH(token, *tokens) {
        const struct token *open = token_equal(token, signature->word)
                                       ? pass_arguments(signature, token, tokens->end, false)
                                       : token;
        if (open == token || !token_is(open, "<<<"))
            continue;
        pass_arguments(signature, token, tokens->end, true);
        const struct token *close = range_find((struct range){open, tokens->end}, ">");
        signature->configuration = (struct range){open + 1, close ?: open + 1};
        return;
    }
}

static bool is_chosen(const struct signature *signature, struct range chosen)
{
    const struct token *end = range_find(chosen, "<") ?: chosen.end;
    return chosen.first == chosen.end || token_equal(end - 1, signature->word);
}

static void complete(struct signature *signature, const struct declaration *declaration,
                     struct range chosen, enum dtype usual)
{
    signature->name =
        xasprintf("%s%.*s", declaration->scope, signature->word->length, signature->word->text);
    signature->head = (struct range){declaration->range.first, declaration->body};
    signature->body = range_inside(declaration->body);
    read_parameters(declaration->template_parameters, &signature->templates);
    read_parameters(range_inside(declaration->parameters), &signature->parameters);
    find_launch(signature);
    if (range_find(chosen, "<"))
        pass_arguments(signature, range_find(chosen, "<") - 1, chosen.end, true);
    LIST_EACH(parameter, signature->templates) {
        parameter->spelling = parameter->is_type ? parameter->value : parameter->spelling;
        parameter_resolve(signature, parameter);
        if (!parameter->is_type)
            continue;
        parameter->type = parameter->is_known ? parameter->type : usual;
        parameter->is_known = true;
    }
    LIST_EACH(parameter, signature->parameters)
        parameter_resolve(signature, parameter);
}

/* Whether a kernel of this name has been found already, as when both branches of an #if define
 * it. */
static bool is_listed(const signature_list *signatures, const struct token *word)
{
    LIST_EACH(signature, *signatures)
        if (token_equal(signature->word, word))
            return true;
    return false;
}

void signatures_find(const struct outline *outline, struct range chosen, enum dtype usual,
                     signature_list *signatures)
{
    SCOPED(tokens_clear) struct tokens global = tokens_read("__global__");
    SCOPED(word_set_clear) word_set marks = NULL;
    word_set_add(&marks, (struct range){global.first, global.end});
    outline_spread(outline, &marks);
    LIST_EACH(declaration, outline->declarations) {
        if (!declaration->body || !word_set_find(marks, (struct range){declaration->range.first,
                                                                       declaration->parameters}))
            continue;
        struct signature signature = {outline, .word = declaration->parameters - 1};
        if (signature.word->kind != TOKEN_WORD || !is_chosen(&signature, chosen) ||
            is_listed(signatures, signature.word))
            continue;
        complete(&signature, declaration, chosen, usual);
        *LIST_ADD(*signatures) = signature;
    }
}

static void parameter_list_clear(parameter_list *parameters)
{
    LIST_EACH(parameter, *parameters)
        free(parameter->name);
    free(parameters->items);
}

void signature_list_clear(signature_list *signatures)
{
    LIST_EACH(signature, *signatures) {
        free(signature->name);
        parameter_list_clear(&signature->templates);
        parameter_list_clear(&signature->parameters);
    }
    free(signatures->items);
}
