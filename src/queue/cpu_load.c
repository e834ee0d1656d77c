#include "queue/cpu_load.h"

#include "base/macros.h"
#include "base/system.h"

#include <ctype.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cpu_ticks {
    double all, idle;
};

/* A line of /proc/stat is "cpu3" and its ticks by use. The fourth and fifth uses are idle, and those
 * after the eighth are counted twice. */
static struct cpu_ticks read_ticks(const cpu_set_t *allowed)
{
    struct cpu_ticks ticks = {0};
    AUTO(free) char *contents = system_read("/proc/stat");
    for (char *rest = contents, *line; (line = strsep(&rest, "\n"));) {
        if (strncmp(line, "cpu", 3) != 0 || !isdigit((unsigned char)line[3]))
            continue;
        size_t number = strtoul(line + 3, &line, 10);
        for (int use = 0; use < 8 && CPU_ISSET(number, allowed); use++) {
            double count = strtod(line, &line);
            ticks.all += count;
            ticks.idle += use == 3 || use == 4 ? count : 0;
        }
    }
    return ticks;
}

double cpu_load_watch(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        return 0;
    struct cpu_ticks before = read_ticks(&allowed);
    usleep(200000);
    struct cpu_ticks after = read_ticks(&allowed);
    return after.all > before.all ? 1 - (after.idle - before.idle) / (after.all - before.all) : 0;
}
