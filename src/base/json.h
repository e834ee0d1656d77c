/* Strict JSON in and out. cJSON's own parser and printer are used nowhere else: alone, it accepts
 * invalid UTF-8, repeated keys and trailing junk, cuts strings at \u0000, and drops digits. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <cJSON.h>

enum { JSON_DEPTH_LIMIT = 32, JSON_ITEM_LIMIT = 4000000 };

/* Whole numbers beyond this are not exact in JSON as most programs read it. */
#define JSON_INTEGER_LIMIT ((INT64_C(1) << 53) - 1)

DEFINE_AUTO(cJSON, cJSON_Delete)

/* A failure is ERROR_SYNTAX, and names the line and column. */
int json_parse(const char *bytes, size_t length, cJSON **json, struct error *err);
/* The same with no limit on items, for the answer to a request of our own. */
int json_parse_reply(const char *bytes, size_t length, cJSON **json, struct error *err);

/* Reads and parses a file, which a person may have saved. */
int json_read_file(const char *path, size_t limit_bytes, cJSON **json, struct error *err);

/* Invalid UTF-8 is printed as U+FFFD, and a number that is not finite as null. */
void json_print(const cJSON *json, struct text *out);
char *json_to_string(const cJSON *json);
/* Adds JSON text, with the control characters that JSON allows in a string escaped too: DEL and U+0080
 * to U+009F. json_print() must leave those, since ids are digests of what it prints. */
void json_escape_controls(const char *json, struct text *out);
/* For a person to edit: with indents, and with whatever fits on one line left on it. */
void json_print_indented(const cJSON *json, struct text *out);

/* A member by its exact name, or NULL. */
static inline cJSON *json_get(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

/* Adds a member, taking it over. A NULL value is left out. */
static inline void json_put(cJSON *object, const char *name, cJSON *value)
{
    if (value)
        cJSON_AddItemToObject(object, name, value);
}

/* The same for a copy of a string. */
static inline void json_put_text(cJSON *object, const char *name, const char *text)
{
    json_put(object, name, text ? cJSON_CreateString(text) : NULL);
}

/* Adds a member in the place of any of that name. A NULL value removes that member. */
static inline void json_set(cJSON *object, const char *name, cJSON *value)
{
    if (value && json_get(object, name))
        cJSON_ReplaceItemInObjectCaseSensitive(object, name, value);
    else if (value)
        cJSON_AddItemToObject(object, name, value);
    else
        cJSON_DeleteItemFromObjectCaseSensitive(object, name);
}

/* The rest is for documents with no fixed shape, such as a request that is being put together. A
 * document that has one is read into a struct; see codec.h. Any of these takes NULL. */

#define JSON_EACH(item, container) \
    for (cJSON *item = json_first(container); item; item = item->next)

static inline cJSON *json_first(const cJSON *container)
{
    return container ? container->child : NULL;
}

/* NULL unless the member is a string. */
static inline const char *json_text(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(json_get(object, name));
}

static inline bool json_is(const cJSON *object, const char *name, const char *text)
{
    return string_equal(json_text(object, name), text);
}

/* The first object in a list whose member `name` is this text, or NULL. */
static inline cJSON *json_find(const cJSON *list, const char *name, const char *text)
{
    JSON_EACH(item, list)
        if (json_is(item, name, text))
            return item;
    return NULL;
}

/* A member that is an object, which is added if need be. */
static inline cJSON *json_object_in(cJSON *object, const char *name)
{
    return json_get(object, name) ?: cJSON_AddObjectToObject(object, name);
}

/* A new object with only the members of these names. It takes over `whole`. */
#define JSON_PICK(whole, ...) json_pick(whole, (const char *const[]){__VA_ARGS__, NULL})
static inline cJSON *json_pick(cJSON *whole, const char *const *names)
{
    cJSON *part = cJSON_CreateObject();
    for (; *names; names++)
        json_put(part, *names, cJSON_DetachItemFromObjectCaseSensitive(whole, *names));
    cJSON_Delete(whole);
    return part;
}

/* "a string", "a list" and so on, for messages. */
const char *json_type_name(const cJSON *json);
