#include "suite/bench.h"

#include "base/folder.h"
#include "catalog/catalog.h"

void bench_clear(struct bench *bench)
{
    client_close(bench->client);
    if (bench->folder)
        folder_remove(bench->folder);
    free(bench->folder);
}

/* A plugin or a data set, as the daemon describes and stores it. */
struct item {
    cJSON *description;
    struct client_reply file;
};

static void item_clear(struct item *item)
{
    cJSON_Delete(item->description);
    client_reply_clear(&item->file);
}

static int fetch(const struct home *home, const char *collection, const char *id, struct item *item,
                 struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    text_add(&path, collection);
    path_add_segment(&path, id);
    TRY(home_ask(home, &(struct client_request){.path = path.data}, &item->description, err));
    text_add(&path, "/file");
    return home_send(home, &(struct client_request){.path = path.data}, &item->file, err);
}

static struct bytes bytes_of(const char *text)
{
    return (struct bytes){text ?: "", strlen(text ?: "")};
}

static int send_form(struct bench *bench, const char *path, const struct form_part *parts,
                     const char *id, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    TRY(client_ask(bench->client, &(struct client_request){"POST", path, .parts = parts}, &reply,
                   err));
    if (!json_is(reply, "id", id))
        return error_set(err, ERROR_CONFLICT,
                         "it has another id here; the daemon's copy is damaged, or its kgauge is "
                         "of another version");
    return 0;
}

/* One that the suite names by its id keeps out of the way of those that it names by name. */
static int copy_dataset(const struct home *home, struct bench *bench, const char *name,
                        const char *id, struct error *err)
{
    SCOPED(item_clear) struct item item = {0};
    TRY(fetch(home, "/datasets", id, &item, err));
    const struct form_part parts[] = {
        {"file", "elements.bin", {text_string(&item.file.body), item.file.body.length}},
        {"name", NULL, bytes_of(name)},
        {"type", NULL, bytes_of(json_text(item.description, "type"))},
        {"format", NULL, bytes_of("raw")},
        {0},
    };
    return send_form(bench, "/datasets", parts, id, err);
}

static bool ships_with(struct bench *bench, const char *id)
{
    AUTO(free) char *path = xasprintf("/plugins/%s", id);
    AUTO(cJSON_Delete) cJSON *plugin = NULL;
    struct error ignored;
    return client_get(bench->client, path, &plugin, &ignored) == 0 &&
           (json_is(plugin, "origin", "builtin") || json_is(plugin, "origin", "library"));
}

/* A version becomes current by being uploaded again, and then the bench's own copy serves. */
static int copy_plugin(const struct home *home, struct bench *bench, const char *id,
                       struct error *err)
{
    SCOPED(item_clear) struct item item = {0};
    if (ships_with(bench, id))
        return 0;
    if (fetch(&(struct home){bench->client}, "/plugins", id, &item, err) < 0) {
        item_clear(&item);
        item = (struct item){0};
        if (fetch(home, "/plugins", id, &item, err) < 0)
            return error_prefix(err, "the plugin %.12s", id);
    }
    AUTO(free) char *manifest = json_to_string(json_at(item.description, "manifest"));
    const struct form_part parts[] = {
        {"file",
         json_text(item.description, "filename"),
         {text_string(&item.file.body), item.file.body.length}},
        {"manifest", NULL, bytes_of(manifest)},
        {0},
    };
    if (send_form(bench, "/plugins", parts, id, err) < 0)
        return error_prefix(err, "the plugin %s", json_text(item.description, "name") ?: id);
    return 0;
}

/* A plugin is refused until the one that defines its problem is there, so those wait a round. */
static int copy_plugins(const struct home *home, struct bench *bench, const string_list *ids,
                        struct error *err)
{
    SCOPED(string_list_clear) string_list refused = {0};
    LIST_EACH(id, *ids) {
        if (copy_plugin(home, bench, *id, err) == 0)
            continue;
        if (err->kind != ERROR_INVALID)
            return -1;
        *LIST_ADD(refused) = xstrdup(*id);
    }
    if (!refused.count)
        return 0;
    return refused.count == ids->count ? -1 : copy_plugins(home, bench, &refused, err);
}

static int copy_baseline(const struct home *home, struct bench *bench,
                         const struct frozen_baseline *baseline, struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    AUTO(cJSON_Delete) cJSON *body = cJSON_CreateObject();
    TRY(copy_plugins(home, bench, &baseline->value, err));
    text_add(&path, "/baselines");
    path_add_segment(&path, baseline->name);
    json_put(body, "plugin", codec_write(LIST_OF(&codec_string), &baseline->value));
    return client_ask(bench->client, &(struct client_request){"PUT", path.data, body}, NULL, err);
}

static int copy_frozen_plugins(const struct home *home, struct bench *bench,
                               const struct frozen_plugins *frozen, struct error *err)
{
    SCOPED(string_list_clear) string_list all = {0};
    LIST_EACH(dataset, frozen->datasets) {
        bool by_id = string_starts(dataset->value, dataset->name) &&
                     strlen(dataset->name) >= PREFIX_MIN_LENGTH;
        AUTO(free) char *name = xasprintf("%s%.60s", by_id ? "id-" : "", dataset->name);
        if (copy_dataset(home, bench, by_id ? name : dataset->name, dataset->value, err) < 0)
            return error_prefix(err, "the data set %s", dataset->name);
    }
    LIST_EACH(baseline, frozen->baselines)
        if (copy_baseline(home, bench, baseline, err) < 0)
            return error_prefix(err, "the baseline %s", baseline->name);
    LIST_EACH(id, frozen->pinned)
        *LIST_ADD(all) = xstrdup(*id);
    LIST_EACH(id, frozen->current)
        *LIST_ADD(all) = xstrdup(*id);
    TRY(copy_plugins(home, bench, &all, err));
    return copy_plugins(home, bench, &frozen->current, err); /* again, for their order */
}

int bench_open(const struct home *home, const struct suite *suite, struct bench *bench,
               struct error *err)
{
    TRY(folder_make_temporary(&bench->folder, err));
    struct client_settings settings = {.local = true,
                                       .service = {.data_folder = bench->folder,
                                                   .queue.no_tracing = suite->no_tracing,
                                                   .no_ceilings = suite->no_ceilings}};
    TRY(client_open(&settings, &bench->client, err));
    return copy_frozen_plugins(home, bench, &suite->frozen, err);
}

int bench_check_gpu(const struct bench *bench, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    const char *reason = NULL;
    TRY(client_get(bench->client, "/devices", &reply, err));
    JSON_EACH(device, reply, "devices") {
        if (json_is(device, "kind", "gpu") && json_true(device, "features.cuda.available"))
            return 0;
        reason = json_text(device, "features.cuda.reason") ?: reason;
    }
    return error_set(err, ERROR_UNAVAILABLE,
                     "there is no GPU: %s; an entry that needs none says \"device\": \"cpu\"",
                     reason ?: "none was found");
}
