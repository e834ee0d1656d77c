/* All that a worker keeps from one job to the next. */
#pragma once

#include "worker/program/workload.h"

/* All zeros is empty. */
struct worker_cache {
    /* Put aside. The one that has gone longest unused is first. */
    LIST(struct workload *) workloads;
    loaded_plugin_list plugins; /* the present job's, and those of ours that have host code */
};

void cache_clear(struct worker_cache *cache);

/* Takes out the workload with this key, which the caller then owns; or gives NULL. */
struct workload *cache_take_workload(struct worker_cache *cache, const char *key);

/* Takes over a workload, which may be NULL, and frees older ones as the cache's bound demands. */
void cache_keep_workload(struct worker_cache *cache, struct workload *workload);

void cache_drop_workloads(struct worker_cache *cache);
