/* Where a shard measures: a --local kgauge on a temporary data folder, which holds the suite's
 * frozen plugins and nothing else. */
#pragma once

#include "suite/daemon.h"
#include "suite/suite.h"

struct shard_runner {
    struct client *client;
    char *folder;
};

/* The caller clears `runner`, even after a failure. */
int runner_open(const struct suite_daemon *daemon, const struct suite *suite,
                struct shard_runner *runner, struct error *err);
void runner_clear(struct shard_runner *runner);

/* Fails, with the reason, unless it has a GPU that works. */
int runner_check_gpu(const struct shard_runner *runner, struct error *err);
