#include "draft/branches.h"

#include "base/json.h"
#include "model/expr.h"
#include "source/tokens.h"

enum truth { IS_FALSE, IS_TRUE, IS_UNKNOWN };

struct conditional {
    bool is_dead;  /* the present branch */
    bool is_spent; /* no later branch can be taken */
};

typedef LIST(struct conditional) conditional_list;

static bool is_foreign(const char *name)
{
    return *name == '_' || strstr(name, "VERSION");
}

/* `macros` has each one's text. */
static enum truth decide(const cJSON *macros, struct range directive)
{
    SCOPED(text_clear) struct text condition = {0};
    bool asks_defined = token_is(directive.first, "ifdef ifndef");
    struct error ignored;
    int64_t value = 0;
    if (token_is(directive.first, "else"))
        return IS_TRUE;
    text_add(&condition, token_is(directive.first, "ifndef") ? "!" : "");
    TOKEN_EACH(token, ((struct range){directive.first + 1, directive.end})) {
        AUTO(free) char *word = token_copy(token);
        const char *body = json_text(macros, word);
        if (token_is(token, "defined")) {
            asks_defined = true;
        } else if (token->kind != TOKEN_WORD) {
            text_add(&condition, word);
        } else if (!body && is_foreign(word)) {
            return IS_UNKNOWN;
        } else {
            text_printf(&condition, "(%s)", !body ? "0" : asks_defined ? "1" : body);
            asks_defined = false;
        }
    }
    if (expr_evaluate(text_string(&condition), &(param_list){0}, &value, &ignored) < 0)
        return IS_UNKNOWN;
    return value ? IS_TRUE : IS_FALSE;
}

static void note_macro(cJSON *macros, struct range directive)
{
    const struct token *name = directive.first + 1, *last = directive.end - 1;
    AUTO(free) char *key = token_copy(name);
    AUTO(free)
    char *body =
        last > name ? xstrndup(name[1].text, last->text + last->length - name[1].text) : NULL;
    cJSON_DeleteItemFromObjectCaseSensitive(macros, key);
    if (token_is(directive.first, "define"))
        cJSON_AddStringToObject(macros, key, body ?: "");
}

static bool is_dead(const conditional_list *open)
{
    return open->count && open->items[open->count - 1].is_dead;
}

static void follow(const struct token *token, cJSON *macros, conditional_list *open)
{
    SCOPED(tokens_clear) struct tokens words = tokens_of_directive(token);
    struct range directive = {words.first, words.end};
    bool within_dead = is_dead(open);
    if (token_is(words.first, "if ifdef ifndef"))
        *LIST_ADD(*open) = (struct conditional){.is_spent = within_dead};
    if (token_is(words.first, "if ifdef ifndef elif else") && open->count) {
        struct conditional *last = &open->items[open->count - 1];
        enum truth truth = last->is_spent ? IS_FALSE : decide(macros, directive);
        last->is_dead = truth == IS_FALSE;
        last->is_spent |= truth == IS_TRUE;
    }
    open->count -= token_is(words.first, "endif") && open->count;
    if (token_is(words.first, "define undef") && !within_dead && words.end > words.first + 1)
        note_macro(macros, directive);
}

char *source_without_dead_branches(const char *source)
{
    SCOPED(tokens_clear) struct tokens tokens = tokens_read(source);
    AUTO(cJSON_Delete) cJSON *macros = cJSON_CreateObject();
    conditional_list open = {0};
    char *copy = xstrdup(source);
    cJSON_AddStringToObject(macros, "__CUDACC__", "1");
    TOKEN_EACH(token, tokens) {
        if (is_dead(&open) && !directive_is(token, "if ifdef ifndef elif else endif"))
            memset(copy + (token->text - source), ' ', token->length);
        if (token->kind == TOKEN_DIRECTIVE)
            follow(token, macros, &open);
    }
    free(open.items);
    return copy;
}
