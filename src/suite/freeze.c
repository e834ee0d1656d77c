#include "suite/freeze.h"

#include "client/plugin_file.h"

/* Of the 64 that a run may have, the rest are the suite's own. */
enum { USER_TAG_LIMIT = 56 };

struct uploads {
    struct client *home;
    const struct suite *suite;
    cJSON *by_path;  /* the daemon's description of each */
    string_list own; /* see suite_freeze_plugins() */
};

static void uploads_clear(struct uploads *uploads)
{
    cJSON_Delete(uploads->by_path);
    string_list_clear(&uploads->own);
}

static int upload(struct uploads *uploads, const char *path, const cJSON **plugin,
                  struct error *err)
{
    SCOPED(plugin_file_clear) struct plugin_file file = {path, NULL, &uploads->suite->include};
    cJSON *reply = json_get(uploads->by_path, path);
    if (!reply) {
        TRY(plugin_file_read(&file, err));
        if (plugin_file_upload(uploads->home, &file, &reply, err) < 0)
            return strstr(err->message, path) ? -1 : error_prefix(err, "%s", path);
        json_put(uploads->by_path, path, reply);
    }
    *plugin = reply;
    return 0;
}

/* A baseline's lone kernel is named, so that it is paired with a candidate of any name. */
static int replace_file(struct uploads *uploads, cJSON *name, bool is_baseline, struct error *err)
{
    const cJSON *plugin = NULL;
    if (!name || plugin_format_of(name->valuestring) < 0)
        return 0;
    AUTO(free) char *path = suite_path(uploads->suite, name->valuestring);
    TRY(upload(uploads, path, &plugin, err));
    const cJSON *kernels = json_at(plugin, "kernels");
    bool lone = is_baseline && cJSON_GetArraySize(kernels) == 1;
    const char *id = json_text(plugin, "id") ?: "";
    AUTO(free) char *version = xasprintf("%s@%s", lone ? json_text(kernels->child, "") : "", id);
    cJSON_SetValuestring(name, version);
    if (!is_baseline)
        string_list_add_once(&uploads->own, id);
    return 0;
}

static int upload_plugins(struct uploads *uploads, string_list *ids, struct error *err)
{
    LIST_EACH(path, uploads->suite->plugins) {
        const cJSON *plugin = NULL;
        if (upload(uploads, *path, &plugin, err) < 0)
            return error_prefix(err, "plugins");
        *LIST_ADD(*ids) = xstrdup(json_text(plugin, "id") ?: "");
    }
    return 0;
}

/* Baselines go first, so that it is the candidates that stay current on the daemon. */
static int upload_entries(struct uploads *uploads, struct error *err)
{
    LIST_EACH(entry, uploads->suite->entries)
        if (replace_file(uploads, json_get(entry->request, "baseline"), true, err) < 0)
            return error_prefix(err, "%s", entry->name);
    LIST_EACH(entry, uploads->suite->entries)
        EACH_NAME(name, entry->request)
    if (replace_file(uploads, name, false, err) < 0)
        return error_prefix(err, "%s", entry->name);
    return 0;
}

static int add_tags(const cJSON *tags, cJSON *request, struct error *err)
{
    SCOPED(request_clear) struct request checked = {0};
    cJSON *own = json_object_in(request, "tags");
    JSON_EACH(tag, tags, "")
        if (!json_get(own, tag->string))
            json_put(own, tag->string, cJSON_Duplicate(tag, true));
    if (cJSON_GetArraySize(own) > USER_TAG_LIMIT)
        return error_set(err, ERROR_INVALID, "tags: over the limit of %d", USER_TAG_LIMIT);
    return codec_read(&request_codec, request, &checked, err);
}

static void seal(struct suite_entry *entry, const string_list *plugin_ids)
{
    AUTO(cJSON_Delete) cJSON *all = cJSON_Duplicate(entry->request, true);
    json_put(all, "plugins", codec_write(LIST_OF(&codec_string), plugin_ids));
    entry->code = short_digest(all);
}

int suite_freeze(struct client *home, const cJSON *tags, struct suite *suite, struct error *err)
{
    SCOPED(uploads_clear) struct uploads uploads = {home, suite, cJSON_CreateObject()};
    SCOPED(string_list_clear) string_list plugin_ids = {0};
    LIST_EACH(entry, suite->entries)
        if (add_tags(tags, entry->request, err) < 0)
            return error_prefix(err, "%s", entry->name);
    TRY(upload_plugins(&uploads, &plugin_ids, err));
    TRY(upload_entries(&uploads, err));
    LIST_EACH(id, plugin_ids)
        *LIST_ADD(uploads.own) = xstrdup(*id);
    LIST_EACH(entry, suite->entries)
        seal(entry, &plugin_ids);
    return suite_freeze_plugins(home, &uploads.own, suite, err);
}
