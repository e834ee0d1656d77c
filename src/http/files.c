/* Downloads of plugins and data sets, so that another kgauge can run them. */
#include "http/routes.h"
#include "store/datasets.h"
#include "store/plugins.h"

int get_plugin_file(struct call *call, struct error *err)
{
    AUTO(plugin_free) struct plugin *plugin = NULL;
    TRY(store_find_plugin(call->service->store, call->argument, &plugin, err));
    AUTO(free) char *path = store_plugin_path(call->service->store, plugin->id, plugin->format);
    return reply_download(call, path, NULL, err);
}

int get_dataset_file(struct call *call, struct error *err)
{
    SCOPED(dataset_clear) struct dataset dataset = {0};
    TRY(store_find_dataset(call->service->store, call->argument, &dataset, err));
    AUTO(free) char *path = store_dataset_path(call->service->store, dataset.id);
    return reply_download(call, path, NULL, err);
}
