/* The plugins that come with kgauge. */
#include "base/asset.h"
#include "base/clock.h"
#include "store/install.h"
#include "store/plugins.h"
#include "store/sources.h"

#include <libgen.h>
#include <unistd.h>

/* The contents of a related asset, or none. Its name is this one's, with `ending` in place of
 * everything from `keep_until` on. */
static struct bytes sibling(const struct asset *asset, const char *keep_until, const char *ending)
{
    AUTO(free)
    char *name = xasprintf("%.*s%s", (int)(keep_until - asset->name), asset->name, ending);
    const struct asset *found = asset_find(name);
    return found ? (struct bytes){found->data, found->size} : (struct bytes){0};
}

/* kernels/PROBLEM/cpu.so goes with manifest.json, and VARIANT.fatbin with VARIANT.cu's comment. */
static int load_builtin(struct store *store, const struct asset *asset, plugin_list *plugins,
                        struct error *err)
{
    struct plugin_source source = {asset->name, {asset->data, asset->size}};
    if (plugin_formats[plugin_format_of(asset->name)].has_host_code)
        source.manifest = sibling(asset, strrchr(asset->name, '/'), "/manifest.json");
    else
        source.commented = sibling(asset, strrchr(asset->name, '.'), ".cu");
    SCOPED(text_clear) struct text contents = {0};
    struct plugin *plugin = NULL;
    TRY(plugin_read(&source, &plugin, &contents, err));
    plugin->origin = ORIGIN_BUILTIN;
    plugin->added_ms = clock_unix_ms();
    *LIST_ADD(*plugins) = plugin;
    return store_add_plugin_file(store, plugin, &contents, err);
}

int builtins_load(struct store *store, plugin_list *plugins, struct error *err)
{
    for (const struct asset *asset = asset_table; asset->name; asset++) {
        int format = string_starts(asset->name, "kernels/") ? plugin_format_of(asset->name) : -1;
        if (format >= 0 && !plugin_formats[format].is_text &&
            load_builtin(store, asset, plugins, err) < 0)
            return error_prefix(err, "the built-in plugin %s", asset->name);
    }
    return store_add_plugins(store, plugins, err);
}

char *library_folder(void)
{
    AUTO(free) char *binary = realpath("/proc/self/exe", NULL);
    if (!binary)
        return NULL;
    const char *beside = dirname(binary);
    AUTO(free) char *marker = xasprintf("%s/meson-private", beside);
    if (access(marker, F_OK) == 0)
        return xasprintf("%s/plugins", beside);
    /* Relative to the binary, so that an installed tree can be moved. */
    AUTO(free) char *moved = xasprintf("%s/%s", beside, PLUGIN_FOLDER_FROM_BINARY);
    char *folder = realpath(moved, NULL);
    return folder ? folder : realpath(PLUGIN_FOLDER, NULL);
}
