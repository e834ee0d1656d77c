/* In PTX, a kernel reaches a variable by its name, or through registers that were computed from its
 * address. Each function that can run is read once for each variable that it names: registers that
 * derive from the variable are collected, and loads and stores through them are noted. */
#include "cuda/variables.h"

#include "base/elf.h"
#include "base/text.h"
#include "cuda/ptx.h"

enum { VARIABLE_LIMIT = 256, FUNCTION_LIMIT = 4096, REGISTER_LIMIT = 1024 };

struct variable {
    char *symbol;
    bool is_constant, read, set;
};

struct function {
    char *symbol;
    const char *body, *end;
    bool is_kernel, runs;
};

struct ptx_module {
    LIST(struct variable) variables; /* those without an initialiser */
    LIST(struct function) functions;
};

static void ptx_module_clear(struct ptx_module *module)
{
    LIST_EACH(variable, module->variables)
        free(variable->symbol);
    LIST_EACH(function, module->functions)
        free(function->symbol);
    free(module->variables.items);
    free(module->functions.items);
}

static bool is_name(const struct ptx_reader *reader)
{
    char first = *reader->token;
    return first == '_' || first == '$' || first == '%' ||
           ((first | 32) >= 'a' && (first | 32) <= 'z');
}

/* Reads up to the `;` of `.const .align 4 .b8 taps[12];`. */
static void read_variable(struct ptx_reader *reader, bool is_extern, struct ptx_module *module)
{
    struct variable variable = {.is_constant = ptx_token_is(reader, ".const")};
    while (ptx_advance(reader) && !ptx_token_is(reader, ";")) {
        variable.set |= ptx_token_is(reader, "=");
        if (!variable.symbol && is_name(reader))
            variable.symbol = xstrndup(reader->token, reader->length);
    }
    if (variable.symbol && !variable.set && !is_extern && module->variables.count < VARIABLE_LIMIT)
        *LIST_ADD(module->variables) = variable;
    else
        free(variable.symbol);
}

/* Reads to the end of a function's body, or of its declaration. */
static void read_function(struct ptx_reader *reader, struct ptx_module *module)
{
    AUTO(free) char *symbol = NULL;
    bool is_kernel = ptx_token_is(reader, ".entry");
    int parentheses = 0, braces = 1;
    while (ptx_advance(reader) && !ptx_token_is(reader, "{")) {
        if (ptx_token_is(reader, ";"))
            return;
        parentheses += ptx_token_is(reader, "(") - ptx_token_is(reader, ")");
        if (!symbol && !parentheses && is_name(reader))
            symbol = xstrndup(reader->token, reader->length);
    }
    const char *body = reader->next;
    while (braces && ptx_advance(reader))
        braces += ptx_token_is(reader, "{") - ptx_token_is(reader, "}");
    if (symbol && module->functions.count < FUNCTION_LIMIT)
        *LIST_ADD(module->functions) =
            (struct function){STEAL(symbol), body, reader->next, is_kernel};
}

static void read_module(const char *ptx, struct ptx_module *module)
{
    struct ptx_reader reader = {ptx};
    for (bool is_extern = false; ptx_advance(&reader); is_extern = ptx_token_is(&reader, ".extern"))
        if (ptx_token_is(&reader, ".const") || ptx_token_is(&reader, ".global"))
            read_variable(&reader, is_extern, module);
        else if (ptx_token_is(&reader, ".entry") || ptx_token_is(&reader, ".func"))
            read_function(&reader, module);
}

static bool mentions(const struct function *function, const char *symbol)
{
    struct ptx_reader reader = {function->body};
    if (!memmem(function->body, function->end - function->body, symbol, strlen(symbol)))
        return false;
    while (ptx_advance(&reader) && reader.token < function->end)
        if (ptx_token_is(&reader, symbol))
            return true;
    return false;
}

static void mark_running(struct ptx_module *module, struct function *function)
{
    if (function->runs)
        return;
    function->runs = true;
    LIST_EACH(other, module->functions)
        if (!other->runs && !other->is_kernel && mentions(function, other->symbol))
            mark_running(module, other);
}

/* One instruction, as far as a variable is concerned. */
struct instruction {
    struct ptx_reader opcode, destination;
    bool as_address, as_value; /* the variable, or a register derived from it, is used so */
};

static bool is_among(const string_list *names, const struct ptx_reader *reader)
{
    LIST_EACH(name, *names)
        if (ptx_token_is(reader, *name))
            return true;
    return false;
}

