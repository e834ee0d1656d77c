#include "model/device.h"

#include <math.h>

static const struct field feature_fields[] = {
    FIELD(struct feature, available, &codec_bool, REQUIRED),
    FIELD(struct feature, reason, &codec_string),
    FIELD(struct feature, remedy, &codec_string),
    {0},
};
static const struct codec features_codec = {MAPPED(CODEC(RECORD(struct feature, feature_fields)))};

static const struct field ceilings_fields[] = {
    FIELD(struct ceilings, copy_gbps, &codec_number),
    FIELD(struct ceilings, fp32_tflops, &codec_number),
    FIELD(struct ceilings, tensor_tflops, &codec_number),
    {0},
};
const struct codec ceilings_codec = {RECORD(struct ceilings, ceilings_fields)};

#define COUNT(member) FIELD(struct device_info, member, &codec_int, OMIT_ZERO)
static const struct field device_fields[] = {
    FIELD(struct device_info, id, &codec_string, REQUIRED),
    FIELD(struct device_info, kind, ENUM_OF(runs_on_names), REQUIRED),
    FIELD(struct device_info, name, &codec_string, REQUIRED),
    FIELD(struct device_info, uuid, &codec_string),
    FIELD(struct device_info, compute_capability, &codec_string),
    FIELD(struct device_info, chip, &codec_string),
    COUNT(sm_count),
    COUNT(cores_per_sm),
    COUNT(warp_size),
    COUNT(max_threads_per_block),
    COUNT(max_threads_per_sm),
    COUNT(max_blocks_per_sm),
    COUNT(registers_per_sm),
    COUNT(max_shared_bytes),
    COUNT(shared_bytes_per_sm),
    FIELD(struct device_info, max_block, LIST_OF(&codec_int)),
    FIELD(struct device_info, max_grid, LIST_OF(&codec_int)),
    COUNT(l2_bytes),
    COUNT(memory_bytes),
    COUNT(cpu_count),
    FIELD(struct device_info, integrated, &codec_bool, OMIT_ZERO),
    FIELD(struct device_info, power_mode, &codec_string),
    FIELD(struct device_info, max_sm_clock_mhz, &codec_number),
    FIELD(struct device_info, peak_gbps, &codec_number),
    FIELD(struct device_info, versions, MAP_OF(&codec_string), ALWAYS),
    FIELD(struct device_info, features, &features_codec, ALWAYS),
    FIELD(struct device_info, ceilings, POINTER_TO(&ceilings_codec)),
    {0},
};
const struct codec device_codec = {RECORD(struct device_info, device_fields)};

static const struct field telemetry_fields[] = {
    FIELD(struct telemetry, sm_clock_mhz, &codec_number),
    FIELD(struct telemetry, memory_clock_mhz, &codec_number),
    FIELD(struct telemetry, temperature_c, &codec_number),
    FIELD(struct telemetry, power_w, &codec_number),
    FIELD(struct telemetry, power_limit_w, &codec_number),
    FIELD(struct telemetry, min_sm_clock_mhz, &codec_number),
    FIELD(struct telemetry, max_sm_clock_mhz, &codec_number),
    FIELD(struct telemetry, rails_w, &number_map_codec),
    FIELD(struct telemetry, power_mode, &codec_string),
    FIELD(struct telemetry, throttle_reasons, LIST_OF(&codec_string), ALWAYS),
    FIELD(struct telemetry, other_processes, &codec_optional),
    {0},
};
const struct codec telemetry_codec = {RECORD(struct telemetry, telemetry_fields)};

void device_info_clear(struct device_info *device)
{
    codec_clear(&device_codec, device);
}

void device_list_clear(device_list *devices)
{
    codec_clear(LIST_OF(&device_codec), devices);
}

int device_architecture(const struct device_info *device)
{
    double capability = device->compute_capability ? strtod(device->compute_capability, NULL) : 0;
    return capability > 0 && capability < 1e3 ? (int)lround(10 * capability) : 0;
}

void device_facts(const struct device_info *device, param_list *names)
{
    bool gpu = device->kind == RUNS_ON_GPU;
    params_set(names, "sm_count", gpu ? device->sm_count : device->cpu_count);
    params_set(names, "compute_capability", device_architecture(device));
    params_set(names, "warp_size", gpu ? device->warp_size : 1);
    params_set(names, "max_threads_per_block", gpu ? device->max_threads_per_block : 1);
    params_set(names, "max_threads_per_sm", gpu ? device->max_threads_per_sm : 1);
    params_set(names, "max_shared_bytes", device->max_shared_bytes);
    params_set(names, "l2_bytes", device->l2_bytes);
    params_set(names, "cpu_count", device->cpu_count);
}

const struct feature *feature_find(const feature_list *features, const char *name)
{
    LIST_EACH(feature, *features)
        if (string_equal(feature->name, name))
            return &feature->value;
    return NULL;
}

bool device_is_exclusive(const struct device_info *device)
{
    return feature_find(&device->features, FEATURE_SHARED_CONTEXTS) != NULL;
}

bool feature_available(const feature_list *features, const char *name)
{
    const struct feature *feature = feature_find(features, name);
    return feature && feature->available;
}

void feature_set(feature_list *features, const char *name, const char *reason, const char *remedy)
{
    struct feature *feature = (struct feature *)feature_find(features, name);
    if (!feature) {
        struct named_feature *added = LIST_ADD(*features);
        added->name = xstrdup(name);
        feature = &added->value;
    }
    feature->available = !reason;
    string_replace(&feature->remedy, reason ? xstrdup(remedy) : NULL);
    string_replace(&feature->reason, xstrdup(reason));
}

const char *string_map_get(const string_map *map, const char *name)
{
    LIST_EACH(entry, *map)
        if (string_equal(entry->name, name))
            return entry->value;
    return NULL;
}

void string_map_set(string_map *map, const char *name, const char *value)
{
    LIST_EACH(entry, *map)
        if (string_equal(entry->name, name)) {
            string_replace(&entry->value, xstrdup(value));
            return;
        }
    *LIST_ADD(*map) = (struct named_string){xstrdup(name), xstrdup(value)};
}

char *why_no_python(const struct device_info *cpu)
{
    const struct feature *python = cpu ? feature_find(&cpu->features, "python") : NULL;
    if (!python)
        return xstrdup("it was not looked for");
    return python->available ? NULL : xasprintf("%s; %s", python->reason, python->remedy);
}

double device_rated_fp32_tflops(const struct device_info *device)
{
    if (device->kind != RUNS_ON_GPU || device->integrated)
        return NAN;
    return 2 * (double)(device->sm_count * device->cores_per_sm) * device->max_sm_clock_mhz / 1e6;
}
