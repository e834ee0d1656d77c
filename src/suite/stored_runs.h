/* The runs that the daemon has stored for a suite's entries. */
#pragma once

#include "suite/daemon.h"
#include "suite/suite.h"

/* Adds each one, without its environment and results. It is an error if one was measured under this
 * id for another request or, if the suite is frozen, with other code. */
int stored_runs_read(const struct suite_daemon *daemon, const struct suite *suite, run_list *stored,
                     struct error *err);

/* That last check, for one run. */
int stored_run_check(const struct suite *suite, const struct suite_entry *entry,
                     const struct run *run, struct error *err);

/* NULL if the entry has none. */
const struct run *stored_runs_find(const run_list *stored, const struct suite_entry *entry);

/* Whether every entry of a shard has one; with 0, of every shard. */
bool stored_runs_cover(const run_list *stored, const struct suite *suite, int64_t shard);
