#pragma once

#include "suite/daemon.h"
#include "suite/suite.h"

/* Measures the entries of a frozen suite's shard that the daemon lacks, or with 0 those of every
 * shard, and sends each as it ends. */
int shard_run(const struct suite_daemon *daemon, const struct suite *suite, int64_t shard,
              struct error *err);
