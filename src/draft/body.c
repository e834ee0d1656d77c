#include "draft/body.h"

#include "draft/translate.h"
#include "draft/variable.h"

enum { FOLLOWED_USES = 8 };

char *body_constant(const struct signature *signature, struct range range)
{
    return translate((struct translator){signature->all, signature}, range);
}

bool is_member(const struct token *token, const char *builtin, const char *axis)
{
    return token_is(token, builtin) && token_is(token + 1, ".") && token_is(token + 2, axis);
}

bool body_uses(const struct signature *signature, const char *builtin, const char *axis)
{
    TOKEN_EACH(token, signature->body)
        if (is_member(token, builtin, axis))
            return true;
    return false;
}

bool is_in_atomic(const struct token *word)
{
    const struct token *open = word - 1 - token_is(word - 1, "&");
    return token_is(open, "(") &&
           token_is(open - 1,
                    "atomicAdd atomicSub atomicMin atomicMax atomicInc atomicDec atomicAnd "
                    "atomicOr atomicXor atomicExch atomicCAS atomicAdd_system");
}

const struct token *index_after(const struct token *word)
{
    const struct token *next = word + 1;
    while (token_is(next, ")"))
        next++;
    return token_is(next, "[") ? next : NULL;
}

static const struct token *statement_start(struct range body, const struct token *token)
{
    while (token > body.first && !token_is(token - 1, "; { }"))
        token--;
    return token;
}

static struct usage usage_in(const struct signature *signature, struct range range,
                             const struct token *word, int depth);

/* A pointer that is given to a kernel, or copied to a variable, is used as that is. */
static struct usage usage_passed_on(const struct signature *signature, struct range range,
                                    const struct token *token, int depth)
{
    const struct token *value = token - token_is(token - 1, "&"), *copy = value - 2;
    LIST_EACH(launch, signature->launches)
        LIST_EACH(parameter, launch->callee->parameters)
            if (!parameter->is_symbol && depth < DEPTH_LIMIT &&
                variable_passed(range_item(launch->arguments, parameter->place)) == token)
                return parameter->is_const ? (struct usage){true}
                                           : usage_in(launch->callee, launch->callee->body,
                                                      parameter->word, depth + 1);
    if (token_is(value - 1, "=") && copy > range.first && token_is(copy - 1, "* __restrict__") &&
        depth < DEPTH_LIMIT)
        return usage_in(signature, (struct range){token + 1, range.end}, copy, depth + 1);
    return (struct usage){.escapes = true};
}

/* Whether what follows `before` is an argument that one of the file's functions may change. */
static bool is_passed_by_reference(const struct signature *signature, struct range before)
{
    const struct token *open = before.end - 1;
    while (open > before.first && open + open->span < before.end)
        open--;
    const struct signature *callee =
        token_is(open, "(") ? signature_named(signature->all, open - 1, false) : NULL;
    for (size_t i = 0; callee && i < callee->parameters.count; i++) {
        const struct parameter *parameter = &callee->parameters.items[i];
        if (range_item(range_inside(open), parameter->place).first == before.end)
            return !parameter->is_const && range_find(parameter->spelling, "&");
    }
    return false;
}

static struct usage usage_at(const struct signature *signature, struct range range,
                             const struct token *token, int depth)
{
    const struct token *open = index_after(token),
                       *after = open ? open + open->span + 1 : token + 1;
    struct range before = {statement_start(range, token), token};
    /* A macro or a function that is assigned to, such as FLOAT4(y[i]), gives a reference. */
    after += token_is(after, ")") && token_is(after + 1, "=") && token_is(token - 1, "(");
    after += token_is(after, ".") ? 2 : 0;
    /* As in reinterpret_cast<float4 *>(&c[i])[0]. */
    bool is_recast = open && token_is(token - 1, "&") && token_is(after, ")") && index_after(after);
    if (is_recast)
        after = index_after(after) + index_after(after)->span + 1;
    if (is_in_atomic(token) || range_find(before, "atomic_ref"))
        return (struct usage){.accumulates = true};
    if ((token_is(token - 1, "&") && !is_recast) || (!open && !token_is(token - 1, "*")))
        return usage_passed_on(signature, range, token, depth);
    if ((token_is(token - 1, "=") && token_is(token - 3, "&")) ||
        is_passed_by_reference(signature, before))
        return (struct usage){.escapes = true};
    return (struct usage){!token_is(after, "="), token_is(after, "= += -= *= /= |= &= ^= ++ --")};
}

static struct usage usage_in(const struct signature *signature, struct range range,
                             const struct token *word, int depth)
{
    struct usage usage = {0};
    int uses = 0;
    bool was_written = false; /* by an earlier statement */
    TOKEN_EACH(token, range) {
        was_written |= usage.writes && token_is(token, ";");
        if (!word || !token_equal(token, word) || token_is(token - 1, ". ->") ||
            token_is(token + 1, "+=") ||
            (token_is(token + 1, "=") && token_is(token - 2, "float double int")))
            continue;
        struct usage more =
            usage_at(signature, range, token, ++uses > FOLLOWED_USES ? DEPTH_LIMIT : depth);
        usage.reads_first |= more.reads_first && !was_written;
        usage.writes |= more.writes;
        usage.accumulates |= more.accumulates;
        usage.escapes |= more.escapes;
    }
    return usage;
}

struct usage body_usage(const struct signature *signature, const struct parameter *pointer)
{
    if (pointer->is_const || pointer->is_member)
        return (struct usage){true, .escapes = !pointer->is_const};
    return usage_in(signature, signature->body, pointer->word, 0);
}

bool body_ranges_over(const struct signature *signature, const struct parameter *integer)
{
    TOKEN_EACH(token, signature->body)
        if (integer->word && token_equal(token, integer->word) &&
            (token_is(token - 1, "< <= *") || token_is(token + 1, "*")))
            return true;
    return false;
}
