/* Structs to and from JSON, by table. A type's fields are listed once; reading with strict checks,
 * writing, copying and freeing all come from that list.
 *
 *     static const struct field point_fields[] = {
 *         FIELD(struct point, name, &codec_string, REQUIRED),
 *         FIELD(struct point, sizes, LIST_OF(&codec_int)),
 *         {0}};
 *     const struct codec point_codec = {RECORD(struct point, point_fields)};
 *
 * A field that is absent or null reads as its "absent" value, and that value is not written.
 *
 * Lenient reading is for what a later release may have written, such as a daemon's reply. It skips
 * unknown fields at every depth, and applies no limit and no `check`. An enum's unknown word gets a
 * number above all the known ones, which equals none of them and must never index an array;
 * enum_name() gives the word back. A wrong type or a missing required field is still an error. */
#pragma once

#include "base/json.h"

/* Where a value sits in its document, for messages. */
struct json_place {
    const struct json_place *parent;
    const char *name; /* NULL for a list's item */
    size_t index;
    struct error *err;
    bool lenient;
};

enum field_flags {
    REQUIRED = 1,  /* must be given; written even when empty */
    ALWAYS = 2,    /* written even when it is an empty list or map */
    OMIT_ZERO = 4, /* not written when it is 0, false or an enum's first value */
};

struct field {
    const char *name;
    size_t offset;
    const struct codec *codec;
    enum field_flags flags;
};

struct codec {
    size_t size;
    int (*read)(const struct codec *, const cJSON *, void *value, const struct json_place *);
    cJSON *(*write)(const struct codec *, const void *value); /* NULL when absent */
    void (*clear)(const struct codec *, void *value);
    void (*init)(const struct codec *, void *value); /* from zeros to "absent" */

    const struct field *fields;                           /* a record's, ending with {0} */
    void (*defaults)(void *value);                        /* a record's, set before reading */
    int (*check)(void *value, const struct json_place *); /* run after reading */
    const struct codec *item;                             /* of a list, map or pointer */
    const char *const *names;                             /* an enum's, ending with NULL */
    double min, max; /* of a number, or of a list's or string's length; unbounded if both are 0 */
    bool or_one;     /* a list that also reads a lone item */
};

extern const struct codec codec_bool;     /* bool */
extern const struct codec codec_int;      /* int64_t */
extern const struct codec codec_optional; /* int64_t that is not negative; -1 when absent */
extern const struct codec codec_number;   /* double; NaN when absent */
extern const struct codec codec_string;   /* char *; NULL when absent */
extern const struct codec codec_any;      /* cJSON *; NULL when absent */

#define FIELD(type, member, ...)                     \
    {                                                \
#member, offsetof(type, member), __VA_ARGS__ \
    }
#define CODEC(...) (&(const struct codec){__VA_ARGS__})

/* The parts of an initialiser, to which designated fields such as .check or .max can be added. */
#define RECORD(type, list) \
    sizeof(type), record_read, record_write, record_clear, record_init, .fields = (list)
#define LISTED(codec) sizeof(string_list), list_read, list_write, list_clear, .item = (codec)
#define MAPPED(codec) sizeof(string_list), map_read, map_write, map_clear, .item = (codec)
#define STRING sizeof(char *), string_read, string_write, string_clear

/* LIST(T) */
#define LIST_OF(codec) CODEC(LISTED(codec))
/* LIST(struct { char *name; T value; }), from an object */
#define MAP_OF(codec) CODEC(MAPPED(codec))
/* T *; NULL when absent */
#define POINTER_TO(codec) \
    CODEC(sizeof(void *), pointer_read, pointer_write, pointer_clear, .item = (codec))
/* LIST(T), from the one member of an object that matters, as in {"runs": [...]} */
#define LIST_IN(member, codec) \
    CODEC(RECORD(string_list, ((const struct field[]){{member, 0, LIST_OF(codec)}, {0}})))
#define ENUM_OF(list) CODEC(sizeof(int), enum_read, enum_write, .names = (list))
#define INT_IN(low, high) CODEC(sizeof(int64_t), int_read, int_write, .min = (low), .max = (high))
#define OPTIONAL_IN(low, high)                                                          \
    CODEC(sizeof(int64_t), int_read, optional_write, NULL, optional_init, .min = (low), \
          .max = (high))
#define NUMBER_IN(low, high) \
    CODEC(sizeof(double), number_read, number_write, NULL, number_init, .min = (low), .max = (high))

/* Makes a value with every field absent or at its default. */
void codec_init(const struct codec *codec, void *value);
/* codec_init() on the heap. */
void *codec_new(const struct codec *codec) __attribute__((returns_nonnull));
/* Frees what the value owns, and leaves zeros. */
void codec_clear(const struct codec *codec, void *value);

/* These overwrite `value`; after a failure it is zeros. Errors name the field. */
int codec_read(const struct codec *codec, const cJSON *json, void *value, struct error *err);
int codec_parse(const struct codec *codec, const char *bytes, size_t length, void *value,
                struct error *err);
int codec_read_leniently(const struct codec *codec, const cJSON *json, void *value,
                         struct error *err);
/* Copies the listed fields. `from` must be a value that would read back. */
void codec_copy(const struct codec *codec, void *to, const void *from);

cJSON *codec_write(const struct codec *codec, const void *value);
char *codec_to_string(const struct codec *codec, const void *value);

/* For codecs and checks of one's own. place_fail() sets ERROR_INVALID and is -1. */
int codec_read_at(const struct codec *, const cJSON *, void *value, const struct json_place *);
void place_format(const struct json_place *place, const char *format, ...) PRINTF(2, 3);
#define place_fail(...) (place_format(__VA_ARGS__), error_result())
#define PLACE_FIELD(place, field) \
    (&(const struct json_place){place, field, 0, (place)->err, (place)->lenient})
#define PLACE_ITEM(place, at) \
    (&(const struct json_place){place, NULL, at, (place)->err, (place)->lenient})
int place_wrong_type(const struct json_place *place, const cJSON *json, const char *expected);

/* The index of `name` in a list that ends with NULL, or -1. */
int enum_find(const char *const *names, const char *name);
/* The word for a value, even for one that was unknown when it was read leniently. */
const char *enum_name(const char *const *names, int value);
bool enum_is_known(int value);

/* Used by the macros above. */
#define CODEC_FUNCTIONS(kind)                                                                \
    int kind##_read(const struct codec *, const cJSON *, void *, const struct json_place *); \
    cJSON *kind##_write(const struct codec *, const void *);                                 \
    void kind##_clear(const struct codec *, void *);                                         \
    void kind##_init(const struct codec *, void *);
CODEC_FUNCTIONS(record)
CODEC_FUNCTIONS(list)
CODEC_FUNCTIONS(map)
CODEC_FUNCTIONS(pointer)
CODEC_FUNCTIONS(string)
CODEC_FUNCTIONS(enum)
CODEC_FUNCTIONS(int)
CODEC_FUNCTIONS(optional)
CODEC_FUNCTIONS(number)
