#include "draft/body.h"

#include "draft/translate.h"
#include "draft/variable.h"

enum { FOLLOWED_USES = 8, FOLLOWED_IN_ALL = 64, STATEMENT_LIMIT = 64 };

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
    for (int i = 0; i < STATEMENT_LIMIT && token > body.first && !token_is(token - 1, "; { }"); i++)
        token--;
    return token;
}

static struct usage usage_in(const struct signature *signature, struct range range,
                             const struct token *word, int depth, int *follows_left);

/* A pointer that is given to a kernel, or copied to a variable, is used as that is. */
static struct usage usage_passed_on(const struct signature *signature, struct range range,
                                    const struct token *token, int depth, int *follows_left)
{
    const struct token *value = token - token_is(token - 1, "&"), *copy = value - 2;
    if (depth >= DEPTH_LIMIT || --*follows_left < 0)
        return (struct usage){.escapes = true};
    LIST_EACH(launch, signature->launches)
        LIST_EACH(parameter, launch->callee->parameters)
            if (!parameter->is_symbol &&
                variable_passed(range_item(launch->arguments, parameter->place)) == token)
                return parameter->is_const ? (struct usage){true}
                                           : usage_in(launch->callee, launch->callee->body,
                                                      parameter->word, depth + 1, follows_left);
    if (token_is(value - 1, "=") && copy > range.first && token_is(copy - 1, "* __restrict__"))
        return usage_in(signature, (struct range){token + 1, range.end}, copy, depth + 1,
                        follows_left);
    return (struct usage){.escapes = true};
}

static struct usage usage_at(const struct signature *signature, struct range range,
                             const struct token *token, int depth, int *follows_left)
{
    const struct token *open = index_after(token),
                       *after = open ? open + open->span + 1 : token + 1;
    struct range before = {statement_start(range, token), token};
    while (open && token_is(after, "[") && after->span) /* as in c[i][j] */
        after += after->span + 1;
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
        return usage_passed_on(signature, range, token, depth, follows_left);
    if ((token_is(token - 1, "=") && token_is(token - 3, "&")) ||
        variable_is_lent(signature, token))
        return (struct usage){.escapes = true};
    return (struct usage){!token_is(after, "="), token_is(after, "= += -= *= /= |= &= ^= ++ --")};
}

static struct usage usage_in(const struct signature *signature, struct range range,
                             const struct token *word, int depth, int *follows_left)
{
    struct usage usage = {0};
    int uses = 0;
    bool was_written = false, just_written = false; /* by an earlier statement, and by this one */
    TOKEN_EACH(token, range) {
        was_written |= just_written && token_is(token, ";");
        just_written &= !token_is(token, ";");
        was_written &= !token_is(token, "else");
        if (!word || !token_equal(token, word) || token_is(token - 1, ". ->") ||
            token_is(token + 1, "+=") ||
            (token_is(token + 1, "=") && token_is(token - 2, "float double int")))
            continue;
        struct usage more = usage_at(signature, range, token,
                                     ++uses > FOLLOWED_USES ? DEPTH_LIMIT : depth, follows_left);
        usage.reads_first |= more.reads_first && !was_written;
        usage.writes |= more.writes;
        just_written |= more.writes;
        usage.accumulates |= more.accumulates;
        usage.escapes |= more.escapes;
    }
    return usage;
}

struct usage body_usage(const struct signature *signature, const struct parameter *pointer)
{
    if (pointer->is_const || pointer->is_member)
        return (struct usage){true, .escapes = !pointer->is_const};
    return usage_in(signature, signature->body, pointer->word, 0, &(int){FOLLOWED_IN_ALL});
}

bool body_ranges_over(const struct signature *signature, const struct parameter *integer)
{
    TOKEN_EACH(token, signature->body)
        if (integer->word && token_equal(token, integer->word) &&
            (token_is(token - 1, "< <= *") || token_is(token + 1, "*")))
            return true;
    return false;
}
