#include "client/checkup.h"

#include "base/codec.h"

#include <math.h>

static const struct known_feature {
    const char *name, *gives;
    const char *library, *version; /* and where a device has its version */
    bool vital;
} known_features[] = {
    {"cuda", "kernels can run", "CUDA", "versions.cuda_driver", true},
    {"nvrtc", ".cu files can be compiled", "NVRTC", "versions.nvrtc", true},
    {"tracing", "kernels are timed on the GPU", "CUPTI", "versions.cupti"},
    {"counters", "this user may read hardware counters"},
    {"ncu", "Nsight Compute can make reports"},
    {"telemetry", "clocks and temperature are recorded", "driver", "versions.driver"},
    {"guard_pages", "an access past a buffer's end is caught"},
    {"lock", "other kgauge processes wait their turn"},
    {0},
};

struct check_target {
    cJSON *checks;
    const char *device; /* may be NULL */
};

/* Takes over `message`. */
static void add_check(struct check_target subject, const char *name, const char *status,
                      char *message, const char *remedy)
{
    cJSON *check = cJSON_CreateObject();
    cJSON_AddStringToObject(check, "name", name);
    json_put(check, "device", codec_write(&codec_string, &subject.device));
    cJSON_AddStringToObject(check, "status", status);
    cJSON_AddStringToObject(check, "message", message);
    json_put(check, "remedy", codec_write(&codec_string, &remedy));
    cJSON_AddItemToArray(subject.checks, check);
    free(message);
}

static void check_feature(struct check_target subject, const cJSON *device, const cJSON *feature)
{
    const struct known_feature *known = known_features;
    while (known->name && !string_equal(known->name, feature->string))
        known++;
    const char *version = known->version ? json_text(device, known->version) : NULL;
    if (!json_true(feature, "available"))
        add_check(subject, feature->string, known->vital ? "fault" : "warning",
                  xstrdup(json_text(feature, "reason") ?: "missing"), json_text(feature, "remedy"));
    else if (version)
        add_check(subject, feature->string, "ok",
                  xasprintf("%s (%s %s)", known->gives, known->library, version), NULL);
    else if (!json_is(device, "kind", "cpu"))
        add_check(subject, feature->string, "ok", xstrdup(known->gives ?: "available"), NULL);
}

static void check_clocks(struct check_target subject, const cJSON *telemetry)
{
    SCOPED(text_clear) struct text reasons = {0};
    double low_mhz = json_number(telemetry, "min_sm_clock_mhz");
    double high_mhz = json_number(telemetry, "max_sm_clock_mhz");
    double now_mhz = json_number(telemetry, "sm_clock_mhz");
    JSON_EACH(reason, telemetry, "throttle_reasons")
        text_add_item(&reasons, json_text(reason, "") ?: "");
    if (reasons.length)
        add_check(subject, "clocks", "warning",
                  xasprintf("the GPU is holding its clock down (%s)", reasons.data),
                  "improve its cooling or raise its power limit");
    if (low_mhz < high_mhz)
        add_check(subject, "clocks", "warning",
                  xasprintf("the clock follows the load, from %.0f to %.0f MHz", low_mhz, high_mhz),
                  "run `sudo jetson_clocks`, which fixes the clocks until the next boot");
    else if (!reasons.length && isfinite(now_mhz))
        add_check(subject, "clocks", "ok", xasprintf("%.0f MHz, not throttled", now_mhz), NULL);
}

static void check_surroundings(struct check_target subject, const cJSON *device,
                               const cJSON *telemetry)
{
    const char *mode = json_text(telemetry, "power_mode"), *then = json_text(device, "power_mode");
    if (mode && then && !string_equal(mode, then))
        add_check(subject, "power_mode", "warning",
                  xasprintf("it is %s, and was %s when kgauge started", mode, then),
                  "restart kgauge");
    else if (mode)
        add_check(subject, "power_mode", "ok", xstrdup(mode), NULL);
    if (json_integer(telemetry, "other_processes") > 0)
        add_check(subject, "sharing", "warning", xstrdup("other processes are using this GPU"),
                  "see nvidia-smi for them; one that is idle does no harm");
}

static void check_device(cJSON *checks, const cJSON *device, const cJSON *readings)
{
    bool is_cpu = json_is(device, "kind", "cpu");
    struct check_target subject = {checks, is_cpu ? NULL : json_text(device, "id")};
    const cJSON *telemetry = json_at(json_find(readings, "id", subject.device ?: ""), "telemetry");
    if (!is_cpu)
        add_check(subject, "device", "ok", xstrdup(json_text(device, "name") ?: ""), NULL);
    JSON_EACH(feature, device, "features")
        if (feature->string)
            check_feature(subject, device, feature);
    check_clocks(subject, telemetry);
    check_surroundings(subject, device, telemetry);
}

static int check_daemon(struct client *client, cJSON *checks, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *health = NULL;
    AUTO(cJSON_Delete) cJSON *access = NULL;
    struct check_target subject = {checks};
    if (!client_url(client)) {
        add_check(subject, "daemon", "ok", xstrdup("none was used; this is about this machine"),
                  NULL);
        return 0;
    }
    TRY(client_get(client, "/healthz", &health, err));
    TRY(client_get(client, "/access", &access, err));
    bool same = json_is(health, "version", KGAUGE_VERSION),
         admin = json_is(access, "scope", "admin");
    add_check(subject, "daemon", same ? "ok" : "warning",
              xasprintf("%s, version %s", client_url(client), json_text(health, "version") ?: "?"),
              same ? NULL : "this command is version " KGAUGE_VERSION "; upgrade the older one");
    add_check(subject, "access", admin ? "ok" : "warning",
              xasprintf("the scope is %s, which %s upload", json_text(access, "scope") ?: "unknown",
                        admin ? "can" : "cannot"),
              admin ? NULL : "set KGAUGE_TOKEN to a token from kgauge token create --scope admin");
    return 0;
}

int checkup_run(struct client *client, cJSON *checks, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *devices = NULL;
    AUTO(cJSON_Delete) cJSON *readings = NULL;
    TRY(check_daemon(client, checks, err));
    TRY(client_get(client, "/devices", &devices, err));
    TRY(client_get(client, "/telemetry", &readings, err));
    JSON_EACH(device, devices, "devices")
        check_device(checks, device, json_at(readings, "devices"));
    return 0;
}
