#include "builder/entry_points.h"

#include "base/asset.h"
#include "base/suggest.h"
#include "builder/c_caller.h"

#define FROM_MANIFEST "#line 1 \"the manifest\"\n"

struct entry_writer {
    const unit_list *units;
    LIST(struct outline) outlines;
    LIST(struct text) endings;
    string_map *symbols;
};

static void entry_writer_clear(struct entry_writer *writer)
{
    LIST_EACH(outline, writer->outlines)
        outline_clear(outline);
    LIST_EACH(ending, writer->endings)
        text_clear(ending);
    free(writer->outlines.items);
    free(writer->endings.items);
}

/* The word that a name ends with, before any template arguments or parameters; NULL if there is none. */
static const struct token *last_word(const struct tokens *name)
{
    const struct token *end =
        range_find((struct range){name->first, name->end}, "< (") ?: name->end;
    return end[-1].kind == TOKEN_WORD ? end - 1 : NULL;
}

static bool is_kernel(const struct declaration *function)
{
    return range_find((struct range){function->range.first, function->parameters}, "__global__");
}

static size_t parameter_count(const struct declaration *function)
{
    size_t count = 0;
    for (struct range list = range_inside(function->parameters), item;
         range_next_item(&list, &item);)
        count++;
    return count;
}

/* The definition that a name most likely means, and its unit; or NULL, and the first unit. The compiler has the
 * last word. `arguments` is negative for a kernel. */
static const struct declaration *find_definition(const struct entry_writer *writer,
                                                 const struct token *word, int64_t arguments,
                                                 size_t *unit)
{
    const struct declaration *found = NULL;
    int best = -1;
    *unit = 0;
    for (size_t i = 0; word && i < writer->outlines.count; i++)
        LIST_EACH(declaration, writer->outlines.items[i].declarations) {
            if (!declaration->body || !token_equal(declaration->parameters - 1, word))
                continue;
            int fit = 8 * declaration_is_in_scope(declaration, word) +
                      4 * (is_kernel(declaration) == (arguments < 0)) +
                      2 * ((int64_t)parameter_count(declaration) == arguments) +
                      !declaration->template_parameters.first;
            if (fit > best) {
                best = fit;
                found = declaration;
                *unit = i;
            }
        }
    return found;
}

static bool is_c(const struct entry_writer *writer, size_t unit)
{
    return plugin_format_of(writer->units->items[unit].name) == FORMAT_C;
}

