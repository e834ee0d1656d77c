/* From a C++ type's spelling to the type of a buffer's elements. */
#include "draft/signature.h"

enum { ALIAS_DEPTH_LIMIT = 8 };

#define QUALIFIERS                                                                             \
    "const volatile __restrict__ __restrict __grid_constant__ __constant__ __device__ static " \
    "extern register restrict std cuda :: struct *"
#define COMPLEX "_Complex complex"

/* For each type: its plain spelling, the stem of its vectors' names (uint for uint4), its other
 * spellings, and any vector name that does not follow from the stem. */
static const char *const spellings[][4] = {
    [DTYPE_i8] = {"signed char", "char", "int8_t"},
    [DTYPE_i16] = {"short", "short", "int16_t"},
    [DTYPE_i32] = {"int", "int", "int32_t enum"},
    [DTYPE_i64] = {"long long", "longlong", "int64_t ptrdiff_t ssize_t"},
    [DTYPE_u8] = {"unsigned char", "uchar", "uint8_t bool"},
    [DTYPE_u16] = {"unsigned short", "ushort", "uint16_t"},
    [DTYPE_u32] = {"unsigned", "uint", "uint32_t"},
    [DTYPE_u64] = {"unsigned long long", "ulonglong", "uint64_t size_t ulong"},
    [DTYPE_f16] = {"__half", "half", "__half", "__half2"},
    [DTYPE_bf16] = {"__nv_bfloat16", "__nv_bfloat16", "nv_bfloat16", "nv_bfloat162"},
    [DTYPE_f32] = {"float", "float", ""},
    [DTYPE_f64] = {"double", "double", ""},
    [DTYPE_f8e4m3] = {"__nv_fp8_e4m3", "__nv_fp8_e4m3", ""},
    [DTYPE_f8e5m2] = {"__nv_fp8_e5m2", "__nv_fp8_e5m2", ""},
};

const char *dtype_spelling(enum dtype type)
{
    return spellings[type][0];
}

const struct parameter *parameter_find(const parameter_list *parameters, const struct token *word)
{
    LIST_EACH(parameter, *parameters)
        if (parameter->word && token_equal(parameter->word, word))
            return parameter;
    return NULL;
}

static bool read_named(const struct token *word, struct parameter *parameter)
{
    int digit = word->text[word->length - 1] - '0';
    struct token stem = *word;
    stem.length--;
    for (size_t type = 0; type < ARRAY_SIZE(spellings); type++) {
        const char *const *names = spellings[type];
        bool is_vector = digit >= 1 && digit <= 4 &&
                         (token_is(&stem, names[1]) || token_is(word, names[3] ?: ""));
        if (!is_vector && !token_is(word, names[1]) && !token_is(word, names[2]))
            continue;
        parameter->type = type;
        parameter->lanes = is_vector ? digit : 1;
        return true;
    }
    return false;
}

static bool read_integer(struct range spelling, struct parameter *parameter)
{
    if (!range_find(spelling, "unsigned signed long short") || range_find(spelling, "double"))
        return false;
    parameter->type = range_find(spelling, "char")    ? DTYPE_i8
                      : range_find(spelling, "short") ? DTYPE_i16
                      : range_find(spelling, "long")  ? DTYPE_i64
                                                      : DTYPE_i32;
    parameter->type += range_find(spelling, "unsigned") ? DTYPE_u8 - DTYPE_i8 : 0;
    return true;
}

/* What a macro, a typedef or a using makes the word stand for; empty if nothing does. */
static struct range alias_of(const struct outline *outline, const struct token *word)
{
    const struct macro *macro = outline_macro(outline, word);
    if (macro)
        return macro->body;
    place_list places = word_index_find(outline->data_words, word);
    LIST_EACH(place, places) {
        const struct declaration *declaration = &outline->declarations.items[*place];
        struct range range = declaration->range;
        if (range.end - range.first < 4)
            continue;
        if (token_is(range.first, "enum") && token_equal(range.first + 1, word) &&
            token_is(range.first + 2, "{"))
            return (struct range){range.first, range.first + 1};
        if (token_is(range.first, "typedef") && token_equal(range.end - 2, word))
            return (struct range){range.first + 1, range.end - 2};
        if (token_is(range.first, "using") && token_equal(range.first + 1, word))
            return (struct range){range.first + 3, range.end - 1};
    }
    return (struct range){0};
}

static bool resolve(const struct signature *signature, struct range spelling, int depth,
                    struct parameter *parameter)
{
    const struct token *word = NULL, *star = range_find(spelling, "*");
    if (depth > ALIAS_DEPTH_LIMIT || range_find(spelling, "< { & (") ||
        (star && range_find((struct range){star + 1, spelling.end}, "*")))
        return false;
    parameter->is_pointer |= star != NULL;
    if (read_integer(spelling, parameter))
        return true;
    TOKEN_EACH(token, spelling)
        word = word ?: token_is(token, QUALIFIERS " " COMPLEX) ? NULL : token;
    bool is_complex = word && range_find(spelling, COMPLEX);
    word = word ?: range_find(spelling, "complex"); /* alone, it is a type of the file's own */
    if (!word)
        return false;
    const struct parameter *template = parameter_find(&signature->templates, word);
    if (template) {
        parameter->type = template->type;
        parameter->lanes = template->lanes;
        return template->is_known;
    }
    parameter->is_enum = token_is(word, "enum");
    parameter->is_void = token_is(word, "void");
    parameter->is_stream = token_is(word, "cudaStream_t CUstream") && !parameter->is_pointer;
    bool is_known =
        read_named(word, parameter) ||
        resolve(signature, alias_of(signature->all->outline, word), depth + 1, parameter);
    if (!is_complex)
        return is_known;
    parameter->lanes = 2;
    return is_known && parameter->is_pointer;
}

void parameter_resolve(const struct signature *signature, struct parameter *parameter)
{
    parameter->lanes = 1;
    parameter->is_known = resolve(signature, parameter->spelling, 0, parameter);
}
