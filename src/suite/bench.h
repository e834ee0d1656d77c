/* Where a shard measures: a --local kgauge on a temporary data folder, which holds the suite's frozen plugins
 * and nothing else. */
#pragma once

#include "suite/home.h"
#include "suite/suite.h"

struct bench {
    struct client *client;
    char *folder;
};

/* The caller clears `bench`, even after a failure. */
int bench_open(const struct home *home, const struct suite *suite, struct bench *bench,
               struct error *err);
void bench_clear(struct bench *bench);

/* Fails, with the reason, unless it has a GPU that works. */
int bench_check_gpu(const struct bench *bench, struct error *err);
