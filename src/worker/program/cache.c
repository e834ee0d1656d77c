#include "worker/program/cache.h"

#include "base/memory_room.h"

enum { WORKLOAD_LIMIT = 32 };

static void drop_oldest(struct worker_cache *cache)
{
    workload_free(cache->workloads.items[0]);
    LIST_REMOVE(cache->workloads, cache->workloads.items);
}

void cache_drop_workloads(struct worker_cache *cache)
{
    while (cache->workloads.count)
        drop_oldest(cache);
}

void cache_clear(struct worker_cache *cache)
{
    cache_drop_workloads(cache);
    free(cache->workloads.items);
    LIST_EACH(plugin, cache->plugins)
        loaded_plugin_free(*plugin);
    free(cache->plugins.items);
}

struct workload *cache_take_workload(struct worker_cache *cache, const char *key)
{
    LIST_EACH(item, cache->workloads) {
        struct workload *workload = *item;
        if (string_equal(workload->key, key)) {
            LIST_REMOVE(cache->workloads, item);
            return workload;
        }
    }
    return NULL;
}

static size_t held_bytes(const struct worker_cache *cache)
{
    size_t bytes = 0;
    LIST_EACH(workload, cache->workloads)
        bytes += workload_bytes(*workload);
    return bytes;
}

/* One that is too large by itself does not drive the others out. */
void cache_keep_workload(struct worker_cache *cache, struct workload *workload)
{
    if (!workload)
        return;
    workload_put_aside(workload);
    size_t bytes = workload_bytes(workload);
    if (!memory_room_for_cache(bytes, bytes + held_bytes(cache))) {
        workload_free(workload);
        return;
    }
    *LIST_ADD(cache->workloads) = workload;
    while (cache->workloads.count > WORKLOAD_LIMIT ||
           !memory_room_for_cache(held_bytes(cache), held_bytes(cache)))
        drop_oldest(cache);
}