static bool read_instruction(struct ptx_reader *reader, const char *end, const string_list *derived,
                             struct instruction *instruction)
{
    bool in_brackets = false, has_operand = false;
    *instruction = (struct instruction){0};
    while (ptx_advance(reader) && reader->token < end) {
        if (ptx_token_is(reader, ";"))
            return true;
        in_brackets = ptx_token_is(reader, "[") || (in_brackets && !ptx_token_is(reader, "]"));
        if (!instruction->opcode.token && ptx_token_is(reader, ".loc"))
            reader->next += strcspn(reader->next, "\n"); /* it has no semicolon */
        if (!is_name(reader))
            continue;
        if (!instruction->opcode.token) {
            /* Labels and predicates come before the opcode. */
            bool is_label = reader->next[strspn(reader->next, " \t")] == ':';
            if (!is_label && reader->token[-1] != '@' && reader->token[-1] != '!')
                instruction->opcode = *reader;
        } else if (!has_operand && !in_brackets) {
            instruction->destination = *reader;
            has_operand = true;
        } else if (reader->token[-1] != ':') { /* not part of a qualifier such as .L1::evict_last */
            *(in_brackets ? &instruction->as_address : &instruction->as_value) |=
                is_among(derived, reader);
            has_operand = true;
        }
    }
    return false;
}

static bool is_load(const struct instruction *instruction)
{
    return ptx_token_is(&instruction->opcode, "ld") || ptx_token_is(&instruction->opcode, "ldu");
}

/* Notes what the function does with the variable. Returns whether it found more registers. */
static bool trace_once(const struct function *function, struct variable *variable,
                       string_list *derived)
{
    struct ptx_reader reader = {function->body};
    struct instruction instruction;
    size_t known = derived->count;
    while (!variable->set && read_instruction(&reader, function->end, derived, &instruction)) {
        const struct ptx_reader *destination = &instruction.destination;
        bool escapes = instruction.as_value &&
                       (!destination->token || ptx_token_is(&instruction.opcode, "call") ||
                        ptx_token_is(&instruction.opcode, "atom"));
        variable->read |= instruction.as_address && is_load(&instruction);
        variable->set |= escapes || (instruction.as_address && !is_load(&instruction)) ||
                         derived->count > REGISTER_LIMIT;
        if (instruction.as_value && !escapes && !is_among(derived, destination))
            *LIST_ADD(*derived) = xstrndup(destination->token, destination->length);
    }
    return derived->count > known;
}

static void trace(const struct function *function, struct variable *variable)
{
    SCOPED(string_list_clear) string_list derived = {0};
    if (!function->runs || !mentions(function, variable->symbol))
        return;
    if (variable->is_constant) { /* no kernel can write one */
        variable->read = true;
        return;
    }
    *LIST_ADD(derived) = xstrdup(variable->symbol);
    for (int round = 0; round < 8 && trace_once(function, variable, &derived); round++)
        continue;
}

void ptx_unset_variables(const char *ptx, const string_list *entries, string_list *symbols)
{
    SCOPED(ptx_module_clear) struct ptx_module module = {0};
    read_module(ptx, &module);
    LIST_EACH(function, module.functions)
        if (module.variables.count && string_list_has(entries, function->symbol))
            mark_running(&module, function);
    LIST_EACH(variable, module.variables) {
        LIST_EACH(function, module.functions)
            trace(function, variable);
        if (variable->read && !variable->set)
            string_list_add_once(symbols, variable->symbol);
    }
}

static bool holds_only_zeros(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bytes[i])
            return false;
    return count > 0;
}

static void add_zero_constants(const struct elf *elf, string_list *symbols)
{
    struct elf_symbol symbol;
    size_t size = 0;
    const uint8_t *bank = elf_section_named(elf, ".nv.constant3", &size);
    for (size_t i = 0; bank && elf_symbol(elf, SHT_SYMTAB, i, &symbol); i++) {
        size_t ignored, start = symbol.raw.st_value, length = symbol.raw.st_size;
        if (ELF64_ST_TYPE(symbol.raw.st_info) != STT_SECTION &&
            elf_section_at(elf, symbol.raw.st_shndx, &ignored) == bank && start <= size &&
            length <= size - start && holds_only_zeros(bank + start, length) &&
            symbols->count < VARIABLE_LIMIT)
            string_list_add_once(symbols, symbol.name);
    }
}

void cubin_unset_constants(const char *image, size_t size, string_list *symbols)
{
    const char *end = image + size;
    for (const char *at = image; (at = memmem(at, end - at, ELFMAG, SELFMAG)); at++) {
        struct elf elf;
        if (elf_open(&elf, at, end - at))
            add_zero_constants(&elf, symbols);
    }
}
