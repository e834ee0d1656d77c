#include "draft/entries.h"

#include "draft/variable.h"

#include <ctype.h>
#include <strings.h>

enum { SHARED_LETTERS = 4, LAUNCH_LIMIT = 64 };

bool entry_is_callable(const struct signature *function)
{
    bool has_buffer = false;
    if (function->kind != FUNCTION_HOST || token_is(function->word, "main") ||
        token_is(function->word - 1, "::"))
        return false;
    LIST_EACH(parameter, function->parameters) {
        if (!parameter->is_known && !parameter->is_stream)
            return false;
        has_buffer |= parameter->is_pointer;
    }
    return has_buffer;
}

/* The innermost loop around a launch, with its heading; empty if there is none. */
static struct range loop_around(const struct site *launch)
{
    struct range loop = {0};
    TOKEN_EACH(token, ((struct range){launch->caller->body.first, launch->configuration.first})) {
        if (!token_is(token, "for while"))
            continue;
        const struct token *body = token + token[1].span + 2;
        const struct token *end =
            token_is(body, "{") ? body + body->span
                                : range_find((struct range){body, launch->caller->body.end}, ";");
        if (end && end > launch->configuration.first)
            loop = (struct range){token, end};
    }
    return loop;
}

bool entry_launches_in_loop(const struct signature *function)
{
    for (size_t i = 0; i < MIN(function->launches.count, LAUNCH_LIMIT); i++)
        if (loop_around(&function->launches.items[i]).first)
            return true;
    return false;
}

static bool is_benchmark(const struct signature *function)
{
    for (size_t i = 0; i < MIN(function->launches.count, LAUNCH_LIMIT); i++) {
        const struct site *launch = &function->launches.items[i];
        struct range loop = loop_around(launch);
        if (loop.first && !variable_any_changes(loop, (struct range){launch->configuration.first,
                                                                     launch->arguments.end}))
            return true;
    }
    return range_find(function->body, "cudaEventElapsedTime chrono");
}

bool entry_is_launcher(const struct signature *function)
{
    LIST_EACH(launch, function->launches)
        TOKEN_EACH(token, launch->arguments) {
            const struct parameter *passed = parameter_find(&function->parameters, token);
            if (passed && passed->is_pointer)
                return entry_is_callable(function) && !is_benchmark(function);
        }
    return false;
}

static bool has_word_starting(struct range range, const char *prefix)
{
    TOKEN_EACH(token, range)
        if (token->kind == TOKEN_WORD && string_starts(token->text, prefix))
            return true;
    return false;
}

static bool uses_gpu_library(const struct signature *function)
{
    return range_find(function->body, "cub thrust cutlass") ||
           has_word_starting(function->body, "cublas");
}

bool entry_only_launches(const struct signature *launcher)
{
    if ((launcher->launches.count > 1 && !range_find(launcher->body, "else case")) ||
        has_word_starting(launcher->body, "cudaMem") || uses_gpu_library(launcher) ||
        range_find(launcher->body, "cudaFuncSetAttribute for while"))
        return false;
    LIST_EACH(launch, launcher->launches)
        for (struct range list = launch->arguments, item; range_next_item(&list, &item);)
            if (!variable_passed(item) ||
                !parameter_find(&launcher->parameters, variable_passed(item)))
                return false;
    return true;
}

/* A function that it calls is looked into, but no further. */
bool entry_runs_on_gpu(const struct signature *function)
{
    LIST_EACH(other, *function->all) {
        if (other != function && other->site.caller != function)
            continue;
        if (other->kind == FUNCTION_KERNEL || range_find(other->body, "<<<") ||
            has_word_starting(other->body, "cuda") || uses_gpu_library(other))
            return true;
    }
    return false;
}

const struct signature *entry_named_for(const struct signature *function)
{
    return function->named_for;
}

const struct signature *entry_find_named_for(const struct signature *function)
{
    const struct signature *kernel =
        function->launches.count ? function->launches.items->callee : function;
    LIST_EACH(launch, function->launches)
        if (launch->callee != kernel || kernel->site.caller != function ||
            uses_gpu_library(function))
            return function;
    return kernel;
}

static bool splits_a_word(const struct token *name, int at)
{
    return at > 0 && at < name->length && isalpha((unsigned char)name->text[at - 1]) &&
           islower((unsigned char)name->text[at]);
}

/* Names are alike if they share a few letters at one end, as saxpy_simple and saxpy_unrolled do, or naive_gemm
 * and tiled_gemm. A letter or two of different words, as in blur_fast and blur_fill, make them no more alike. */
static int likeness(const struct token *a, const struct token *b)
{
    int shortest = MIN(a->length, b->length), start = 0, end = 0;
    while (start < shortest && a->text[start] == b->text[start])
        start++;
    while (end < shortest && a->text[a->length - 1 - end] == b->text[b->length - 1 - end])
        end++;
    bool starts_plainly =
        strncasecmp(a->text, "kernel", 6) == 0 && !isdigit((unsigned char)a->text[start]);
    bool ends_plainly = end >= 6 && strncasecmp(a->text + a->length - 6, "kernel", 6) == 0;
    if (MAX(start - 6 * starts_plainly, end - 6 * ends_plainly) < MIN(SHARED_LETTERS, shortest))
        return 0;
    int whole_start = start, whole_end = end;
    while (splits_a_word(a, whole_start) || splits_a_word(b, whole_start))
        whole_start--;
    while (splits_a_word(a, a->length - whole_end) || splits_a_word(b, b->length - whole_end))
        whole_end--;
    return 1 + (start - whole_start < SHARED_LETTERS ? whole_start : start) +
           (end - whole_end < SHARED_LETTERS ? whole_end : end);
}

int entries_likeness(const struct signature *a, const struct signature *b)
{
    const struct signature *first = entry_named_for(a), *second = entry_named_for(b);
    int like = likeness(first->word, second->word);
    return like || (first != a && second != b) ? like : likeness(a->word, b->word);
}

static bool have_like_parameters(const struct signature *a, const struct signature *b)
{
    bool alike = a->parameters.count == b->parameters.count;
    for (size_t i = 0; alike && i < a->parameters.count; i++) {
        const struct parameter *p = &a->parameters.items[i], *q = &b->parameters.items[i];
        alike = p->is_pointer == q->is_pointer && p->is_known == q->is_known &&
                (p->type == q->type || (parameter_is_integer(p) && parameter_is_integer(q)));
    }
    return alike;
}

static char *pointer_types(const struct signature *function)
{
    struct text types = {0};
    LIST_EACH(parameter, function->parameters)
        if (parameter->is_pointer)
            text_add_item(&types, dtype_names[parameter->type]);
    return types.data;
}

/* Launchers of one thing often differ in whether they take a block's size, or a stream. */
bool entries_are_alike(const struct signature *a, const struct signature *b)
{
    if (!entries_likeness(a, b))
        return false;
    AUTO(free) char *first = pointer_types(a), *second = pointer_types(b);
    return have_like_parameters(a, b) ||
           (a->launches.count && b->launches.count && string_equal(first, second));
}
