#pragma once

#include "suite/runner.h"

/* Runs an entry to its end, and makes the body of its import. A request that the runner refuses
 * gives a failed run that says why. One that is interrupted gives nothing, and is an error. */
int entry_measure(const struct shard_runner *runner, const struct suite *suite,
                  const struct suite_entry *entry, cJSON **import, struct error *err);
