/* What the daemon knows of counters. It asks workers, since it never loads CUPTI itself. */
#pragma once

#include "model/metrics.h"
#include "queue/supervise/worker_slot.h"

/* worker_slot_survey(), which also sets the GPU's chip and its features `counters` and `ncu`. */
void counters_survey(struct worker_slot *slot, struct device_info *gpu);

/* Lists chips' metrics, and remembers the list of the last chip asked for. Any thread may call. */
struct chip_cache;

struct chip_cache *chip_cache_new(void);
void chip_cache_free(struct chip_cache *cache);

/* As JSON, which the caller frees. Unless `match` is NULL, only the metrics that have it in their
 * name or description. */
int chip_cache_list(struct chip_cache *cache, const char *chip, enum counter_api api,
                    const char *match, cJSON **json, struct error *err);

/* Refuses a profile that names a metric which its chip is known to lack, or a tool that cannot run. */
int counters_check_job(struct chip_cache *cache, const struct job *job, struct error *err);
