/* Reading a suite's file. */
#include "base/file.h"

#include "base/suggest.h"
#include "client/plugin_file.h"
#include "suite/suite.h"

enum { DEFAULT_SHARD_LIMIT = 8 };

struct suite_file {
    char *name;
    int64_t shards;
    double false_alarm_rate;
    string_list plugins, include;
    cJSON *defaults;
    LIST(cJSON *) runs, gates;
};

static const struct codec paths_codec = {LISTED(CODEC(STRING, .min = 1, .max = 4096)), .max = 1024,
                                         .or_one = true};

static const struct field file_fields[] = {
    FIELD(struct suite_file, name, CODEC(STRING, .min = 1, .max = 128)),
    FIELD(struct suite_file, shards, INT_IN(1, SUITE_ENTRY_LIMIT)),
    FIELD(struct suite_file, false_alarm_rate, NUMBER_IN(1e-6, 0.2)),
    FIELD(struct suite_file, plugins, &paths_codec),
    FIELD(struct suite_file, include, &paths_codec),
    FIELD(struct suite_file, defaults, &codec_any),
    FIELD(struct suite_file, runs, LIST_OF(&codec_any)),
    FIELD(struct suite_file, gates, LIST_OF(&codec_any)),
    {0},
};
static const struct codec suite_file_codec = {RECORD(struct suite_file, file_fields)};

static void suite_file_clear(struct suite_file *file)
{
    codec_clear(&suite_file_codec, file);
}

static bool has_field(const struct codec *codec, const char *name, struct suggestion *suggestion)
{
    for (const struct field *field = codec->fields; field->name; field++) {
        if (string_equal(field->name, name))
            return true;
        if (suggestion)
            suggest_offer(suggestion, field->name);
    }
    return false;
}

static int check_defaults(const cJSON *defaults, const struct json_place *place)
{
    if (defaults && !cJSON_IsObject(defaults))
        return place_wrong_type(place, defaults, "an object");
    JSON_EACH(member, defaults) {
        struct suggestion suggestion = {.given = member->string};
        if (enum_find((const char *[]){"kind", "false_alarm_rate", NULL}, member->string) >= 0)
            return place_fail(place, "\"%s\" cannot have a default", member->string);
        if (has_field(&gate_request_codec, member->string, &suggestion) ||
            has_field(&request_codec, member->string, NULL))
            continue;
        place_format(place, "unknown field \"%.80s\"", member->string);
        return suggest_explain(&suggestion, place->err);
    }
    return 0;
}

static void add_missing(cJSON *object, const cJSON *member)
{
    if (!json_get(object, member->string))
        json_put(object, member->string, cJSON_Duplicate(member, true));
}

/* Gives a request each of the suite's defaults that its kind takes. A gate's codec lists
 * `precision` and `energy` only to refuse them, so a gate gets neither. */
static void apply_defaults(const cJSON *defaults, bool gate, cJSON *request)
{
    JSON_EACH(member, defaults) {
        bool refused =
            enum_find((const char *[]){"precision", "energy", NULL}, member->string) >= 0;
        if (has_field(gate ? &gate_request_codec : &request_codec, member->string, NULL) &&
            !(gate && refused))
            add_missing(request, member);
    }
    if (cJSON_IsObject(json_get(request, "tags")) && cJSON_IsObject(json_get(defaults, "tags")))
        JSON_EACH(tag, json_get(defaults, "tags"))
            add_missing(json_get(request, "tags"), tag);
}

/* Takes a member that is the suite's, and not the request's. `value` keeps its default without
 * one. */
static int take_member(cJSON *request, const char *name, const struct codec *codec, void *value,
                       const struct json_place *place)
{
    AUTO(cJSON_Delete) cJSON *member = cJSON_DetachItemFromObjectCaseSensitive(request, name);
    if (!member || cJSON_IsNull(member))
        return 0;
    return codec_read_at(codec, member, value, PLACE_FIELD(place, name));
}

/* A null in an entry keeps the suite's default from applying, and is then dropped. */
static void drop_nulls(cJSON *request)
{
    for (cJSON *member = request->child, *next; member; member = next) {
        next = member->next;
        if (cJSON_IsNull(member))
            cJSON_Delete(cJSON_DetachItemViaPointer(request, member));
    }
}

static int complete_gate(const struct suite_file *file, cJSON *request,
                         const struct json_place *place)
{
    if (json_get(request, "false_alarm_rate"))
        return place_fail(PLACE_FIELD(place, "false_alarm_rate"),
                          "the gates share the suite's; set it at the top of the file");
    cJSON_AddNumberToObject(request, "false_alarm_rate",
                            file->false_alarm_rate / (double)file->gates.count);
    if (!json_get(request, "kind"))
        cJSON_AddStringToObject(request, "kind", "gate");
    if (!json_get(request, "baseline"))
        cJSON_AddStringToObject(request, "baseline", "main");
    return 0;
}

