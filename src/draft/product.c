#include "draft/product.h"

enum { NESTING_LIMIT = 4, FACTOR_LIMIT = 16 };

static bool is_atom(const struct token *token)
{
    return token->kind == TOKEN_WORD || token->kind == TOKEN_NUMBER;
}

static bool is_group(const struct token *token)
{
    return token_is(token, "(") && token->span;
}

/* The factor that starts at this token, with any casts skipped. The range is empty if none does. */
static struct range factor_at(const struct token *token)
{
    while (is_group(token) &&
           (is_atom(token + token->span + 1) || is_group(token + token->span + 1)))
        token += token->span + 1; /* a cast */
    if (!is_atom(token) && !is_group(token))
        return (struct range){token, token};
    const struct token *end = token + token->span + 1;
    while (token_is(end, "( [") && end->span)
        end += end->span + 1;
    return (struct range){token, end + (token_is(end, ".") && is_atom(end + 1) ? 2 : 0)};
}

/* Where the factor that ends with `last` starts, or NULL. */
static const struct token *factor_start(const struct token *last)
{
    if (is_atom(last))
        return token_is(last - 1, ".") && is_atom(last - 2) ? last - 2 : last;
    for (const struct token *open = last; token_is(last, ")") && open->kind != TOKEN_END; open--)
        if (is_group(open) && open + open->span == last)
            return open;
    return NULL;
}

/* Reads the sign before the next factor, and returns its length; 0 where the product ends. */
static int read_sign(const struct token *sign, struct factor *next)
{
    bool down = token_is(sign, ">") && token_is(sign + 1, ">");
    *next = (struct factor){.divides = down || token_is(sign, "/"),
                            .shifts = down || token_is(sign, "<<")};
    return down ? 2 : token_is(sign, "* / <<");
}

static const struct token *add_factors(const struct token *at, int depth, struct product *product);

static void add_factor(struct factor factor, int depth, struct product *product)
{
    size_t before = product->factors.count;
    const struct token *first = factor.range.first;
    if (is_group(first) && !factor.divides && !factor.shifts && depth < NESTING_LIMIT &&
        add_factors(first + 1, depth + 1, product) + 1 == factor.range.end)
        return;
    product->factors.count = before;
    *LIST_ADD(product->factors) = factor;
}

/* Adds the factors from `at` on, and returns the token after the last one. */
static const struct token *add_factors(const struct token *at, int depth, struct product *product)
{
    struct factor factor = {factor_at(at)};
    while (factor.range.first < factor.range.end && product->factors.count < FACTOR_LIMIT) {
        add_factor(factor, depth, product);
        at = factor.range.end;
        int length = read_sign(at, &factor);
        factor.range = length ? factor_at(at + length) : (struct range){0};
    }
    return at;
}

static const struct token *product_start(const struct token *token)
{
    for (int i = 0; i < FACTOR_LIMIT && token_is(token - 1, "* /") && factor_start(token - 2); i++)
        token = factor_start(token - 2);
    return token;
}

/* Brackets that hold nothing else, as in static_cast<size_t>(blockIdx.x) * 2, do not end it. */
struct product product_around(const struct token *token)
{
    struct product product = {0};
    for (int depth = 0;; depth++) {
        const struct token *first = product_start(token);
        product.factors.count = 0;
        product.range = (struct range){first, add_factors(first, 0, &product)};
        token = first - 1;
        if (depth == NESTING_LIMIT || !is_group(token) || token + token->span != product.range.end)
            return product;
    }
}

void product_clear(struct product *product)
{
    free(product->factors.items);
}
