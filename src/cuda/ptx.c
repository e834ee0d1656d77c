#include "cuda/ptx.h"

#include "cuda/entry.h"

#include <ctype.h>

static const char *skip_blank(const char *c)
{
    for (;;) {
        if (isspace((unsigned char)*c)) {
            c++;
        } else if (string_starts(c, "//")) {
            c += strcspn(c, "\n");
        } else if (string_starts(c, "/*")) {
            const char *end = strstr(c + 2, "*/");
            c = end ? end + 2 : c + strlen(c);
        } else {
            return c;
        }
    }
}

static bool is_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

bool ptx_advance(struct ptx_reader *reader)
{
    const char *start = skip_blank(reader->next), *end = start + (*start != '\0');
    if (*start == '"') {
        end += strcspn(end, "\"\n");
        end += *end != '\0';
    } else if (*start == '.' || is_word(*start)) {
        while (is_word(*end))
            end++;
    }
    *reader = (struct ptx_reader){end, start, end - start};
    return end > start;
}

bool ptx_token_is(const struct ptx_reader *reader, const char *text)
{
    return strlen(text) == reader->length && memcmp(reader->token, text, reader->length) == 0;
}

/* Takes in one token of `.param .u64 .ptr .global .align 1 name` or `.param .b8 name[16]`. */
static void read_parameter_token(struct ptx_reader *reader, struct entry_parameter *parameter)
{
    const char *token = reader->token;
    if (ptx_token_is(reader, ".ptr")) {
        parameter->kind = PARAMETER_POINTER;
    } else if (ptx_token_is(reader, "[") && ptx_advance(reader)) {
        parameter->size *= strtoul(reader->token, NULL, 0);
        parameter->kind = PARAMETER_UNKNOWN;
    } else if (reader->length > 2 && *token == '.' && strchr("bfsu", token[1]) &&
               isdigit((unsigned char)token[2])) {
        parameter->size = strtoul(token + 2, NULL, 10) / 8;
        parameter->kind = token[1] == 'f'   ? PARAMETER_FLOAT
                          : token[1] == 'b' ? PARAMETER_UNKNOWN
                                            : PARAMETER_NOT_FLOAT;
    }
}

static int read_parameters(struct ptx_reader *reader, struct kernel_entry *entry, struct error *err)
{
    struct entry_parameter *parameter = NULL;
    entry->parameters.count = 0; /* a declaration may come before the definition */
    while (ptx_advance(reader)) {
        if (ptx_token_is(reader, ")"))
            return 0;
        if (ptx_token_is(reader, ".param"))
            parameter = LIST_ADD(entry->parameters);
        else if (parameter)
            read_parameter_token(reader, parameter);
    }
    return error_set(err, ERROR_INVALID, "the PTX ends inside the parameters of %s", entry->symbol);
}

int entries_from_ptx(const char *ptx, entry_list *entries, struct error *err)
{
    struct ptx_reader reader = {ptx};
    while (ptx_advance(&reader)) {
        if (!ptx_token_is(&reader, ".entry") || !ptx_advance(&reader))
            continue;
        struct kernel_entry *entry = entries_add(entries, reader.token, reader.length);
        if (ptx_advance(&reader) && ptx_token_is(&reader, "("))
            TRY(read_parameters(&reader, entry, err));
    }
    return 0;
}
