/* Working out which of a daemon's plugins, baselines and data sets a suite needs. */
#include "base/suggest.h"
#include "catalog/catalog.h"
#include "suite/freeze.h"

struct plugin_search {
    struct client *home;
    struct frozen_plugins *frozen;
    cJSON *catalogue, *plugins;
    string_list wanted;    /* the ids of the current plugins that are needed */
    string_list names;     /* of the plugins that are needed in any version */
    string_list own_names; /* of the suite's files */
    bool has_bare_names;
};

static void search_clear(struct plugin_search *search)
{
    cJSON_Delete(search->catalogue);
    cJSON_Delete(search->plugins);
    string_list_clear(&search->wanted);
    string_list_clear(&search->names);
    string_list_clear(&search->own_names);
}

static int get_item(struct client *home, const char *collection, const char *name, cJSON **item,
                    struct error *err)
{
    SCOPED(text_clear) struct text path = {0};
    text_add(&path, collection);
    path_add_segment(&path, name);
    return client_get(home, path.data, item, err);
}

static int need_dataset(struct plugin_search *search, const char *name, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *dataset = NULL;
    if (!name || string_map_get(&search->frozen->datasets, name))
        return 0;
    TRY(get_item(search->home, "/datasets", name, &dataset, err));
    string_map_set(&search->frozen->datasets, name, json_text(dataset, "id") ?: "");
    return 0;
}

/* A request may fill the buffer otherwise, so a data set that is missing is left for it to find. */
static int need_fills(struct plugin_search *search, const cJSON *plugin, struct error *err)
{
    JSON_EACH(problem, plugin, "manifest.problems")
        JSON_EACH(buffer, problem, "buffers")
            if (need_dataset(search, json_text(buffer, "fill.dataset"), err) < 0 &&
                err->kind != ERROR_NOT_FOUND)
                return -1;
    return 0;
}

static const cJSON *find_problem(const struct plugin_search *search, const char *name)
{
    return json_find(json_at(search->catalogue, "problems"), "name", name);
}

/* Its definition, and its references or with `whole` all its variants. */
static void want_problem(struct plugin_search *search, const char *name, bool whole)
{
    const cJSON *problem = find_problem(search, name);
    const cJSON *references = json_at(problem, "definition.reference");
    string_list_add_once(&search->wanted, json_text(problem, "plugin"));
    JSON_EACH(kernel, search->catalogue, "kernels") {
        const char *variant = json_text(kernel, "variant");
        if (json_is(kernel, "problem", name) &&
            (whole || json_is(references, "", variant) || json_find(references, "", variant)))
            string_list_add_once(&search->wanted, json_text(kernel, "plugin"));
    }
}

/* Adds its id to `ids`, and its name to `names`. */
static int need_plugin(struct plugin_search *search, const char *id, string_list *ids,
                       string_list *names, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *plugin = NULL;
    TRY(get_item(search->home, "/plugins", id, &plugin, err));
    *LIST_ADD(*ids) = xstrdup(json_text(plugin, "id") ?: "");
    string_list_add_once(names, json_text(plugin, "name"));
    if (ids == &search->frozen->pinned)
        JSON_EACH(variant, plugin, "manifest.variants")
            want_problem(search, json_text(variant, "problem") ?: "", false);
    return need_fills(search, plugin, err);
}

static int need_version(struct plugin_search *search, const char *version, struct error *err)
{
    struct frozen_plugins *frozen = search->frozen;
    AUTO(cJSON_Delete) cJSON *baseline = NULL;
    if (string_list_has(&frozen->pinned, version))
        return 0;
    if (could_be_plugin_id(version))
        return need_plugin(search, version, &frozen->pinned, &search->names, err);
    LIST_EACH(known, frozen->baselines)
        if (string_equal(known->name, version))
            return 0;
    TRY(get_item(search->home, "/baselines", version, &baseline, err));
    struct frozen_baseline *added = LIST_ADD(frozen->baselines);
    added->name = xstrdup(version);
    JSON_EACH(pin, baseline, "plugins")
        TRY(need_plugin(search, json_text(pin, "id") ?: "", &added->value, &search->names, err));
    return 0;
}

static int need_problem(struct plugin_search *search, const char *name, struct error *err)
{
    struct suggestion suggestion = {.given = name};
    search->has_bare_names = true;
    want_problem(search, name, true);
    if (find_problem(search, name))
        return 0;
    JSON_EACH(known, search->catalogue, "problems")
        suggest_offer(&suggestion, json_text(known, "name") ?: "");
    error_format(err, ERROR_INVALID, "unknown problem \"%s\"", name);
    return suggest_explain(&suggestion, err);
}

/* A bare word is a version as a gate's baseline, and as its candidate a problem or else an id. */
static int need_name(struct plugin_search *search, const cJSON *node, bool gate, struct error *err)
{
    const char *name = node->valuestring, *at = strchr(name, '@');
    AUTO(free) char *problem = xstrndup(name, strcspn(name, "/"));
    if (at)
        return need_version(search, at + 1, err);
    bool is_version = string_equal(node->string, "baseline")
                          ? !strchr(name, '/')
                          : gate && could_be_plugin_id(name) && !find_problem(search, name);
    return is_version ? need_version(search, name, err) : need_problem(search, problem, err);
}

static int need_entry(struct plugin_search *search, const struct suite_entry *entry,
                      struct error *err)
{
    if (entry_is_gate(entry))
        TRY(need_name(search, json_get(entry->request, "baseline"), true, err));
    EACH_NAME(name, entry->request)
    TRY(need_name(search, name, entry_is_gate(entry), err));
    JSON_EACH(fill, entry->request, "inputs")
        TRY(need_dataset(search, json_text(fill, "dataset"), err));
    return 0;
}

/* An old version that came with no newer one would be current in the shard, where a bare name would
 * find it. What ships with kgauge is the shard's own. */
static bool is_needed(const struct plugin_search *search, const cJSON *plugin)
{
    const char *name = json_text(plugin, "name") ?: "";
    if (json_is(plugin, "origin", "builtin") || json_is(plugin, "origin", "library") ||
        string_list_has(&search->own_names, name))
        return false;
    return string_list_has(&search->wanted, json_text(plugin, "id") ?: "") ||
           (search->has_bare_names && string_list_has(&search->names, name));
}

/* The daemon lists the newest first. */
static int need_current(struct plugin_search *search, const string_list *own, struct error *err)
{
    const cJSON *plugins = json_at(search->plugins, "plugins");
    for (int i = cJSON_GetArraySize(plugins); i--;) {
        const cJSON *plugin = cJSON_GetArrayItem(plugins, i);
        if (is_needed(search, plugin))
            TRY(need_plugin(search, json_text(plugin, "id") ?: "", &search->frozen->current,
                            &search->names, err));
    }
    LIST_EACH(id, *own)
        *LIST_ADD(search->frozen->current) = xstrdup(*id);
    return 0;
}

int suite_freeze_plugins(struct client *home, const string_list *own, struct suite *suite,
                         struct error *err)
{
    SCOPED(search_clear) struct plugin_search search = {home, &suite->frozen};
    TRY(client_get(home, "/kernels", &search.catalogue, err));
    TRY(client_get(home, "/plugins", &search.plugins, err));
    LIST_EACH(id, *own)
        TRY(need_plugin(&search, *id, &suite->frozen.pinned, &search.own_names, err));
    LIST_EACH(entry, suite->entries)
        if (need_entry(&search, entry, err) < 0)
            return error_prefix(err, "%s", entry->name);
    return need_current(&search, own, err);
}
