/* Named files that belong to a run, such as Nsight Compute's report. */
#pragma once

#include "model/run.h"
#include "store/store.h"

/* Copies the file at `path` into the data folder, adds it to the attachments of a stored run, and
 * stores the run as it now is. After a failure, neither the run nor the folder has changed.
 *
 * `name` is letters, digits and ._-, and does not begin with a dot. A name that the run already has
 * is ERROR_CONFLICT. `path` may be in a folder that plugins can write to: a link, a pipe or anything
 * else but a plain file is refused. */
int store_attach(struct store *store, struct run *run, const char *name, const char *path,
                 struct error *err);

/* The same for ncu's report, which is named after `tag` and becomes the run's `report` as well. */
int store_attach_report(struct store *store, struct run *run, const char *tag, const char *path,
                        struct error *err);

/* The caller frees it. */
char *store_attachment_path(const struct store *store, const struct run *run, const char *name);

/* Adds the runs that have a report, newest first. `name` and `tag` narrow them, unless NULL. */
int store_list_reports(struct store *store, const char *name, const char *tag, size_t limit,
                       run_list *runs, struct error *err);
