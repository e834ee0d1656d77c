#include "cuda/jetson.h"

#include "base/system.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

char *jetson_model(void)
{
    /* The first path is a link to the second, and containers hide one or the other. */
    return system_read("/proc/device-tree/model")
               ?: system_read("/sys/firmware/devicetree/base/model");
}

/* The file begins "# R36 (release), REVISION: 4.3, GCID: ...". */
char *jetson_release(void)
{
    AUTO(free) char *text = system_read("/etc/nv_tegra_release");
    char major[16], revision[16];
    if (!text || sscanf(text, "# R%15[0-9] (%*[^)]), REVISION: %15[0-9.]", major, revision) != 2)
        return NULL;
    return xasprintf("%s.%s", major, revision);
}

/* A mode begins with a line such as "< POWER_MODEL ID=2 NAME=MODE_30W >". */
static char *power_mode_name(long id)
{
    AUTO(free) char *modes = system_read("/etc/nvpmodel.conf");
    char number[16], name[64];
    for (char *rest = modes, *line; (line = strsep(&rest, "\n"));)
        if (sscanf(line, " < POWER_MODEL ID=%15[0-9] NAME=%63[^> \t]", number, name) == 2 &&
            strtol(number, NULL, 10) == id)
            return xstrdup(name);
    return NULL;
}

char *jetson_power_mode(void)
{
    double id = system_field("pmode:", "/var/lib/nvpmodel/status");
    if (!(id >= 0 && id < 1e6))
        return NULL;
    return power_mode_name((long)id) ?: xasprintf("%ld", (long)id);
}

/* Docker hides the device tree, which `of_node` leads into, so the folder's own name counts too. */
static bool is_gpu_clock(const char *folder)
{
    const char *ending = strrchr(folder, '.');
    AUTO(free) char *name = system_read("%s/device/of_node/name", folder);
    return string_equal(name, "gpu") || string_equal(name, "ga10b") ||
           string_equal(ending, ".gpu") || string_equal(ending, ".ga10b") ||
           string_equal(strrchr(folder, '/'), "/gpu-gpc-0");
}

/* Thor's graphics clusters come before its other GPU clocks, in the order of their names. */
static char *find_gpu_clock(void)
{
    SCOPED(string_list_clear) string_list folders = {0};
    system_glob("/sys/class/devfreq/*", &folders);
    LIST_EACH(folder, folders)
        if (is_gpu_clock(*folder))
            return xstrdup(*folder);
    return NULL;
}

bool jetson_present(void)
{
    AUTO(free) char *release = system_read("/etc/nv_tegra_release");
    AUTO(free) char *model = jetson_model();
    AUTO(free) char *clock = find_gpu_clock();
    return release || (model && strstr(model, "Jetson")) || clock;
}

/* The GPU's zone cannot be read while it is powered down. */
static double gpu_temperature_c(void)
{
    SCOPED(string_list_clear) string_list zones = {0};
    system_glob("/sys/devices/virtual/thermal/thermal_zone*", &zones);
    LIST_EACH(zone, zones) {
        AUTO(free) char *type = system_read("%s/type", *zone);
        if (!type || strncasecmp(type, "gpu", 3) != 0)
            continue;
        double celsius = system_number("%s/temp", *zone) / 1e3;
        return celsius > -100 ? celsius : NAN; /* some releases give -256 for "off" */
    }
    return NAN;
}

static void set_known(double *place, double value)
{
    if (!isnan(value))
        *place = value;
}

static void read_clocks(struct telemetry *telemetry)
{
    AUTO(free) char *gpu = find_gpu_clock();
    if (gpu) {
        set_known(&telemetry->sm_clock_mhz, system_number("%s/cur_freq", gpu) / 1e6);
        set_known(&telemetry->min_sm_clock_mhz, system_number("%s/min_freq", gpu) / 1e6);
        set_known(&telemetry->max_sm_clock_mhz, system_number("%s/max_freq", gpu) / 1e6);
    }
    /* Orin's is in debugfs, which only root can read; Thor's is the second. */
    set_known(&telemetry->memory_clock_mhz,
              system_number("/sys/kernel/debug/bpmp/debug/clk/emc/rate") / 1e6);
    set_known(&telemetry->memory_clock_mhz,
              system_number("/sys/class/devfreq/bwmgr/cur_freq") / 1e6);
}

double jetson_over_current_events(void)
{
    SCOPED(string_list_clear) string_list counters = {0};
    double total = 0;
    system_glob("/sys/class/hwmon/hwmon*/oc[1-3]_event_cnt", &counters);
    LIST_EACH(counter, counters)
        total += system_number("%s", *counter);
    return total;
}

bool counters_are_kept_for_root(void)
{
    return system_field("RmProfilingAdminOnly:", "/proc/driver/nvidia/params") == 1;
}

/* Orin loads the desktop's kernel module too, for its display, but its GPU is nvgpu's. */
bool jetson_has_desktop_restriction(void)
{
    SCOPED(string_list_clear) string_list nodes = {0};
    system_glob("/dev/nvgpu/igpu*", &nodes);
    return !nodes.count && counters_are_kept_for_root();
}

void jetson_read(struct telemetry *telemetry)
{
    read_clocks(telemetry);
    set_known(&telemetry->temperature_c, gpu_temperature_c());
    set_known(&telemetry->power_w, jetson_read_power(&telemetry->rails_w));
    telemetry->power_mode = jetson_power_mode();
}
