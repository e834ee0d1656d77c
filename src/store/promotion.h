/* Baselines as catalogues, and putting plugins into them. The caller holds the registry. */
#pragma once

#include "catalog/catalog.h"
#include "store/store.h"

/* A baseline's catalogue has its own plugins and then the built-in ones. So a later upload cannot
 * change the problems or the references of its kernels. */
struct baseline {
    char *name;
    plugin_list pinned;
    struct catalog catalog;
};

void baseline_free(struct baseline *baseline);
DEFINE_AUTO(struct baseline, baseline_free)

/* `current` is the registry's catalogue. A baseline that does not exist has nothing pinned. */
int baseline_load(struct store *store, const struct catalog *current, const char *name,
                  struct baseline **baseline, struct error *err);

/* Pins plugins by their ids. Other plugins that hold their problems and references are pinned too,
 * as they are now, unless the baseline has a version of them already. */
int baseline_promote(struct store *store, const struct catalog *current, const char *name,
                     const string_list *ids, struct error *err);

/* Takes one plugin out by its name, unless the rest need it; or with NULL, all of them. */
int baseline_remove(struct store *store, const struct catalog *current, const char *name,
                    const char *plugin_name, struct error *err);
