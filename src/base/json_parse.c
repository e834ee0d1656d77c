#include "base/file.h"
#include "base/json.h"

#include <ctype.h>
#include <math.h>
#include <pthread.h>

struct source {
    const char *start, *end;
    struct error *err;
    size_t item_limit;
};

static int fail_at(const struct source *source, const char *at, const char *problem)
{
    size_t line = 1, column = 1;
    for (const char *c = source->start; c < at; c += utf8_step(c, source->end - c)) {
        column = *c == '\n' ? 1 : column + 1;
        line += *c == '\n';
    }
    return error_set(source->err, ERROR_SYNTAX, "line %zu, column %zu: %s", line, column, problem);
}

static bool has_at(const struct source *source, const char *at, const char *word)
{
    return (size_t)(source->end - at) >= strlen(word) && memcmp(at, word, strlen(word)) == 0;
}

static int scan_string(const struct source *source, const char **cursor)
{
    const char *c = *cursor + 1;
    while (c < source->end && *c != '"') {
        size_t length = utf8_character_length(c, source->end - c);
        if (length == 0)
            return fail_at(source, c, "this is not UTF-8; save the text as UTF-8");
        if ((unsigned char)*c < ' ')
            return fail_at(source, c,
                           "a string holds a line break or control character; is a "
                           "quote missing?");
        if (has_at(source, c, "\\u0000"))
            return fail_at(source, c, "a string may not hold \\u0000");
        /* cJSON reads a \u escape with bad digits as \u0000. */
        for (int i = 2; i < 6 && has_at(source, c, "\\u"); i++)
            if (c + i >= source->end || !isxdigit((unsigned char)c[i]))
                return fail_at(source, c, "\\u needs four hexadecimal digits");
        c += has_at(source, c, "\\\"") || has_at(source, c, "\\\\") ? 2 : length;
    }
    if (c >= source->end)
        return fail_at(source, *cursor, "this string has no closing quote");
    *cursor = c + 1;
    return 0;
}

static bool skip_one_of(const struct source *source, const char **cursor, const char *set)
{
    bool found = *cursor < source->end && **cursor && strchr(set, **cursor);
    *cursor += found;
    return found;
}

static bool skip_digits(const struct source *source, const char **cursor)
{
    const char *start = *cursor;
    while (skip_one_of(source, cursor, "0123456789"))
        continue;
    return *cursor > start;
}

static int scan_number(const struct source *source, const char **cursor)
{
    const char *start = *cursor;
    skip_one_of(source, cursor, "-");
    const char *digits = *cursor;
    bool valid = skip_digits(source, cursor) && (*digits != '0' || *cursor == digits + 1);
    if (skip_one_of(source, cursor, "."))
        valid &= skip_digits(source, cursor);
    if (skip_one_of(source, cursor, "eE")) {
        skip_one_of(source, cursor, "+-");
        valid &= skip_digits(source, cursor);
    }
    if (!valid)
        return fail_at(source, start, "this is not a JSON number");
    AUTO(free) char *number = xstrndup(start, *cursor - start);
    return isfinite(strtod(number, NULL)) ? 0 : fail_at(source, start, "this number is too large");
}

/* Whether the word at `at` is one of `words`, in any case. They end with NULL. */
static bool is_word(const struct source *source, const char *at, const char *const *words)
{
    size_t length = 0;
    while (at + length < source->end && (isalnum((unsigned char)at[length]) || at[length] == '_'))
        length++;
    while (*words && !(strlen(*words) == length && strncasecmp(at, *words, length) == 0))
        words++;
    return *words;
}

static bool is_not_finite(const struct source *source, const char *at)
{
    return is_word(source, at + (*at == '-' || *at == '+'),
                   (const char *const[]){"nan", "inf", "infinity", NULL});
}

static const char *describe_stray(const struct source *source, const char *at)
{
    if (is_not_finite(source, at))
        return "JSON has no NaN or Infinity; give a finite number, or leave the value out";
    if (is_word(source, at,
                (const char *const[]){"true", "false", "null", "none", "undefined", NULL}))
        return "JSON's only words are true, false and null, in lower case";
    if (*at == '+' || *at == '.')
        return "a JSON number begins with a digit or a minus sign";
    if (*at == '\'' || has_at(source, at, "\u201c") || has_at(source, at, "\u201d"))
        return "JSON strings take straight double quotes";
    if (*at == '`')
        return "this is Markdown's backquote; keep only the JSON inside the fence";
    if (*at == '/' || *at == '#')
        return "JSON has no comments";
    if (has_at(source, at, "\u00a0"))
        return "this is a no-break space; JSON takes plain spaces";
    return "unexpected text; JSON names and strings take double quotes";
}

