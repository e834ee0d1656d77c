#include "source/device_code.h"

#include "source/outline.h"

enum { CLASS_DEPTH_LIMIT = 32 };

static const char device_words[] = "__global__ __device__ __constant__ __managed__ __shared__";
static const char host_words[] = "<<< main std thrust torch cudaMalloc cudaMemcpy cudaError_t "
                                 "cudaStream_t cudaEvent_t cudaDeviceSynchronize FILE stderr";
static const char binding_words[] =
    "torch c10 pybind11 PYBIND11_MODULE TORCH_LIBRARY TORCH_LIBRARY_IMPL TORCH_LIBRARY_FRAGMENT "
    "TORCH_CHECK TORCH_EXTENSION_NAME AT_ASSERTM AT_ERROR data_ptr";
static const char *const binding_headers[] = {"torch/",    "ATen/", "c10/",
                                              "pybind11/", "THC/",  "Python.h"};
static const char trait_words[] =
    "numeric_limits is_same is_same_v conditional conditional_t enable_if enable_if_t is_integral "
    "is_integral_v is_floating_point is_floating_point_v is_signed_v is_unsigned_v true_type "
    "false_type integral_constant remove_cv_t remove_reference_t decay_t make_unsigned_t";

struct extraction {
    struct device_code *code;
    const char *source;
    struct outline outline;
    word_set device, host; /* those words, and the macros that use them */
    word_set needed;       /* every word of what is kept */
};

static void extraction_clear(struct extraction *extraction)
{
    word_set_clear(&extraction->device);
    word_set_clear(&extraction->host);
    word_set_clear(&extraction->needed);
    outline_clear(&extraction->outline);
}

static void blank_token(struct extraction *extraction, const struct token *token)
{
    char *at = extraction->code->source + (token->text - extraction->source);
    for (int i = 0; i < token->length; i++)
        at[i] = at[i] == '\n' ? '\n' : ' ';
}

/* Replaces the tokens with spaces. Directives other than #pragma stay, since they reach beyond
 * the declaration that they stand in. */
static void blank(struct extraction *extraction, struct range range)
{
    extraction->code->had_host_code |= word_set_find(extraction->host, range) != NULL;
    TOKEN_EACH(token, range)
        if (token->kind != TOKEN_DIRECTIVE || directive_is(token, "pragma"))
            blank_token(extraction, token);
}

/* All but a function's body, in which a host function may have lambdas for the device. */
static struct range head_of(const struct declaration *declaration)
{
    return (struct range){declaration->range.first, declaration->body ?: declaration->range.end};
}

static const struct token *find_outer(struct range range, const char *words)
{
    TOKEN_EACH_OUTER(token, range)
        if (token_is(token, words))
            return token;
    return NULL;
}

static bool is_host_function(const struct extraction *extraction,
                             const struct declaration *declaration)
{
    return declaration->parameters && !word_set_find(extraction->device, head_of(declaration)) &&
           !find_outer(head_of(declaration), "constexpr consteval default delete");
}

static bool is_known_namespace(const struct extraction *extraction, const struct token *name)
{
    if (token_is(name, "std"))
        return token_is(name + 1, ";");
    TOKEN_EACH(token, extraction->outline.tokens)
        if (token_is(token, "namespace") && token_equal(token + 1, name) &&
            token_is(token + 2, "{ ::"))
            return !token_is(token - 1, "using");
    return token_is(name, "nvcuda wmma cooperative_groups cg cub cuda cute cutlass");
}

/* Whether a declaration is kept even if nothing refers to it, as a kernel is. */
static bool is_root(const struct extraction *extraction, const struct declaration *declaration)
{
    const struct token *first = declaration->range.first;
    bool for_host = word_set_find(extraction->host, declaration->range);
    if (token_is(first, "using") && token_is(first + 1, "namespace"))
        return is_known_namespace(extraction, first + 2);
    if (declaration->is_macro_use && word_set_find(extraction->device, declaration->range))
        return true;
    if (declaration->is_macro_use || token_is(first, "static_assert"))
        return !for_host || range_find(declaration->range, trait_words);
    TOKEN_EACH_OUTER(token, head_of(declaration))
        if (word_set_has(extraction->device, token))
            return true;
    return false;
}

