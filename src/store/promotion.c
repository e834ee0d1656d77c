#include "store/promotion.h"

#include "base/suggest.h"
#include "store/acceptances.h"
#include "store/plugins.h"

#include <inttypes.h>

void baseline_free(struct baseline *baseline)
{
    if (!baseline)
        return;
    plugin_list_clear(&baseline->pinned);
    free(baseline->catalog.plugins.items);
    free(baseline->added.items);
    string_list_clear(&baseline->removed);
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

static bool has_id(const plugin_list *plugins, const char *id)
{
    LIST_EACH(plugin, *plugins)
        if (string_equal((*plugin)->id, id))
            return true;
    return false;
}

static int add_by_id(struct store *store, const char *id, plugin_list *plugins, struct error *err)
{
    AUTO(plugin_free) struct plugin *plugin = NULL;
    TRY(store_find_plugin(store, id, &plugin, err));
    LIST_EACH(earlier, *plugins)
        TRY(plugin_check_names_differ(*earlier, plugin, err));
    *LIST_ADD(*plugins) = STEAL(plugin);
    return 0;
}

static int add_version(struct store *store, struct baseline *baseline, const char *id,
                       struct error *err)
{
    TRY(add_by_id(store, id, &baseline->pinned, err));
    *LIST_ADD(baseline->added) = baseline->pinned.items[baseline->pinned.count - 1];
    return 0;
}

/* Adds the stored pins, but for the names that `baseline` has already or has removed. */
static int add_stored(struct store *store, struct baseline *baseline, const struct catalog *current,
                      struct error *err)
{
    SCOPED(pin_list_clear) pin_list pins = {0};
    TRY(store_read_pins(store, baseline->name, NULL, &pins, err));
    LIST_EACH(pin, pins)
        if (!string_list_has(&baseline->removed, pin->name) &&
            !has_name(&baseline->pinned, pin->name))
            TRY(add_by_id(store, pin->id, &baseline->pinned, err));
    make_catalog(baseline, current);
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
    TRY(add_stored(store, baseline, current, err));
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

/* Pins the plugins that define the problems and references of those that were added, and so on in turn. */
static int add_needs(struct store *store, struct baseline *baseline, const struct catalog *current,
                     struct error *err)
{
    for (size_t i = 0; i < baseline->added.count; i++) {
        const struct plugin *plugin = baseline->added.items[i], *missing;
        LIST_EACH(variant, plugin->manifest->variants)
            while ((missing = missing_for(baseline, current, (struct kernel){plugin, variant}))) {
                TRY(add_version(store, baseline, missing->id, err));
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

static int store_change(struct store *store, const struct baseline *baseline,
                        const struct change_cause *cause, struct error *err)
{
    return store_change_baseline(store, baseline->name, &baseline->added, &baseline->removed, cause,
                                 err);
}

static int add_given(struct store *store, struct baseline *baseline, const struct catalog *current,
                     const string_list *ids, struct error *err)
{
    LIST_EACH(id, *ids)
        if (add_version(store, baseline, *id, err) < 0)
            return error_set(err, err->kind == ERROR_NOT_FOUND ? ERROR_INVALID : err->kind,
                             "plugin: %s", err->message);
    TRY(add_stored(store, baseline, current, err));
    return add_needs(store, baseline, current, err);
}

int baseline_set(struct store *store, const struct catalog *current, const char *name,
                 const string_list *ids, const struct change_cause *cause, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = baseline_new(name);
    TRY(add_given(store, baseline, current, ids, err));
    TRY(check_whole(baseline, err));
    return store_change(store, baseline, cause, err);
}

/* The kernels that a plugin has, and that it had under other names.
 * A former name counts only until the baseline has the new one, since it may then be used again. */
static void list_successions(const struct baseline *before, const struct plugin *plugin,
                             string_list *kernels)
{
    LIST_EACH(variant, plugin->manifest->variants) {
        bool is_known = catalog_kernel(&before->catalog, variant->problem, variant->name).variant;
        char *was = is_known ? NULL : manifest_former_name(plugin->manifest, variant);
        *LIST_ADD(*kernels) = variant_full_name(variant);
        if (was)
            *LIST_ADD(*kernels) = was;
    }
}

/* The kernels that a plugin may remove from `before`. */
static int list_removals(struct store *store, const struct baseline *before,
                         const struct plugin *plugin, string_list *kernels, struct error *err)
{
    SCOPED(accepted_list_clear) accepted_list cases = {0};
    TRY(store_read_accepted(store, plugin->id, &cases, err));
    LIST_EACH(accepted, cases)
        if (accepted->deviation == DEVIATION_REMOVED &&
            has_id(&before->pinned, accepted->baseline_plugin))
            string_list_add_once(kernels, accepted->kernel);
    return 0;
}

static bool has_only(const struct plugin *plugin, const string_list *kernels)
{
    LIST_EACH(variant, plugin->manifest->variants) {
        AUTO(free) char *name = variant_full_name(variant);
        if (!string_list_has(kernels, name))
            return false;
    }
    return plugin->manifest->variants.count;
}

/* Whether some plugin of the user's is neither being added nor has only these kernels. */
static bool leaves_some_alone(const struct baseline *baseline, const string_list *kernels)
{
    LIST_EACH(plugin, baseline->pinned)
        if ((*plugin)->origin > ORIGIN_LIBRARY && !has_id(&baseline->added, (*plugin)->id) &&
            !has_only(*plugin, kernels))
            return true;
    return false;
}

/* It stays if another plugin needs its problems. */
static void try_to_remove(struct baseline *baseline, const struct catalog *current, size_t index)
{
    struct baseline without = {baseline->name};
    struct plugin *plugin = baseline->pinned.items[index];
    struct error ignored;
    LIST_EACH(other, baseline->pinned)
        if (*other != plugin)
            *LIST_ADD(without.pinned) = *other;
    make_catalog(&without, current);
    if (check_whole(&without, &ignored) == 0) {
        *LIST_ADD(baseline->removed) = xstrdup(plugin->manifest->name);
        LIST_REMOVE(baseline->pinned, &baseline->pinned.items[index]);
        make_catalog(baseline, current);
        plugin_free(plugin);
    }
    free(without.pinned.items);
    free(without.catalog.plugins.items);
}

/* A change that only deletes a plugin has its acceptance on a version that the baseline holds already. Promoting
 * that version is no sign that the change was merged, unless all the other plugins are promoted with it. */
int baseline_foresee(struct store *store, const struct catalog *current,
                     const struct promotion *promotion, struct baseline **out, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = baseline_new(promotion->baseline);
    AUTO(baseline_free) struct baseline *before = NULL;
    SCOPED(string_list_clear) string_list surely = {0};
    SCOPED(string_list_clear) string_list perhaps = {0};
    TRY(baseline_load(store, current, promotion->baseline, &before, err));
    TRY(add_given(store, baseline, current, &promotion->plugins, err));
    for (size_t i = 0; i < promotion->plugins.count; i++) {
        const struct plugin *plugin = baseline->added.items[i];
        bool is_unchanged = has_id(&before->pinned, plugin->id);
        list_successions(before, plugin, &surely);
        TRY(list_removals(store, before, plugin, is_unchanged ? &perhaps : &surely, err));
    }
    LIST_EACH(kernel, surely)
        *LIST_ADD(perhaps) = xstrdup(*kernel);
    const string_list *succeeded = leaves_some_alone(baseline, &perhaps) ? &surely : &perhaps;
    for (size_t i = baseline->pinned.count; i--;)
        if (!has_name(&baseline->added, baseline->pinned.items[i]->manifest->name) &&
            has_only(baseline->pinned.items[i], succeeded))
            try_to_remove(baseline, current, i);
    TRY(check_whole(baseline, err));
    *out = STEAL(baseline);
    return 0;
}

/* A problem or a reference may have got another version while the promotion waited or ran. */
static int check_as_measured(const struct baseline *baseline, const struct job *job,
                             struct error *err)
{
    LIST_EACH(used, job->plugins)
        if (!used->ours && !has_id(&baseline->pinned, used->id))
            return error_set(err, ERROR_CONFLICT,
                             "the plugin %.12s, by which the results were checked, has been "
                             "replaced meanwhile; promote again",
                             used->id);
    return 0;
}

int baseline_promote(struct store *store, const struct catalog *current, const struct job *job,
                     struct run *run, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = NULL;
    struct change_cause cause = {run->promotion->token, string_map_get(&run->tags, "commit"), run};
    TRY(baseline_foresee(store, current, run->promotion, &baseline, err));
    TRY(store_check_not_overtaken(store, run, &baseline->added, err));
    TRY(check_as_measured(baseline, job, err));
    run->promotion->promoted = true;
    codec_copy(LIST_OF(&codec_string), &run->promotion->removed, &baseline->removed);
    if (store_change(store, baseline, &cause, err) == 0)
        return 0;
    run->promotion->promoted = false;
    string_list_clear(&run->promotion->removed);
    return -1;
}

int baseline_remove(struct store *store, const struct catalog *current, const char *name,
                    const char *plugin_name, const struct change_cause *cause, struct error *err)
{
    AUTO(baseline_free) struct baseline *before = NULL;
    AUTO(baseline_free) struct baseline *after = baseline_new(name);
    struct suggestion suggestion = {.given = plugin_name};
    TRY(baseline_load(store, current, name, &before, err));
    if (!before->pinned.count)
        return store_no_such_baseline(store, name, err);
    LIST_EACH(plugin, before->pinned)
        if (!plugin_name || string_equal((*plugin)->manifest->name, plugin_name))
            *LIST_ADD(after->removed) = xstrdup((*plugin)->manifest->name);
    if (!after->removed.count) {
        LIST_EACH(plugin, before->pinned)
            suggest_offer(&suggestion, (*plugin)->manifest->name);
        error_format(err, ERROR_NOT_FOUND, "%s has no plugin named \"%.80s\"", name, plugin_name);
        return suggest_explain(&suggestion, err);
    }
    TRY(add_stored(store, after, current, err));
    TRY(check_whole(after, err));
    return store_change(store, after, cause, err);
}

/* Of a name's entries, the oldest says what it was before them all. */
static int restore(struct store *store, struct baseline *baseline, const baseline_log *log,
                   int64_t change, struct error *err)
{
    for (size_t i = log->count; i--;) {
        const struct baseline_entry *entry = &log->items[i];
        if (entry->change < change || has_name(&baseline->pinned, entry->name) ||
            string_list_has(&baseline->removed, entry->name))
            continue;
        if (!entry->previous)
            *LIST_ADD(baseline->removed) = xstrdup(entry->name);
        else if (add_version(store, baseline, entry->previous, err) < 0)
            return err->kind != ERROR_NOT_FOUND
                       ? -1
                       : error_set(err, ERROR_CONFLICT,
                                   "%s@%.12s has been deleted since; upload it again", entry->name,
                                   entry->previous);
    }
    return 0;
}

int baseline_revert(struct store *store, const struct catalog *current, const char *name,
                    int64_t change, const struct change_cause *cause, struct error *err)
{
    AUTO(baseline_free) struct baseline *baseline = baseline_new(name);
    SCOPED(baseline_log_clear) baseline_log log = {0};
    TRY(store_read_baseline_log(store, name, INT64_MAX, change ? INT64_MAX : 1, &log, err));
    if (!log.count)
        return store_no_such_baseline(store, name, err);
    if (change > log.items->change)
        return error_set(err, ERROR_INVALID, "change: the last change of %s is %" PRId64, name,
                         log.items->change);
    TRY(restore(store, baseline, &log, change, err));
    TRY(add_stored(store, baseline, current, err));
    if (!baseline->pinned.count)
        return error_set(err, ERROR_CONFLICT,
                         "%s had no plugins before that change; to remove it, delete it", name);
    TRY(check_whole(baseline, err));
    return store_change(store, baseline, cause, err);
}
