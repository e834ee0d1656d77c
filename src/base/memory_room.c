#include "base/memory_room.h"

#include "base/system.h"

#include <math.h>
#include <string.h>

enum { CACHE_SHARE = 8, SMALL_CACHE_BYTES = 1 << 20 };

/* The two versions of control groups. A line of /proc/self/cgroup is ID:CONTROLLERS:PATH. */
static const struct hierarchy {
    const char *controllers, *mount, *limit, *usage, *caches[2];
} hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file ", "active_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

/* NaN where the group sets no limit. The kernel drops cached files when it needs memory, so they
 * count as room. */
static double group_room_bytes(const struct hierarchy *kind, const char *group)
{
    double room = system_number("%s%s/%s", kind->mount, group, kind->limit);
    if (!(room < 1e18))
        return NAN;
    room -= system_number("%s%s/%s", kind->mount, group, kind->usage);
    for (size_t i = 0; i < ARRAY_SIZE(kind->caches); i++)
        room += fmax(0, system_field(kind->caches[i], "%s%s/memory.stat", kind->mount, group));
    return room;
}

/* The least room in the process's group and all those above it, or NaN. */
static double groups_room_bytes(void)
{
    AUTO(free) char *membership = system_read("/proc/self/cgroup");
    double room = NAN;
    for (size_t i = 0; membership && i < ARRAY_SIZE(hierarchies); i++) {
        const char *at = strstr(membership, hierarchies[i].controllers);
        if (!at)
            continue;
        at += strlen(hierarchies[i].controllers);
        AUTO(free) char *group = xstrndup(at, strcspn(at, "\n"));
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            room = fmin(room, group_room_bytes(&hierarchies[i], group));
        }
    }
    return room;
}

struct memory_room memory_room(void)
{
    double machine = system_field("MemAvailable:", "/proc/meminfo") * 1024;
    double least = fmin(machine, groups_room_bytes());
    return (struct memory_room){least, least != machine};
}

bool memory_room_for_cache(size_t total_bytes, size_t held_bytes)
{
    return total_bytes <= SMALL_CACHE_BYTES ||
           (double)total_bytes <= (memory_room().bytes + (double)held_bytes) / CACHE_SHARE;
}
