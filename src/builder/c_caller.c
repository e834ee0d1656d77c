#include "builder/c_caller.h"

const char c_caller_prelude[] =
    "#define KGAUGE_SPELT(type) type *: #type \"*\", const type *: #type \" const*\", \\\n"
    "    volatile type *: #type \"*\", const volatile type *: #type \" const*\",\n"
    "#ifdef __FLT16_MAX__\n"
    "#define KGAUGE_HALF KGAUGE_SPELT(_Float16)\n"
    "#else\n"
    "#define KGAUGE_HALF\n"
    "#endif\n"
    "#define KGAUGE_TYPE(x) _Generic((x), KGAUGE_HALF KGAUGE_SPELT(float) \\\n"
    "    KGAUGE_SPELT(double) KGAUGE_SPELT(short) KGAUGE_SPELT(unsigned short) \\\n"
    "    KGAUGE_SPELT(int) KGAUGE_SPELT(unsigned int) KGAUGE_SPELT(long) \\\n"
    "    KGAUGE_SPELT(unsigned long) KGAUGE_SPELT(long long) \\\n"
    "    KGAUGE_SPELT(unsigned long long) default: (const char *)0)\n"
    "#define KGAUGE_KIND(x) (__builtin_classify_type(x) == 5 ? KGAUGE_POINTER \\\n"
    "    : __builtin_classify_type(x) == 8 ? KGAUGE_FLOAT \\\n"
    "    : __builtin_classify_type(x) < 5 ? KGAUGE_INTEGER : KGAUGE_STRUCT)\n";

static struct range without_attributes(struct range parameter)
{
    while (token_is(parameter.first, "__attribute__") &&
           parameter.first[1].span + 2 < parameter.end - parameter.first)
        parameter.first += parameter.first[1].span + 2;
    TOKEN_EACH_OUTER(token, parameter)
        if (token_is(token, "__attribute__") && token + token[1].span + 2 == parameter.end)
            parameter.end = token;
    return parameter;
}

/* Declares a parameter as a variable that holds its argument. An array becomes a pointer, and the comma does the
 * same for one that a typedef hides. `type` gets an expression for how its type is spelt. */
static const struct token *declare_parameter(struct range parameter, size_t place, struct text *out,
                                             struct text *type)
{
    const struct token *open = range_find(parameter, "( [");
    const struct token *name = (open ?: parameter.end) - 1;
    if (open && token_is(open, "(") && token_is(open + 1, "*"))
        name = open + MAX(open->span, 1) - 1;
    bool is_array = open && token_is(open, "[");
    struct range rest = {is_array ? open + open->span + 1 : name + 1, parameter.end};
    text_add(out, "typedef ");
    range_add_text(out, (struct range){parameter.first, name});
    text_printf(out, is_array ? "(*kgauge_type_%zu) " : "kgauge_type_%zu ", place);
    range_add_text(out, rest);
    text_printf(
        out,
        "; __typeof__(((void)0, *(kgauge_type_%zu *)kgauge_zeros)) %.*s = *(__typeof__(%.*s) "
        "*)(kgauge_entry ? (void *)kgauge_zeros : kgauge_arguments[%zu]); ",
        place, name->length, name->text, name->length, name->text, place);

    int pointers = is_array, dimensions = 0;
    TOKEN_EACH(token, ((struct range){parameter.first, name}))
        pointers += token_is(token, "*");
    TOKEN_EACH_OUTER(token, rest)
        dimensions += token_is(token, "[");
    text_add(type, pointers > 1 ? "\"void**\"" : "KGAUGE_TYPE(");
    for (int i = 0; pointers < 2 && i < dimensions; i++)
        text_add(type, "*");
    if (pointers < 2)
        text_printf(type, "%.*s)", name->length, name->text);
    return name;
}

/* One function both calls and describes. To describe, it reads every argument from zeros. */
void c_caller_write(const struct declaration *definition, size_t number, struct text *out)
{
    SCOPED(text_clear) struct text names = {0}, descriptions = {0};
    struct range list = range_inside(definition->parameters), item;
    struct range start = {definition->range.first, definition->parameters};
    AUTO(free) char *function = token_copy(definition->parameters - 1);
    size_t count = 0;
    if (range_find(start, "inline") && !range_find(start, "static"))
        text_printf(out, "extern __typeof__(%s) %s; ", function, function);
    text_printf(out,
                "static int kgauge_use_%zu(void **kgauge_arguments, struct kgauge_entry_point "
                "*kgauge_entry) "
                "{ static long double kgauge_zeros[4096]; ",
                number);
    text_printf(out, "__typeof__(%s) *volatile kgauge_function = %s; ", function, function);
    while (range_next_item(&list, &item) &&
           !(item.end == item.first + 1 && token_is(item.first, "void"))) {
        SCOPED(text_clear) struct text type = {0};
        AUTO(free)
        char *name = token_copy(declare_parameter(without_attributes(item), count, out, &type));
        text_add_item(&names, name);
        text_printf(
            &descriptions,
            "kgauge_list[%zu] = (struct kgauge_parameter){KGAUGE_KIND(%s), sizeof(%s), %s}; ",
            count++, name, name, type.data);
    }
    AUTO(free) char *call = xasprintf("kgauge_function(%s)", text_string(&names));
    text_printf(
        out,
        "enum { kgauge_void = __builtin_types_compatible_p(__typeof__(%s), void), kgauge_integer = "
        "!kgauge_void && __builtin_classify_type(__builtin_choose_expr(kgauge_void, 0, %s)) < 5 "
        "}; ",
        call, call);
    text_printf(out,
                "if (!kgauge_entry) return __builtin_choose_expr(kgauge_integer, %s, (%s, 0)); ",
                call, call);
    text_printf(out, "static struct kgauge_parameter kgauge_list[%zu]; %s", count + 1,
                text_string(&descriptions));
    text_printf(out,
                "*kgauge_entry = (struct kgauge_entry_point){1, kgauge_integer, %zu, kgauge_list, "
                "0, 0, 0}; return 0; }\n",
                count);
    text_printf(out,
                "static int kgauge_call_%zu(void **kgauge_arguments) { return "
                "kgauge_use_%zu(kgauge_arguments, 0); }\n",
                number, number);
}