static bool names_needed(const struct extraction *extraction, struct range range, bool is_enum)
{
    bool in_value = false;
    TOKEN_EACH_OUTER(token, range) {
        in_value = token_is(token, "= :") || (in_value && !token_is(token, ","));
        if (is_enum && token_is(token, "{") && names_needed(extraction, range_inside(token), false))
            return true;
        if (token_is(token, "(") && token_is(token + 1, "*") &&
            word_set_has(extraction->needed, token + 2))
            return true;
        bool declared =
            token_is(token + 1, "; , = [ { ( } :") || token_is(token - 1, "struct class");
        if (token->kind == TOKEN_WORD && !in_value && declared &&
            !token_is(token, "struct class union enum alignas __align__ __attribute__") &&
            word_set_has(extraction->needed, token))
            return true;
    }
    return false;
}

/* Device code can use the host's types and constants, but none of its variables or functions. */
static bool is_needed(const struct extraction *extraction, const struct declaration *declaration)
{
    struct range range = head_of(declaration);
    if (declaration->template_parameters.end)
        range.first = declaration->template_parameters.end + 1;
    if (is_host_function(extraction, declaration) ||
        !find_outer(range, "const constexpr consteval typedef using struct class union enum "
                           "namespace concept"))
        return false;
    /* A constant of the host's may share its name with a kernel's own variable. */
    if (token_is(range.first, "const static") && range_find(range, "string vector map char") &&
        word_set_find(extraction->host, range))
        return false;
    return names_needed(extraction, range, find_outer(range, "enum") != NULL);
}

/* Notes a kept declaration's words; of a class, only those of the members that stay. */
static void keep(struct extraction *extraction, const struct declaration *declaration, int depth)
{
    struct range range = declaration->range;
    const struct token *open = declaration->parameters ? NULL : find_outer(range, "{");
    if (!open || depth > CLASS_DEPTH_LIMIT || find_outer(range, "enum") ||
        !find_outer((struct range){range.first, open}, "struct class union")) {
        word_set_add(&extraction->needed, range);
        return;
    }
    SCOPED(declaration_list_clear) declaration_list members = {0};
    word_set_add(&extraction->needed, (struct range){range.first, open});
    outline_members(&extraction->outline, open, &members);
    LIST_EACH(member, members)
        if (is_host_function(extraction, member) &&
            !outline_macro(&extraction->outline, member->range.first))
            blank(extraction, member->range);
        else
            keep(extraction, member, depth + 1);
}

/* Returns whether anything more was kept. Backwards, since things are declared before their use. */
static bool keep_more(struct extraction *extraction, bool *kept, bool *expanded)
{
    const struct outline *outline = &extraction->outline;
    bool grew = false;
    for (size_t i = outline->declarations.count; i--;) {
        const struct declaration *declaration = &outline->declarations.items[i];
        if (kept[i] || !(is_root(extraction, declaration) || is_needed(extraction, declaration)))
            continue;
        grew = kept[i] = true;
        keep(extraction, declaration, 0);
    }
    for (size_t i = outline->macros.count; i--;) {
        if (expanded[i] || !word_set_has(extraction->needed, outline->macros.items[i].name))
            continue;
        grew = expanded[i] = true;
        word_set_add(&extraction->needed, outline->macros.items[i].body);
    }
    return grew;
}

static void blank_unneeded(struct extraction *extraction)
{
    const struct outline *outline = &extraction->outline;
    AUTO(free) bool *kept = xcalloc(outline->declarations.count + 1, sizeof(bool));
    AUTO(free) bool *expanded = xcalloc(outline->macros.count + 1, sizeof(bool));
    while (keep_more(extraction, kept, expanded))
        continue;
    for (size_t i = 0; i < outline->declarations.count; i++)
        if (!kept[i])
            blank(extraction, outline->declarations.items[i].range);
}

