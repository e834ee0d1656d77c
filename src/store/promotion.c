#include "store/promotion.h"

#include "base/suggest.h"
#include "store/baselines.h"
#include "store/plugins.h"

void baseline_free(struct baseline *baseline)
{
    if (!baseline)
        return;
    plugin_list_clear(&baseline->pinned);
    free(baseline->catalog.plugins.items);
    free(baseline->name);
    free(baseline);
}

static void make_catalog(struct baseline *baseline, const struct catalog *current)
{
    struct catalog *catalog = &baseline->catalog;
    catalog->plugins.count = 0;
    LIST_EACH(plugin, baseline->pinned)
        *LIST_ADD(catalog->plugins) = *plugin;
    catalog->pinned_count = catalog->plugins.count;
    LIST_EACH(plugin, current->plugins)
        if ((*plugin)->origin == ORIGIN_BUILTIN)
            *LIST_ADD(catalog->plugins) = *plugin;
}

static bool has_name(const plugin_list *plugins, const char *name)
{
    LIST_EACH(plugin, *plugins)
        if (string_equal((*plugin)->manifest->name, name))
            return true;
    return false;
}

static int add_by_id(struct store *store, const char *id, plugin_list *plugins, struct error *err)
{
    AUTO(plugin_free) struct plugin *plugin = NULL;
    TRY(store_find_plugin(store, id, &plugin, err));
    if (has_name(plugins, plugin->manifest->name))
        return error_set(err, ERROR_INVALID, "a baseline takes one version of %s, not two",
                         plugin->manifest->name);
    *LIST_ADD(*plugins) = STEAL(plugin);
    return 0;
}

/* Adds the stored pins, but for `left_out` and the names that `baseline` has already. */
static int add_stored(struct store *store, struct baseline *baseline, const char *left_out,
                      struct error *err)
{
    SCOPED(pin_list_clear) pin_list pins = {0};
    TRY(store_read_pins(store, baseline->name, NULL, &pins, err));
    LIST_EACH(pin, pins)
        if (!string_equal(pin->name, left_out) && !has_name(&baseline->pinned, pin->name))
            TRY(add_by_id(store, pin->id, &baseline->pinned, err));
    return 0;
}

static struct baseline *baseline_new(const char *name)
{
    struct baseline *baseline = NEW(struct baseline);
    baseline->name = xstrdup(name);
    return baseline;
}

int baseline_load(struct store *store, const struct catalog *current, const char *name,
                  struct baseline **out, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = baseline_new(name);
    TRY(add_stored(store, baseline, NULL, err));
    make_catalog(baseline, current);
    *out = STEAL(baseline);
    return 0;
}

static bool is_wanted(const struct baseline *baseline, const struct plugin *plugin)
{
    return plugin && plugin->origin != ORIGIN_BUILTIN && !plugin->rejected &&
           !has_name(&baseline->pinned, plugin->manifest->name);
}

/* A current plugin that a variant needs and that the baseline lacks, or NULL. */
static const struct plugin *missing_for(const struct baseline *baseline,
                                        const struct catalog *current, struct kernel kernel)
{
    const char *problem = kernel.variant->problem;
    struct error ignored;
    catalog_bind(&baseline->catalog, &kernel, &ignored);
    if (!kernel.problem)
        return is_wanted(baseline, catalog_definer(current, problem))
                   ? catalog_definer(current, problem)
                   : NULL;
    LIST_EACH(name, kernel.problem->reference) {
        const struct plugin *holder = catalog_kernel(current, problem, *name).plugin;
        if (!catalog_kernel(&baseline->catalog, problem, *name).variant &&
            is_wanted(baseline, holder))
            return holder;
    }
    return NULL;
}

/* Pins the plugins that define the problems and references of those in `added`, and so on in turn.
 * Each is appended to `added` too. */
static int add_needs(struct store *store, struct baseline *baseline, const struct catalog *current,
                     plugin_list *added, struct error *err)
{
    for (size_t i = 0; i < added->count; i++) {
        const struct plugin *plugin = added->items[i], *missing;
        LIST_EACH(variant, plugin->manifest->variants)
            while ((missing = missing_for(baseline, current, (struct kernel){plugin, variant}))) {
                TRY(add_by_id(store, missing->id, &baseline->pinned, err));
                *LIST_ADD(*added) = baseline->pinned.items[baseline->pinned.count - 1];
                make_catalog(baseline, current);
            }
    }
    return 0;
}

static int check_whole(const struct baseline *baseline, struct error *err)
{
    LIST_EACH(plugin, baseline->pinned)
        LIST_EACH(variant, (*plugin)->manifest->variants) {
            struct kernel kernel = {*plugin, variant};
            SCOPED(kernel_list_clear) kernel_list references = {0};
            if (catalog_bind(&baseline->catalog, &kernel, err) < 0 ||
                catalog_references(&baseline->catalog, &kernel, &references, err) < 0)
                return error_set(
                    err, ERROR_CONFLICT,
                    "this would break %s in the baseline %s, so change them together: %s",
                    (*plugin)->manifest->name, baseline->name, err->message);
        }
    return 0;
}

static void borrowed_list_clear(plugin_list *plugins)
{
    free(plugins->items);
}

int baseline_promote(struct store *store, const struct catalog *current, const char *name,
                     const string_list *ids, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = baseline_new(name);
    SCOPED(borrowed_list_clear) plugin_list added = {0};
    LIST_EACH(id, *ids)
        if (add_by_id(store, *id, &baseline->pinned, err) < 0)
            return error_set(err, err->kind == ERROR_NOT_FOUND ? ERROR_INVALID : err->kind,
                             "plugin: %s", err->message);
    LIST_EACH(plugin, baseline->pinned)
        *LIST_ADD(added) = *plugin;
    TRY(add_stored(store, baseline, NULL, err));
    make_catalog(baseline, current);
    TRY(add_needs(store, baseline, current, &added, err));
    TRY(check_whole(baseline, err));
    return store_pin(store, name, &added, err);
}

int baseline_remove(struct store *store, const struct catalog *current, const char *name,
                    const char *plugin_name, struct error *err)
{
    AUTO(baseline_free) struct baseline *before = NULL;
    AUTO(baseline_free) struct baseline *after = baseline_new(name);
    TRY(baseline_load(store, current, name, &before, err));
    if (!before->pinned.count)
        return store_no_such_baseline(store, name, err);
    if (plugin_name && !has_name(&before->pinned, plugin_name)) {
        struct suggestion suggestion = {.given = plugin_name};
        LIST_EACH(plugin, before->pinned)
            suggest_offer(&suggestion, (*plugin)->manifest->name);
        error_format(err, ERROR_NOT_FOUND, "%s has no plugin named \"%.80s\"", name, plugin_name);
        return suggest_explain(&suggestion, err);
    }
    if (plugin_name)
        TRY(add_stored(store, after, plugin_name, err));
    make_catalog(after, current);
    TRY(check_whole(after, err));
    return store_unpin(store, name, plugin_name, err);
}
