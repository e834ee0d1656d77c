/* Compiled code, kept in the data folder by a digest of all that it was made from. It is only a cache:
 * backups leave it out, and a failure to read or write it just means compiling again. */
#pragma once

#include "base/text.h"
#include "store/store.h"

/* Beyond this, the products that have gone longest unused are deleted. */
enum { KEPT_BUILDS_BYTES = 256 << 20, KEPT_BUILDS_COUNT = 8192 };

/* Returns whether there is one. */
bool store_read_build(const struct store *store, const char *key, struct text *product);
void store_keep_build(const struct store *store, const char *key, const struct text *product);

/* Brings them within those limits. */
void store_trim_builds(const struct store *store);