/* Refuses the tokens that cJSON would let through, and explains the usual slips. */
static int scan(const struct source *source)
{
    int depth = 0;
    size_t items = 0;
    const char *comma = NULL;
    for (const char *c = source->start; c < source->end;) {
        const char *token = c;
        if (skip_one_of(source, &c, " \t\r\n"))
            continue;
        if (*c == '"') {
            TRY(scan_string(source, &c));
        } else if ((*c == '-' && !is_not_finite(source, c)) || isdigit((unsigned char)*c)) {
            TRY(scan_number(source, &c));
        } else if (skip_one_of(source, &c, "{[")) {
            if (++depth > JSON_DEPTH_LIMIT)
                return fail_at(source, token, "nested deeper than the limit of 32 levels");
        } else if (skip_one_of(source, &c, "}]")) {
            if (comma)
                return fail_at(source, comma, "JSON takes no comma after the last item");
            depth--;
        } else if (has_at(source, c, "true") || has_at(source, c, "null") ||
                   has_at(source, c, "false")) {
            c += *c == 'f' ? 5 : 4;
        } else if (!skip_one_of(source, &c, ",:")) {
            return fail_at(source, c, describe_stray(source, c));
        }
        comma = *token == ',' ? token : NULL;
        if ((comma || *token == '[' || *token == '{') && ++items > source->item_limit)
            return fail_at(source, token, "over the limit of 4000000 items");
    }
    return depth > 0 ? fail_at(source, source->end, "the text ends before a closing } or ]") : 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int refuse_repeated_keys(const cJSON *json, struct error *err)
{
    const cJSON *child;
    cJSON_ArrayForEach(child, json)
        TRY(refuse_repeated_keys(child, err));
    if (!cJSON_IsObject(json))
        return 0;
    AUTO(free) const char **names = xcalloc(cJSON_GetArraySize(json), sizeof(char *));
    size_t count = 0;
    cJSON_ArrayForEach(child, json)
        names[count++] = child->string;
    qsort(names, count, sizeof(char *), compare_names);
    for (size_t i = 1; i < count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            return error_set(err, ERROR_SYNTAX, "\"%s\" is given twice in one object", names[i]);
    return 0;
}

static int parse(const char *bytes, size_t length, size_t item_limit, cJSON **json,
                 struct error *err)
{
    /* cJSON writes its last error position to a global. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (length == 0)
        return error_set(err, ERROR_SYNTAX, "expected JSON, but there is nothing");
    struct source source = {bytes, bytes + length, err, item_limit};
    if (has_at(&source, bytes, "\xef\xbb\xbf"))
        source.start += 3;
    TRY(scan(&source));

    const char *stop = source.start;
    pthread_mutex_lock(&lock);
    AUTO(cJSON_Delete)
    cJSON *parsed =
        cJSON_ParseWithLengthOpts(source.start, source.end - source.start, &stop, false);
    pthread_mutex_unlock(&lock);
    if (!parsed)
        return fail_at(&source, stop,
                       "this is not valid JSON; is a comma, colon or value missing?");
    while (skip_one_of(&source, &stop, " \t\r\n"))
        continue;
    if (stop < source.end)
        return fail_at(&source, stop, "there is more text after the JSON value");
    TRY(refuse_repeated_keys(parsed, err));
    *json = STEAL(parsed);
    return 0;
}

int json_parse(const char *bytes, size_t length, cJSON **json, struct error *err)
{
    return parse(bytes, length, JSON_ITEM_LIMIT, json, err);
}

int json_parse_reply(const char *bytes, size_t length, cJSON **json, struct error *err)
{
    return parse(bytes, length, SIZE_MAX, json, err);
}

const char *json_type_name(const cJSON *json)
{
    return cJSON_IsString(json)   ? "a string"
           : cJSON_IsNumber(json) ? "a number"
           : cJSON_IsBool(json)   ? "true or false"
           : cJSON_IsArray(json)  ? "a list"
           : cJSON_IsObject(json) ? "an object"
                                  : "null";
}

int json_read_file(const char *path, size_t limit_bytes, cJSON **json, struct error *err)
{
    SCOPED(text_clear) struct text text = {0};
    TRY(file_read_text(path, limit_bytes, &text, err));
    return json_parse(text_string(&text), text.length, json, err);
}