static bool needs_word(const struct extraction *extraction, const char *word)
{
    return word_set_has(extraction->needed,
                        &(struct token){.text = word, .length = (int)strlen(word)});
}

static void blank_host_headers(struct extraction *extraction)
{
    struct device_code *code = extraction->code;
    TOKEN_EACH(token, extraction->outline.tokens) {
        bool quoted = false;
        AUTO(free) char *name = directive_header(token, &quoted);
        bool only_for_host = name && string_starts(name, "cub/") && !needs_word(extraction, "cub");
        if (!name || (code->has_header(code->context, name) && !only_for_host))
            continue;
        blank_token(extraction, token);
        text_add_item(&code->dropped, name);
        code->had_host_code = true;
    }
}

void device_code_extract(const char *source, struct device_code *code)
{
    SCOPED(tokens_clear) struct tokens device = tokens_read(device_words);
    SCOPED(tokens_clear) struct tokens host = tokens_read(host_words);
    SCOPED(tokens_clear) struct tokens traits = tokens_read(trait_words);
    SCOPED(tokens_clear) struct tokens extra = tokens_read(code->also_needed ?: "");
    SCOPED(extraction_clear) struct extraction extraction = {code, source, outline_read(source)};
    code->source = xstrdup(source);
    word_set_add(&extraction.device, (struct range){device.first, device.end});
    word_set_add(&extraction.host, (struct range){host.first, host.end});
    word_set_add(&extraction.needed, (struct range){extra.first, extra.end});
    outline_spread(&extraction.outline, &extraction.device);
    outline_spread(&extraction.outline, &extraction.host);
    blank_unneeded(&extraction);
    blank_host_headers(&extraction);
    code->uses_traits = word_set_find(extraction.needed, (struct range){traits.first, traits.end});
}

static bool blank_binding_headers(struct extraction *extraction)
{
    bool any = false;
    TOKEN_EACH(token, extraction->outline.tokens) {
        bool quoted = false;
        AUTO(free) char *name = directive_header(token, &quoted);
        for (size_t i = 0; name && i < ARRAY_SIZE(binding_headers); i++)
            if (string_starts(name, binding_headers[i])) {
                blank_token(extraction, token);
                any = true;
            }
    }
    return any;
}

/* `at` is a namespace of PyTorch's, and a usual name for a variable. */
static bool is_binding(const struct extraction *extraction, const struct declaration *declaration)
{
    if (word_set_find(extraction->device, head_of(declaration)))
        return false;
    TOKEN_EACH(token, declaration->range)
        if (token_is(token, "at py") &&
            (token_is(token + 1, "::") || token_is(token - 1, "namespace")))
            return true;
    return word_set_find(extraction->host, declaration->range);
}

char *source_without_bindings(const char *source)
{
    SCOPED(tokens_clear) struct tokens device = tokens_read(device_words);
    SCOPED(tokens_clear) struct tokens bindings = tokens_read(binding_words);
    SCOPED(device_code_clear) struct device_code code = {.source = xstrdup(source)};
    SCOPED(extraction_clear) struct extraction extraction = {&code, source, outline_read(source)};
    if (!blank_binding_headers(&extraction))
        return NULL;
    word_set_add(&extraction.device, (struct range){device.first, device.end});
    word_set_add(&extraction.host, (struct range){bindings.first, bindings.end});
    outline_spread(&extraction.outline, &extraction.device);
    outline_spread(&extraction.outline, &extraction.host);
    LIST_EACH(declaration, extraction.outline.declarations)
        if (is_binding(&extraction, declaration))
            blank(&extraction, declaration->range);
    return STEAL(code.source);
}

bool source_launches_from_device(const char *source)
{
    SCOPED(outline_clear) struct outline outline = outline_read(source);
    LIST_EACH(declaration, outline.declarations)
        if (declaration->body && range_find(head_of(declaration), "__global__ __device__") &&
            range_find(range_inside(declaration->body), "<<<"))
            return true;
    return false;
}

void device_code_clear(struct device_code *code)
{
    free(code->source);
    text_clear(&code->dropped);
}
