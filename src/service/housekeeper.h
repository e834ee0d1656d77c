/* The thread that applies a retention policy: at once, and then every few minutes. */
#pragma once

#include "store/retention.h"

struct housekeeper;

/* With no limits there is no thread, and `housekeeper` is left NULL. */
int housekeeper_start(struct store *store, struct registry *registry,
                      const struct retention *retention, struct housekeeper **housekeeper,
                      struct error *err);
void housekeeper_stop(struct housekeeper *housekeeper);
