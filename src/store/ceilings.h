/* Devices' measured ceilings, kept by UUID, name and driver. If any of those changes, the ceilings
 * are measured again. */
#pragma once

#include "model/device.h"
#include "store/store.h"

/* Sets device->ceilings, if any are stored. `trusted` is false for none, and for those of kgauge 0.1,
 * which may have come from a busy device. */
int store_read_ceilings(struct store *store, struct device_info *device, bool *trusted,
                        struct error *err);
int store_add_ceilings(struct store *store, const struct device_info *device,
                       const struct ceilings *ceilings, struct error *err);
