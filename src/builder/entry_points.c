#include "builder/entry_points.h"

#include "base/asset.h"
#include "base/suggest.h"
#include "source/outline.h"

#define FROM_MANIFEST "#line 1 \"the manifest\"\n"

/* C cannot take a function's type apart, so its parameters are declared again, as variables. */
static const char c_prelude[] =
    "#define KGAUGE_SPELT(type) type *: #type \"*\", const type *: #type \" const*\",\n"
    "#define KGAUGE_PARAMETER(x) (struct kgauge_parameter){ \\\n"
    "    __builtin_classify_type(x) == 5 ? KGAUGE_POINTER : __builtin_classify_type(x) == 8 ? "
    "KGAUGE_FLOAT : \\\n"
    "    __builtin_classify_type(x) < 5 ? KGAUGE_INTEGER : KGAUGE_STRUCT, sizeof(x), _Generic((x), "
    "\\\n"
    "    KGAUGE_SPELT(float) KGAUGE_SPELT(double) KGAUGE_SPELT(short) KGAUGE_SPELT(unsigned short) "
    "\\\n"
    "    KGAUGE_SPELT(int) KGAUGE_SPELT(unsigned int) KGAUGE_SPELT(long) KGAUGE_SPELT(unsigned "
    "long) \\\n"
    "    KGAUGE_SPELT(long long) KGAUGE_SPELT(unsigned long long) default: (const char *)0)}\n";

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

/* A function's definition, in the first unit that has it; or NULL, and the first unit. A plain function may have
 * the name of a kernel or a template, and is then the one found. */
static const struct declaration *find_definition(const struct entry_writer *writer,
                                                 const struct token *word, size_t *unit)
{
    const struct declaration *found = NULL;
    *unit = 0;
    for (size_t i = 0; word && i < writer->outlines.count; i++)
        LIST_EACH(declaration, writer->outlines.items[i].declarations)
            if (declaration->body && token_equal(declaration->parameters - 1, word) &&
                (!found || is_kernel(found) ||
                 (found->template_parameters.first && !is_kernel(declaration)))) {
                found = declaration;
                *unit = i;
            }
    return found;
}

static bool is_c(const struct entry_writer *writer, size_t unit)
{
    return plugin_format_of(writer->units->items[unit].name) == FORMAT_C;
}

