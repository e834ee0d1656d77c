#include "base/codec.h"
#include "unit.h"

enum colour { RED, GREEN };
static const char *const colour_names[] = {"red", "green", NULL};

struct part {
    char *name;
    int64_t count;
};

struct flag {
    char *name;
    bool value;
};

struct thing {
    char *name;
    enum colour colour;
    int64_t limit;
    double ratio;
    LIST(int64_t) sizes;
    LIST(struct part) parts;
    LIST(struct flag) flags;
    struct part *spare;
    cJSON *extra;
};

static const struct field part_fields[] = {
    FIELD(struct part, name, CODEC(STRING, .min = 1, .max = 4), REQUIRED),
    FIELD(struct part, count, INT_IN(1, 9)),
    {0},
};

static void part_defaults(void *part)
{
    ((struct part *)part)->count = 3;
}

static const struct codec part_codec = {RECORD(struct part, part_fields),
                                        .defaults = part_defaults};

static const struct field thing_fields[] = {
    FIELD(struct thing, name, &codec_string),
    FIELD(struct thing, colour, ENUM_OF(colour_names), OMIT_ZERO),
    FIELD(struct thing, limit, &codec_optional),
    FIELD(struct thing, ratio, NUMBER_IN(0, 1)),
    FIELD(struct thing, sizes, CODEC(LISTED(&codec_int), .min = 1, .max = 3, .or_one = true)),
    FIELD(struct thing, parts, LIST_OF(&part_codec), ALWAYS),
    FIELD(struct thing, flags, MAP_OF(&codec_bool)),
    FIELD(struct thing, spare, POINTER_TO(&part_codec)),
    FIELD(struct thing, extra, &codec_any),
    {0},
};
static const struct codec thing_codec = {RECORD(struct thing, thing_fields)};

static void thing_clear(struct thing *thing)
{
    codec_clear(&thing_codec, thing);
}

static int parse(const char *text, struct thing *thing, struct error *err)
{
    return codec_parse(&thing_codec, text, strlen(text), thing, err);
}

static void test_absent_and_null_fields_read_as_absent_and_are_not_written(void **state)
{
    SCOPED(thing_clear) struct thing thing;
    assert_succeeds(parse("{\"name\": null, \"limit\": null}", &thing, &err));
    assert_null(thing.name);
    assert_int_equal(thing.limit, -1);
    assert_true(isnan(thing.ratio));
    assert_owned_string(codec_to_string(&thing_codec, &thing), "{\"parts\":[]}");
}

static void test_a_copy_outlives_its_source_with_every_field(void **state)
{
    const char *text =
        "{\"name\":\"\",\"colour\":\"green\",\"limit\":0,\"ratio\":0.25,"
        "\"sizes\":[9007199254740991,-2],\"parts\":[{\"name\":\"a\",\"count\":9}],"
        "\"flags\":{\"x\":true,\"y\":false,\"z\":true},\"spare\":{\"name\":\"b\",\"count\":1},"
        "\"extra\":{\"any\":[1]}}";
    SCOPED(thing_clear) struct thing thing, copy = {0};
    assert_succeeds(parse(text, &thing, &err));
    codec_copy(&thing_codec, &copy, &thing);
    thing_clear(&thing);
    assert_int_equal(copy.sizes.items[0], JSON_INTEGER_LIMIT);
    assert_string_equal(copy.flags.items[2].name, "z");
    assert_true(copy.flags.items[2].value);
    assert_owned_string(codec_to_string(&thing_codec, &copy), text);
}

static void test_defaults_apply_inside_lists_and_a_lone_item_is_a_list(void **state)
{
    SCOPED(thing_clear) struct thing thing;
    assert_succeeds(parse("{\"sizes\": 7, \"parts\": [{\"name\": \"a\"}]}", &thing, &err));
    assert_int_equal(thing.sizes.count, 1);
    assert_int_equal(thing.sizes.items[0], 7);
    assert_int_equal(thing.parts.items[0].count, 3);
}

