/* The codec's entry points, and its scalar types. */
#include "base/codec.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/suggest.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static void print_place(const struct json_place *place, struct text *out)
{
    if (!place->parent)
        return;
    print_place(place->parent, out);
    if (place->name)
        text_printf(out, "%s%.80s", out->length ? "." : "", place->name);
    else
        text_printf(out, "[%zu]", place->index);
}

void place_format(const struct json_place *place, const char *format, ...)
{
    char problem[sizeof(place->err->message)];
    va_list args;
    va_start(args, format);
    vsnprintf(problem, sizeof(problem), format, args);
    va_end(args);
    SCOPED(text_clear) struct text path = {0};
    print_place(place, &path);
    error_format(place->err, ERROR_INVALID, "%s%s%s", text_string(&path), path.length ? ": " : "",
                 problem);
}

int place_wrong_type(const struct json_place *place, const cJSON *json, const char *expected)
{
    return place_fail(place, "expected %s, not %s", expected, json_type_name(json));
}

void codec_init(const struct codec *codec, void *value)
{
    memset(value, 0, codec->size);
    if (codec->init)
        codec->init(codec, value);
}

void *codec_new(const struct codec *codec)
{
    void *value = xcalloc(1, codec->size);
    codec_init(codec, value);
    return value;
}

void codec_clear(const struct codec *codec, void *value)
{
    if (codec->clear)
        codec->clear(codec, value);
    memset(value, 0, codec->size);
}

int codec_read_at(const struct codec *codec, const cJSON *json, void *value,
                  const struct json_place *place)
{
    TRY(codec->read(codec, json, value, place));
    return codec->check && !place->lenient ? codec->check(value, place) : 0;
}

static int read_document(const struct codec *codec, const cJSON *json, void *value,
                         const struct json_place *top)
{
    codec_init(codec, value);
    if (codec_read_at(codec, json, value, top) == 0)
        return 0;
    codec_clear(codec, value);
    return -1;
}

int codec_read(const struct codec *codec, const cJSON *json, void *value, struct error *err)
{
    return read_document(codec, json, value, &(struct json_place){.err = err});
}

int codec_read_leniently(const struct codec *codec, const cJSON *json, void *value,
                         struct error *err)
{
    return read_document(codec, json, value, &(struct json_place){.err = err, .lenient = true});
}

int codec_parse(const struct codec *codec, const char *bytes, size_t length, void *value,
                struct error *err)
{
    AUTO(cJSON_Delete) cJSON *json = NULL;
    memset(value, 0, codec->size);
    TRY(json_parse(bytes, length, &json, err));
    return codec_read(codec, json, value, err);
}

void codec_copy(const struct codec *codec, void *to, const void *from)
{
    AUTO(cJSON_Delete) cJSON *json = codec_write(codec, from);
    struct error err;
    codec_init(codec, to);
    if (json && codec_read(codec, json, to, &err) < 0)
        log_error("a value was lost in copying: %s", err.message);
}

cJSON *codec_write(const struct codec *codec, const void *value)
{
    return codec->write(codec, value);
}

char *codec_to_string(const struct codec *codec, const void *value)
{
    AUTO(cJSON_Delete) cJSON *json = codec_write(codec, value);
    return json_to_string(json);
}

static int bool_read(const struct codec *codec, const cJSON *json, void *value,
                     const struct json_place *place)
{
    if (!cJSON_IsBool(json))
        return place_wrong_type(place, json, "true or false");
    *(bool *)value = cJSON_IsTrue(json);
    return 0;
}

static cJSON *bool_write(const struct codec *codec, const void *value)
{
    return cJSON_CreateBool(*(const bool *)value);
}

int number_read(const struct codec *codec, const cJSON *json, void *value,
                const struct json_place *place)
{
    if (!cJSON_IsNumber(json))
        return place_wrong_type(place, json, "a number");
    double number = json->valuedouble;
    bool bounded = !place->lenient && (codec->min != 0 || codec->max != 0);
    if (bounded && (number < codec->min || number > codec->max))
        return place_fail(place, "%.16g is outside the limits, %.16g to %.16g", number, codec->min,
                          codec->max);
    *(double *)value = number;
    return 0;
}

cJSON *number_write(const struct codec *codec, const void *value)
{
    double number = *(const double *)value;
    return isfinite(number) ? cJSON_CreateNumber(number) : NULL;
}

void number_init(const struct codec *codec, void *value)
{
    *(double *)value = NAN;
}

