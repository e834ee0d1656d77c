/* Running workers as another user, who can read the data folder's plugins and data sets and nothing
 * else of it. The choice holds for the whole process. */
#pragma once

#include "store/store.h"

/* Fails unless that user is in fact confined in this way. Call it before any thread is started. */
int worker_user_choose(const char *name, const struct store *store, struct error *err);

/* NULL if workers run as the daemon's own user. */
const char *worker_user_name(void);

/* Makes a temporary folder in which a worker can write. The caller removes it and frees `path`. A
 * worker may leave anything there, such as a link or a pipe. */
int worker_scratch_folder(char **path, struct error *err);