static void test_errors_name_the_field_and_leave_nothing_behind(void **state)
{
    static const char *const cases[][2] = {
        {"[]", "expected an object, not a list"},
        {"{\"name\": \"a\", \"color\": 1}", "unknown field \"color\"; did you mean \"colour\"?"},
        {"{\"Name\": \"a\"}", "did you mean \"name\"?"},
        {"{\"colour\": \"gren\"}", "colour: unknown value \"gren\"; did you mean \"green\"?"},
        {"{\"limit\": -1}", "limit: -1 is outside the limits"},
        {"{\"limit\": \"1\"}", "limit: expected a whole number, not a string"},
        {"{\"ratio\": 1.5}", "ratio: 1.5 is outside the limits, 0 to 1"},
        {"{\"sizes\": [1, 2.5]}", "sizes[1]: expected a whole number, not 2.5"},
        {"{\"sizes\": [1, null]}", "sizes[1]: expected a whole number, not null"},
        {"{\"sizes\": 9007199254740993}", "over the limit for whole numbers"},
        {"{\"sizes\": []}", "sizes: may not be empty"},
        {"{\"sizes\": [1, 2, 3, 4]}", "sizes: has 4 items, over the limit of 3"},
        {"{\"parts\": [{\"name\": \"a\"}, {}]}", "parts[1]: the field \"name\" is required"},
        {"{\"spare\": {\"name\": null}}", "spare: the field \"name\" is required"},
        {"{\"spare\": {\"name\": \"abcde\"}}", "spare.name: is over the limit of 4 bytes"},
        {"{\"flags\": {\"x\": true, \"y\": 1}}", "flags.y: expected true or false, not a number"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct thing thing;
        assert_fails(parse(cases[i][0], &thing, &err), ERROR_INVALID, cases[i][1]);
        assert_true(!thing.name && !thing.spare && !thing.parts.items && !thing.flags.items);
    }
}

static int parse_leniently(const char *text, struct thing *thing, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *json = NULL;
    TRY(json_parse(text, strlen(text), &json, err));
    return codec_read_leniently(&thing_codec, json, thing, err);
}

static void test_lenient_reading_takes_new_fields_words_and_limits(void **state)
{
    SCOPED(thing_clear) struct thing thing = {0};
    assert_succeeds(parse_leniently("{\"new\": 1, \"colour\": \"blue\", \"ratio\": 2,"
                                    "\"sizes\": [1, 2, 3, 4],"
                                    "\"parts\": [{\"name\": \"longer\", \"new\": {}}],"
                                    "\"spare\": {\"new\": [], \"name\": \"\", \"count\": 10}}",
                                    &thing, &err));
    assert_false(enum_is_known(thing.colour));
    assert_string_equal(enum_name(colour_names, thing.colour), "blue");
    assert_owned_string(codec_to_string(&thing_codec, &thing),
                        "{\"colour\":\"blue\",\"ratio\":2,\"sizes\":[1,2,3,4],"
                        "\"parts\":[{\"name\":\"longer\",\"count\":3}],"
                        "\"spare\":{\"name\":\"\",\"count\":10}}");
}

static void test_lenient_reading_refuses_wrong_types_and_missing_fields(void **state)
{
    struct thing thing;
    assert_fails(parse_leniently("{\"ratio\": \"1\"}", &thing, &err), ERROR_INVALID,
                 "ratio: expected a number, not a string");
    assert_fails(parse_leniently("{\"spare\": {}}", &thing, &err), ERROR_INVALID,
                 "spare: the field \"name\" is required");
}

static void test_a_flood_of_unknown_words_is_not_kept(void **state)
{
    for (int i = 0; i < 300; i++) {
        SCOPED(thing_clear) struct thing thing = {0};
        AUTO(free) char *text = xasprintf("{\"colour\": \"shade%d\"}", i);
        assert_succeeds(parse_leniently(text, &thing, &err));
        assert_false(enum_is_known(thing.colour));
        if (i >= 256)
            assert_string_equal(enum_name(colour_names, thing.colour), "unknown");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_absent_and_null_fields_read_as_absent_and_are_not_written),
        cmocka_unit_test(test_a_copy_outlives_its_source_with_every_field),
        cmocka_unit_test(test_defaults_apply_inside_lists_and_a_lone_item_is_a_list),
        cmocka_unit_test(test_errors_name_the_field_and_leave_nothing_behind),
        cmocka_unit_test(test_lenient_reading_takes_new_fields_words_and_limits),
        cmocka_unit_test(test_lenient_reading_refuses_wrong_types_and_missing_fields),
        cmocka_unit_test(test_a_flood_of_unknown_words_is_not_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
