/* The codec's records, lists, maps and pointers. */
#include "base/codec.h"

#include "base/suggest.h"

/* Every LIST(T) has this layout. */
struct __attribute__((may_alias)) any_list {
    char *items;
    size_t count;
};

static void *member(const void *record, const struct field *field)
{
    return (char *)record + field->offset;
}

static int unknown_field(const struct codec *codec, const char *name,
                         const struct json_place *place)
{
    struct suggestion suggestion = {.given = name};
    for (const struct field *field = codec->fields; field->name; field++)
        suggest_offer(&suggestion, field->name);
    place_format(place, "unknown field \"%.80s\"", name);
    return suggest_explain(&suggestion, place->err);
}

int record_read(const struct codec *codec, const cJSON *json, void *value,
                const struct json_place *place)
{
    if (!cJSON_IsObject(json))
        return place_wrong_type(place, json, "an object");
    const cJSON *child;
    cJSON_ArrayForEach(child, json) {
        const struct field *field = codec->fields;
        while (field->name && strcmp(field->name, child->string) != 0)
            field++;
        if (!field->name && !place->lenient)
            return unknown_field(codec, child->string, place);
        if (field->name && !cJSON_IsNull(child))
            TRY(codec_read_at(field->codec, child, member(value, field),
                              PLACE_FIELD(place, field->name)));
    }
    for (const struct field *field = codec->fields; field->name; field++) {
        child = field->flags & REQUIRED ? json_get(json, field->name) : json;
        if (!child || cJSON_IsNull(child))
            return place_fail(place, "the field \"%s\" is required", field->name);
    }
    return 0;
}

static bool left_out(const struct field *field, const void *value, const cJSON *json)
{
    static const char zeros[sizeof(int64_t)];
    if (field->flags & OMIT_ZERO)
        return memcmp(value, zeros, MIN(field->codec->size, sizeof(zeros))) == 0;
    bool empty = (cJSON_IsArray(json) || cJSON_IsObject(json)) && !json->child;
    return empty && !(field->flags & (REQUIRED | ALWAYS));
}

cJSON *record_write(const struct codec *codec, const void *value)
{
    cJSON *object = cJSON_CreateObject();
    for (const struct field *field = codec->fields; field->name; field++) {
        AUTO(cJSON_Delete) cJSON *json = codec_write(field->codec, member(value, field));
        if (json && !left_out(field, member(value, field), json))
            json_put(object, field->name, STEAL(json));
    }
    return object;
}

void record_clear(const struct codec *codec, void *value)
{
    for (const struct field *field = codec->fields; field->name; field++)
        codec_clear(field->codec, member(value, field));
}

void record_init(const struct codec *codec, void *value)
{
    for (const struct field *field = codec->fields; field->name; field++)
        codec_init(field->codec, member(value, field));
    if (codec->defaults)
        codec->defaults(value);
}

static int check_length(const struct codec *codec, const cJSON *json,
                        const struct json_place *place)
{
    if (place->lenient)
        return 0;
    int length = cJSON_GetArraySize(json);
    if (length < codec->min)
        return place_fail(place, "may not be empty");
    if (codec->max != 0 && length > codec->max)
        return place_fail(place, "has %d items, over the limit of %.0f", length, codec->max);
    return 0;
}

/* Appends an item that is `prefix` bytes followed by a value, and returns the item. */
static char *append(const struct codec *codec, struct any_list *list, size_t prefix, size_t stride)
{
    list->items = list_grow(list->items, list->count, stride);
    char *item = list->items + stride * list->count++;
    codec_init(codec->item, item + prefix);
    return item;
}

int list_read(const struct codec *codec, const cJSON *json, void *value,
              const struct json_place *place)
{
    struct any_list *list = value;
    size_t stride = codec->item->size;
    if (codec->or_one && !cJSON_IsArray(json))
        return codec_read_at(codec->item, json, append(codec, list, 0, stride), place);
    if (!cJSON_IsArray(json))
        return place_wrong_type(place, json, "a list");
    TRY(check_length(codec, json, place));
    const cJSON *child;
    cJSON_ArrayForEach(child, json) {
        char *item = append(codec, list, 0, stride);
        TRY(codec_read_at(codec->item, child, item, PLACE_ITEM(place, list->count - 1)));
    }
    return 0;
}

cJSON *list_write(const struct codec *codec, const void *value)
{
    const struct any_list *list = value;
    if (codec->or_one && list->count == 1)
        return codec_write(codec->item, list->items);
    cJSON *array = cJSON_CreateArray();
    for (size_t i = 0; i < list->count; i++) {
        cJSON *item = codec_write(codec->item, list->items + i * codec->item->size);
        cJSON_AddItemToArray(array, item ? item : cJSON_CreateNull());
    }
    return array;
}

void list_clear(const struct codec *codec, void *value)
{
    struct any_list *list = value;
    for (size_t i = 0; i < list->count; i++)
        codec_clear(codec->item, list->items + i * codec->item->size);
    free(list->items);
}

static size_t entry_size(const struct codec *codec)
{
    return sizeof(char *) + roundup(codec->item->size, sizeof(char *));
}

int map_read(const struct codec *codec, const cJSON *json, void *value,
             const struct json_place *place)
{
    if (!cJSON_IsObject(json))
        return place_wrong_type(place, json, "an object");
    TRY(check_length(codec, json, place));
    const cJSON *child;
    cJSON_ArrayForEach(child, json) {
        char **entry = (char **)append(codec, value, sizeof(char *), entry_size(codec));
        *entry = xstrdup(child->string);
        TRY(codec_read_at(codec->item, child, entry + 1, PLACE_FIELD(place, child->string)));
    }
    return 0;
}

cJSON *map_write(const struct codec *codec, const void *value)
{
    const struct any_list *map = value;
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < map->count; i++) {
        char **entry = (char **)(map->items + i * entry_size(codec));
        json_put(object, *entry, codec_write(codec->item, entry + 1));
    }
    return object;
}

void map_clear(const struct codec *codec, void *value)
{
    struct any_list *map = value;
    for (size_t i = 0; i < map->count; i++) {
        char **entry = (char **)(map->items + i * entry_size(codec));
        free(*entry);
        codec_clear(codec->item, entry + 1);
    }
    free(map->items);
}

int pointer_read(const struct codec *codec, const cJSON *json, void *value,
                 const struct json_place *place)
{
    *(void **)value = codec_new(codec->item);
    return codec_read_at(codec->item, json, *(void **)value, place);
}

cJSON *pointer_write(const struct codec *codec, const void *value)
{
    const void *target = *(void *const *)value;
    return target ? codec_write(codec->item, target) : NULL;
}

void pointer_clear(const struct codec *codec, void *value)
{
    void *target = *(void **)value;
    if (target)
        codec_clear(codec->item, target);
    free(target);
}