static void write_for_each_word(const char *before, const char *after, struct text *out)
{
    static const char *const words[] = {"size",  "count",  "type", "kind",  "address", "parameters",
                                        "entry", "value",  "name", "error", "symbol",  "places",
                                        "plain", "reason", "Type", "Result"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        text_printf(out, "%s%s%s\n", before, words[i], after);
}

/* The source's own macros must not replace its words, its packing must not move its members, and its
 * warnings must not be about it. */
static void write_prelude(bool in_c, struct text *out)
{
    text_add(out, "# 1 \"kgauge's own code\" 3\n#pragma pack()\n");
    write_for_each_word("#pragma push_macro(\"", "\")", out);
    write_for_each_word("#undef ", "", out);
    text_printf(out, "%s\n%s\n", asset_find("builder/entry_point.h")->data,
                in_c ? c_caller_prelude : asset_find("builder/describe.cuh")->data);
    write_for_each_word("#pragma pop_macro(\"", "\")", out);
}

/* Gives the unit's ending, and the number of a new entry point in it. */
static struct text *begin_entry(struct entry_writer *writer, size_t unit, const char *key,
                                size_t *number)
{
    struct text *out = &writer->endings.items[unit];
    if (!out->length)
        write_prelude(is_c(writer, unit), out);
    *number = writer->symbols->count;
    AUTO(free) char *describer = xasprintf("kgauge_entry_%zu", *number);
    string_map_set(writer->symbols, key, describer);
    return out;
}

static void open_describer(struct text *out, bool in_c, size_t number)
{
    text_printf(out,
                FROM_MANIFEST
                "%s__attribute__((visibility(\"default\"))) const char *kgauge_entry_%zu("
                "struct kgauge_entry_point *kgauge_entry) { ",
                in_c ? "" : "extern \"C\" ", number);
}

/* An expression for a function's address. A name that is overloaded means the one with as many parameters
 * as the step has arguments, unless it lists their types. */
static char *write_choice(const struct tokens *name, const char *text, size_t arguments,
                          size_t number, struct text *out)
{
    TOKEN_EACH_OUTER(token, *name)
        if (token_is(token, "(") && token + token->span + 1 == name->end && token > name->first)
            return xasprintf("kgauge_describe::overload<%.*s>::of(%.*s)",
                             (int)(token[token->span].text - token->text - 1), token->text + 1,
                             (int)(token->text - text), text);
    SCOPED(text_clear) struct text classes = {0}, types = {0};
    for (size_t i = 0; i < arguments; i++) {
        text_printf(&classes, ", class kgauge_%zu", i);
        text_printf(&types, "%skgauge_%zu", i ? ", " : "", i);
    }
    text_printf(
        out,
        FROM_MANIFEST
        "template <class kgauge_r, class... kgauge_p> static auto kgauge_choose_%zu("
        "kgauge_r (*function)(kgauge_p...), int) { return function; } "
        "template <class kgauge_r%s> static auto kgauge_choose_%zu(kgauge_r (*function)(%s), long) "
        "{ return function; }\n",
        number, text_string(&classes), number, text_string(&types));
    return xasprintf("kgauge_choose_%zu(%s, 0)", number, text);
}

static bool shares_name_with_template(const struct outline *outline,
                                      const struct declaration *function)
{
    LIST_EACH(other, outline->declarations)
        if (other->parameters && other->template_parameters.first &&
            token_equal(other->parameters - 1, function->parameters - 1))
            return !function->template_parameters.first;
    return false;
}

/* C++ deduces nothing from overloads among which is a template, so the function's type is spelt out. */
static char *write_cast(const struct declaration *function, const char *name)
{
    struct text cast = {0};
    struct range list = range_inside(function->parameters), item;
    text_add(&cast, "static_cast<");
    TOKEN_EACH(token, ((struct range){function->range.first, function->parameters - 1}))
        if (token->kind != TOKEN_LITERAL &&
            !token_is(token, "static inline extern __host__ __forceinline__"))
            range_add_text(&cast, (struct range){token, token + 1});
    text_add(&cast, "(*)(");
    while (range_next_item(&list, &item)) {
        range_add_text(&cast, (struct range){item.first, range_find(item, "=") ?: item.end});
        text_add(&cast, list.first < list.end ? ", " : "");
    }
    text_printf(&cast, ")>(%s)", name);
    return cast.data;
}

static int no_c_function(const struct entry_writer *writer, const char *name, struct error *err)
{
    struct suggestion suggestion = {.given = name};
    SCOPED(string_list_clear) string_list known = {0};
    LIST_EACH(outline, writer->outlines)
        LIST_EACH(declaration, outline->declarations)
            if (declaration->body)
                suggest_offer(&suggestion,
                              *LIST_ADD(known) = token_copy(declaration->parameters - 1));
    error_format(err, ERROR_INVALID, "the source defines no function \"%.200s\"", name);
    return suggest_explain(&suggestion, err);
}

static int write_call(struct entry_writer *writer, const struct ordered_call *call,
                      struct error *err)
{
    SCOPED(tokens_clear) struct tokens name = tokens_read(call->name);
    AUTO(free) char *key = ordered_call_key(call->name, (size_t)call->arguments);
    size_t unit, number;
    const struct declaration *definition =
        find_definition(writer, last_word(&name), call->arguments, &unit);
    if (is_c(writer, unit) && (!definition || name.end != name.first + 1))
        return no_c_function(writer, call->name, err);
    if (definition && is_kernel(definition))
        return error_set(err, ERROR_INVALID, "%.200s is a kernel, so it takes a \"launch\" step",
                         call->name);
    struct text *out = begin_entry(writer, unit, key, &number);
    if (definition && is_c(writer, unit)) {
        text_add(out, FROM_MANIFEST);
        c_caller_write(definition, number, out);
        open_describer(out, true, number);
        text_printf(
            out,
            "kgauge_use_%zu(0, kgauge_entry); kgauge_entry->call = kgauge_call_%zu; return 0; }\n",
            number, number);
        return 0;
    }
    AUTO(free)
    char *function = definition && !strpbrk(call->name, "<(") &&
                             shares_name_with_template(&writer->outlines.items[unit], definition)
                         ? write_cast(definition, call->name)
                         : write_choice(&name, call->name, (size_t)call->arguments, number, out);
    open_describer(out, false, number);
    text_printf(out,
                "kgauge_describe::signature(%s, kgauge_entry); kgauge_entry->call = [](void "
                "**kgauge_arguments) "
                "{ return kgauge_describe::call(%s, kgauge_arguments); }; return nullptr; }\n",
                function, function);
    return 0;
}

/* Each unit that declares a variable on the GPU has its own copy, so the one that uses it is wanted. */
static int find_user(const struct entry_writer *writer, const struct token *word, size_t *unit,
                     struct error *err)
{
    size_t users = 0;
    for (size_t i = 0; word && i < writer->outlines.count; i++) {
        bool declares = false, uses = false;
        LIST_EACH(declaration, writer->outlines.items[i].declarations)
            TOKEN_EACH(token, declaration->range)
                if (token_equal(token, word)) {
                    uses |= declares && declaration->body;
                    declares |=
                        !declaration->parameters && !token_is(declaration->range.first, "extern");
                }
        if (uses &&
            plugin_formats[MAX(plugin_format_of(writer->units->items[i].name), 0)].is_cuda_source) {
            *unit = i;
            users++;
        }
    }
    if (users > 1)
        return error_set(err, ERROR_INVALID,
                         "%zu sources each have their own %.*s, and a symbol step fills only one; "
                         "call a function that fills them as the \"setup\"",
                         users, word->length, word->text);
    return 0;
}

/* A kernel or a variable is taken from the library too, so that it is the one which the host code knows. */
static int write_device_name(struct entry_writer *writer, const char *text, struct error *err)
{
    SCOPED(tokens_clear) struct tokens name = tokens_read(text);
    size_t unit = 0, number;
    if (*text == '&')
        TRY(find_user(writer, last_word(&name), &unit, err));
    else
        find_definition(writer, last_word(&name), -1, &unit);
    struct text *out = begin_entry(writer, unit, text, &number);
    open_describer(out, false, number);
    text_printf(out, "return kgauge_describe::%s(%s, kgauge_entry); }\n",
                *text == '&' ? "variable" : "kernel", text);
    return 0;
}

/* The worker asks the library's own runtime for its errors, so the linker must keep these. */
static const char runtime_functions[] =
    "\n#include <cuda_runtime_api.h>\n"
    "__attribute__((visibility(\"default\"))) void *kgauge_runtime[] = "
    "{(void *)cudaGetLastError, (void *)cudaGetErrorString};\n";

int entry_points_write(const struct build_order *order, const unit_list *units,
                       string_list *endings, string_map *symbols, struct error *err)
{
    SCOPED(entry_writer_clear) struct entry_writer writer = {units, .symbols = symbols};
    if (!units->count)
        return 0;
    LIST_EACH(unit, *units) {
        *LIST_ADD(writer.outlines) = outline_read(unit->text);
        *LIST_ADD(writer.endings) = (struct text){0};
    }
    LIST_EACH(call, order->calls)
        TRY(write_call(&writer, call, err));
    LIST_EACH(name, order->names)
        TRY(write_device_name(&writer, *name, err));
    LIST_EACH(ending, writer.endings) {
        text_add(ending, order->uses_cuda && !endings->count ? runtime_functions : "");
        *LIST_ADD(*endings) = text_take(ending);
    }
    return 0;
}