/* A baseline that is a file gets uploaded, so a candidate's bare name could find that very file. */
static int check_sides(const struct gate_request *gate, const struct json_place *place)
{
    LIST_EACH(name, gate->candidate)
        if (plugin_format_of(gate->baseline) >= 0 && plugin_format_of(*name) < 0 &&
            !strchr(*name, '@'))
            return place_fail(PLACE_FIELD(place, "candidate"),
                              "against a file, name a file or a version, and not \"%s\"", *name);
    return 0;
}

static int check_request(const cJSON *json, bool gate, const struct json_place *place)
{
    SCOPED(request_clear) struct request request = {0};
    const struct codec *codec = gate ? &gate_request_codec : &request_codec;
    if (!gate && (json_is(json, "kind", "gate") || json_get(json, "candidate")))
        return place_fail(place, "a gate belongs in \"gates\"");
    codec_init(codec, &request);
    TRY(codec_read_at(codec, json, &request, place));
    if (request.device && enum_find((const char *[]){"cpu", "gpu0", NULL}, request.device) < 0)
        return place_fail(PLACE_FIELD(place, "device"),
                          "a shard has one GPU, so this is \"cpu\" or \"gpu0\"");
    if (json_is(json, "tool", "ncu"))
        return place_fail(PLACE_FIELD(place, "tool"),
                          "an ncu report would stay on its node; use kgauge profile");
    return check_sides(&request.gate, place);
}

static int name_entry(const struct suite *suite, struct suite_entry *entry, bool gate,
                      const struct json_place *place)
{
    TRY(take_member(entry->request, "name", &short_name_codec, &entry->name, place));
    entry->name = entry->name ?: xasprintf("%s-%zu", gate ? "gate" : "run", place->index + 1);
    LIST_EACH(other, suite->entries)
        if (other != entry && string_equal(other->name, entry->name))
            return place_fail(place, "another entry is named \"%s\"", entry->name);
    return 0;
}

static int add_entry(struct suite *suite, const struct suite_file *file, const cJSON *given,
                     bool gate, const struct json_place *place)
{
    if (!cJSON_IsObject(given))
        return place_wrong_type(place, given, "an object");
    struct suite_entry *entry = LIST_ADD(suite->entries);
    *entry = (struct suite_entry){.request = cJSON_Duplicate(given, true), .weight = 1};
    TRY(name_entry(suite, entry, gate, place));
    TRY(take_member(entry->request, "weight", INT_IN(1, 1e9), &entry->weight, place));
    apply_defaults(file->defaults, gate, entry->request);
    drop_nulls(entry->request);
    if (gate)
        TRY(complete_gate(file, entry->request, place));
    entry->digest = short_digest(entry->request);
    return check_request(entry->request, gate, place);
}

static int add_entries(struct suite *suite, const struct suite_file *file, struct error *err)
{
    const struct json_place *top = &(struct json_place){.err = err};
    size_t count = file->runs.count + file->gates.count;
    if (!count || count > SUITE_ENTRY_LIMIT)
        return place_fail(top, "a suite needs 1 to %d \"runs\" and \"gates\" in all",
                          SUITE_ENTRY_LIMIT);
    TRY(check_defaults(file->defaults, PLACE_FIELD(top, "defaults")));
    for (size_t i = 0; i < file->runs.count; i++)
        TRY(add_entry(suite, file, file->runs.items[i], false,
                      PLACE_ITEM(PLACE_FIELD(top, "runs"), i)));
    for (size_t i = 0; i < file->gates.count; i++)
        TRY(add_entry(suite, file, file->gates.items[i], true,
                      PLACE_ITEM(PLACE_FIELD(top, "gates"), i)));
    return 0;
}

static int parse(const char *path, const struct text *plain, struct suite *suite, struct error *err)
{
    SCOPED(suite_file_clear) struct suite_file file = {0};
    TRY(codec_parse(&suite_file_codec, text_string(plain), plain->length, &file, err));
    file.false_alarm_rate = file.false_alarm_rate > 0 ? file.false_alarm_rate : 0.01;
    suite->false_alarm_rate = file.false_alarm_rate;
    suite->name = STEAL(file.name) ?: path_stem(path);
    suite->folder = xstrndup(path, path_name(path) - path);
    LIST_EACH(plugin, file.plugins)
        *LIST_ADD(suite->plugins) = suite_path(suite, *plugin);
    LIST_EACH(folder, file.include)
        *LIST_ADD(suite->include) = suite_path(suite, *folder);
    TRY(add_entries(suite, &file, err));
    suite_split(suite, file.shards ?: MIN((int64_t)suite->entries.count, DEFAULT_SHARD_LIMIT));
    return 0;
}

int suite_read(const char *path, struct suite *suite, struct error *err)
{
    SCOPED(text_clear) struct text plain = {0};
    TRY(file_read_text(path, SUITE_FILE_LIMIT_BYTES, &plain, err));
    return parse(path, &plain, suite, err) < 0 ? error_prefix(err, "%s", path) : 0;
}