/* Gives the unit's ending, and the number of a new entry point in it. */
static struct text *begin_entry(struct entry_writer *writer, size_t unit, const char *key,
                                size_t *number)
{
    struct text *out = &writer->endings.items[unit];
    if (!out->length) {
        text_printf(out, "#line 1 \"kgauge's own code\"\n%s\n",
                    asset_find("builder/entry_point.h")->data);
        text_add(out, is_c(writer, unit) ? c_prelude : asset_find("builder/describe.cuh")->data);
    }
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

static void add_tokens(struct text *out, struct range range)
{
    TOKEN_EACH(token, range)
        if (token->kind != TOKEN_DIRECTIVE && !token_is(token, "register"))
            text_printf(out, "%.*s ", token->length, token->text);
}

/* Declares a parameter as a variable, in which an array's first dimension becomes a pointer. */
static const struct token *declare_parameter(struct range parameter, struct text *out)
{
    const struct token *open = range_find(parameter, "( [");
    const struct token *name = (open ?: parameter.end) - 1;
    if (open && token_is(open, "(") && token_is(open + 1, "*"))
        name = open + MAX(open->span, 1) - 1;
    bool is_array = open && token_is(open, "[");
    add_tokens(out, (struct range){parameter.first, name});
    text_printf(out, is_array ? "(*%.*s) " : "%.*s ", name->length, name->text);
    add_tokens(out, (struct range){is_array ? open + open->span + 1 : name + 1, parameter.end});
    return name;
}

/* One function both calls and describes. To describe, it reads every argument from zeros. */
static void write_c_call(const struct declaration *definition, size_t number, struct text *out)
{
    SCOPED(text_clear) struct text names = {0}, descriptions = {0};
    struct range list = range_inside(definition->parameters), item;
    const struct token *function = definition->parameters - 1;
    size_t count = 0;
    text_printf(
        out,
        FROM_MANIFEST
        "static int kgauge_use_%zu(void **kgauge_arguments, "
        "struct kgauge_entry_point *kgauge_entry) { static long double kgauge_zeros[4096]; ",
        number);
    while (range_next_item(&list, &item) &&
           !(item.end == item.first + 1 && token_is(item.first, "void"))) {
        AUTO(free) char *name = token_copy(declare_parameter(item, out));
        text_printf(
            out,
            "= *(__typeof__(%s) *)(kgauge_entry ? (void *)kgauge_zeros : kgauge_arguments[%zu]); ",
            name, count);
        text_add_item(&names, name);
        text_printf(&descriptions, "kgauge_list[%zu] = KGAUGE_PARAMETER(%s); ", count++, name);
    }
    AUTO(free)
    char *call = xasprintf("%.*s(%s)", function->length, function->text, text_string(&names));
    text_printf(
        out,
        "enum { kgauge_void = __builtin_types_compatible_p(__typeof__(%s), void), kgauge_integer = "
        "!kgauge_void && __builtin_classify_type(__builtin_choose_expr(kgauge_void, 0, %s)) < 5 }; "
        "static struct kgauge_parameter kgauge_list[%zu]; "
        "__typeof__(%.*s) *volatile kgauge_function = %.*s; "
        "if (!kgauge_entry) return __builtin_choose_expr(kgauge_integer, kgauge_function(%s), "
        "(kgauge_function(%s), 0)); %s"
        "*kgauge_entry = (struct kgauge_entry_point){1, kgauge_integer, %zu, kgauge_list}; return "
        "0; }\n",
        call, call, count + 1, function->length, function->text, function->length, function->text,
        text_string(&names), text_string(&names), text_string(&descriptions), count);
    text_printf(
        out,
        "static int kgauge_call_%zu(void **arguments) { return kgauge_use_%zu(arguments, 0); }\n",
        number, number);
    open_describer(out, true, number);
    text_printf(
        out, "kgauge_use_%zu(0, kgauge_entry); kgauge_entry->call = kgauge_call_%zu; return 0; }\n",
        number, number);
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
            add_tokens(&cast, (struct range){token, token + 1});
    text_add(&cast, "(*)(");
    while (range_next_item(&list, &item)) {
        add_tokens(&cast, (struct range){item.first, range_find(item, "=") ?: item.end});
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
    const struct declaration *definition = find_definition(writer, last_word(&name), &unit);
    if (is_c(writer, unit) && (!definition || name.end != name.first + 1))
        return no_c_function(writer, call->name, err);
    if (definition && is_kernel(definition))
        return error_set(err, ERROR_INVALID, "%.200s is a kernel, so it takes a \"launch\" step",
                         call->name);
    struct text *out = begin_entry(writer, unit, key, &number);
    if (definition && is_c(writer, unit)) {
        write_c_call(definition, number, out);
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

/* A kernel or a variable is taken from the library too, so that it is the one which the host code knows. */
static void write_device_name(struct entry_writer *writer, const char *text)
{
    SCOPED(tokens_clear) struct tokens name = tokens_read(text);
    size_t unit, number;
    find_definition(writer, last_word(&name), &unit);
    struct text *out = begin_entry(writer, unit, text, &number);
    open_describer(out, false, number);
    text_printf(out, "return kgauge_describe::%s(%s, kgauge_entry); }\n",
                *text == '&' ? "variable" : "kernel", text);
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
    LIST_EACH(unit, *units) {
        *LIST_ADD(writer.outlines) = outline_read(unit->text);
        *LIST_ADD(writer.endings) = (struct text){0};
    }
    LIST_EACH(call, order->calls)
        TRY(write_call(&writer, call, err));
    LIST_EACH(name, order->names)
        write_device_name(&writer, *name);
    LIST_EACH(ending, writer.endings) {
        text_add(ending, order->uses_cuda && !endings->count ? runtime_functions : "");
        *LIST_ADD(*endings) = text_take(ending);
    }
    return 0;
}
