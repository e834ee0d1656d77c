#include "worker/program/memory_limit.h"

#include "base/system.h"
#include "worker/program/workload.h"

#include <math.h>

/* The rest is for the driver, a plugin's own allocations and the daemon. */
static const double usable_share = 0.9;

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

/* The least room in the worker's group and all those above it, or NaN. */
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

static int check_room(double size_bytes, const char *memory, struct error *err)
{
    double machine = system_field("MemAvailable:", "/proc/meminfo") * 1024;
    double groups = groups_room_bytes(), available = fmin(machine, groups);
    if (!(size_bytes > usable_share * available))
        return 0;
    return error_set(err, ERROR_TOO_LARGE,
                     "this point needs %.0f MB of %s for its buffers and checks, and may take "
                     "%.0f%% of the %.0f MB that are available%s; use a smaller size",
                     size_bytes / 1e6, memory, 100 * usable_share, fmax(available, 0) / 1e6,
                     available == machine ? ""
                                          : " under the limit of its container, service or job");
}

int memory_limit_check(size_t size_bytes, struct error *err)
{
    /* Small sizes are most of the calls, and the margin covers them. */
    return size_bytes < 1 << 20 ? 0 : check_room((double)size_bytes, "host memory", err);
}

int memory_limit_check_problem(const struct problem *problem, const param_list *names,
                               bool gpu_shares_memory, struct error *err)
{
    double total = 0, largest = 0;
    LIST_EACH(spec, problem->buffers) {
        size_t count;
        TRY(buffer_count(spec, names, &count, err));
        double size = (double)(count * dtype_size(spec->type));
        /* Each set of inputs or of truth has a copy, and so has each device. Scratch on the cpu is
         * checked if it comes to be needed. An inout buffer is an input and an output. */
        int kept = spec->role == ROLE_SCRATCH ? 0 : INPUT_SETS + 1;
        total += size * (kept + gpu_shares_memory) * (spec->role == ROLE_INOUT ? 2 : 1);
        largest = fmax(largest, kept ? size : 0);
    }
    if (gpu_shares_memory) /* copies pass through pinned memory */
        return check_room(total + largest, "the memory that the GPU shares with the host", err);
    return check_room(total, "host memory", err);
}
