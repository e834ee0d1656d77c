/* Baselines: names that each pin one version of some plugins. A caller that changes one must hold
 * the registry, so that a plugin cannot be retired while it is being pinned. */
#pragma once

#include "catalog/plugin.h"
#include "store/store.h"

struct pin {
    char *baseline, *name, *id;
    int64_t set_ms;
};

typedef LIST(struct pin) pin_list;

void pin_list_clear(pin_list *pins);

/* The pins of one baseline and of one plugin id; NULL is any. They are in the order of the
 * baselines' names, and newest first within each. */
int store_read_pins(struct store *store, const char *baseline, const char *id, pin_list *pins,
                    struct error *err);

/* Pins plugins, each in the place of its other version. The first becomes the newest. */
int store_pin(struct store *store, const char *baseline, const plugin_list *plugins,
              struct error *err);

/* Removes one plugin name's pin, or with NULL the whole baseline. */
int store_unpin(struct store *store, const char *baseline, const char *name, struct error *err);

/* Sets ERROR_NOT_FOUND for a baseline, with the names that exist. Returns -1. */
int store_no_such_baseline(struct store *store, const char *baseline, struct error *err);