int int_read(const struct codec *codec, const cJSON *json, void *value,
             const struct json_place *place)
{
    double number = 0;
    if (!cJSON_IsNumber(json))
        return place_wrong_type(place, json, "a whole number");
    TRY(number_read(codec, json, &number, place));
    if (number != trunc(number))
        return place_fail(place, "expected a whole number, not %.16g", number);
    if (fabs(number) > (double)JSON_INTEGER_LIMIT)
        return place_fail(place, "%.16g is over the limit for whole numbers, 2^53 - 1", number);
    *(int64_t *)value = (int64_t)number;
    return 0;
}

cJSON *int_write(const struct codec *codec, const void *value)
{
    return cJSON_CreateNumber((double)*(const int64_t *)value);
}

cJSON *optional_write(const struct codec *codec, const void *value)
{
    return *(const int64_t *)value < 0 ? NULL : int_write(codec, value);
}

void optional_init(const struct codec *codec, void *value)
{
    *(int64_t *)value = -1;
}

int string_read(const struct codec *codec, const cJSON *json, void *value,
                const struct json_place *place)
{
    if (!cJSON_IsString(json))
        return place_wrong_type(place, json, "a string");
    double length = (double)strlen(json->valuestring);
    if (!place->lenient && length < codec->min)
        return place_fail(place, "may not be empty");
    if (!place->lenient && codec->max != 0 && length > codec->max)
        return place_fail(place, "is over the limit of %.0f bytes", codec->max);
    string_replace(value, xstrdup(json->valuestring));
    return 0;
}

cJSON *string_write(const struct codec *codec, const void *value)
{
    const char *string = *(char *const *)value;
    return string ? cJSON_CreateString(string) : NULL;
}

void string_clear(const struct codec *codec, void *value)
{
    free(*(char **)value);
}

int enum_find(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    return -1;
}

/* The words that lenient reading has met and no enum has. They are kept until the process ends, and
 * numbered from FIRST_UNKNOWN. Any beyond the limit share the first number. */
enum { FIRST_UNKNOWN = 1 << 16, UNKNOWN_LIMIT = 256 };
static const char *unknown_words[UNKNOWN_LIMIT + 1] = {"unknown"};

static int number_unknown_word(const char *word)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    LOCKED(&lock);
    int at = 0;
    while (unknown_words[at] && strcmp(unknown_words[at], word) != 0)
        at++;
    if (at == UNKNOWN_LIMIT)
        return FIRST_UNKNOWN;
    if (!unknown_words[at])
        unknown_words[at] = xstrdup(word);
    return FIRST_UNKNOWN + at;
}

bool enum_is_known(int value)
{
    return value < FIRST_UNKNOWN;
}

const char *enum_name(const char *const *names, int value)
{
    return enum_is_known(value) ? names[value] : unknown_words[value - FIRST_UNKNOWN];
}

int enum_read(const struct codec *codec, const cJSON *json, void *value,
              const struct json_place *place)
{
    if (!cJSON_IsString(json))
        return place_wrong_type(place, json, "a string");
    int index = enum_find(codec->names, json->valuestring);
    if (index >= 0 || place->lenient) {
        *(int *)value = index >= 0 ? index : number_unknown_word(json->valuestring);
        return 0;
    }
    struct suggestion suggestion = {.given = json->valuestring};
    for (const char *const *name = codec->names; *name; name++)
        suggest_offer(&suggestion, *name);
    place_format(place, "unknown value \"%.80s\"", json->valuestring);
    return suggest_explain(&suggestion, place->err);
}

cJSON *enum_write(const struct codec *codec, const void *value)
{
    return cJSON_CreateString(enum_name(codec->names, *(const int *)value));
}

static int any_read(const struct codec *codec, const cJSON *json, void *value,
                    const struct json_place *place)
{
    *(cJSON **)value = cJSON_Duplicate(json, true);
    return 0;
}

static cJSON *any_write(const struct codec *codec, const void *value)
{
    return cJSON_Duplicate(*(cJSON *const *)value, true);
}

static void any_clear(const struct codec *codec, void *value)
{
    cJSON_Delete(*(cJSON **)value);
}

const struct codec codec_bool = {sizeof(bool), bool_read, bool_write};
const struct codec codec_int = {sizeof(int64_t), int_read, int_write};
const struct codec codec_optional = {
    sizeof(int64_t), int_read, optional_write, NULL, optional_init, .max = JSON_INTEGER_LIMIT};
const struct codec codec_number = {sizeof(double), number_read, number_write, NULL, number_init};
const struct codec codec_string = {STRING};
const struct codec codec_any = {sizeof(cJSON *), any_read, any_write, any_clear};
