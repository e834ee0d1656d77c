/* What is known of a device, as GET /devices shows it. */
#pragma once

#include "model/manifest.h"
#include "model/number_map.h"

/* Something that kgauge can do on a device, or the reason that it cannot. */
struct feature {
    bool available;
    char *reason, *remedy;
};

struct named_feature {
    char *name; /* cuda, nvrtc, tracing, telemetry, guard_pages, gpu_checks, lock */
    struct feature value;
};

struct named_string {
    char *name, *value;
};

typedef LIST(struct named_feature) feature_list;
typedef LIST(struct named_string) string_map;

/* The best rates measured on the device; NaN where there is none. */
struct ceilings {
    double copy_gbps, fp32_tflops, tensor_tflops;
};

struct device_info {
    char *id; /* cpu, gpu0, gpu1, ... */
    enum runs_on kind;
    char *name, *uuid;
    char *compute_capability; /* "9.0" */
    char *chip;               /* "GH100", as CUPTI names it */
    int64_t sm_count, cores_per_sm, warp_size;
    int64_t max_threads_per_block, max_threads_per_sm, max_blocks_per_sm, registers_per_sm;
    int64_t max_shared_bytes, shared_bytes_per_sm;
    LIST(int64_t) max_block, max_grid;
    int64_t l2_bytes, memory_bytes, cpu_count;
    bool integrated;  /* shares the host's memory */
    char *power_mode; /* a Jetson's, when kgauge started; its ceilings hold for that mode */
    double max_sm_clock_mhz;
    double peak_gbps; /* of the memory, from its clock and width; NaN where those are unreliable */
    string_map versions; /* driver, cuda_driver, nvrtc, cupti */
    feature_list features;
    struct ceilings *ceilings;
};

typedef LIST(struct device_info) device_list;

/* A reading of a device's sensors; NaN where there is none. */
struct telemetry {
    double sm_clock_mhz, memory_clock_mhz, temperature_c, power_w, power_limit_w;
    double min_sm_clock_mhz, max_sm_clock_mhz; /* what a Jetson's governor may choose from */
    number_map rails_w;
    char *power_mode;
    string_list throttle_reasons;
    int64_t other_processes; /* -1 when unknown */
};

extern const struct codec device_codec, ceilings_codec, telemetry_codec;

void device_info_clear(struct device_info *device);
void device_list_clear(device_list *devices);

/* 90 for compute capability 9.0, and 0 for a cpu. */
int device_architecture(const struct device_info *device);

/* Adds the names that expressions can use. */
void device_facts(const struct device_info *device, param_list *names);

/* This feature is listed only by a GPU that lacks it, on which one process at a time can have a context. */
#define FEATURE_SHARED_CONTEXTS "contexts"
bool device_is_exclusive(const struct device_info *device);

/* NULL if the feature is not listed. */
const struct feature *feature_find(const feature_list *features, const char *name);
bool feature_available(const feature_list *features, const char *name);
/* Available when `reason` is NULL. The strings are copied. */
void feature_set(feature_list *features, const char *name, const char *reason, const char *remedy);

/* With the remedy, which the caller frees; NULL if the machine has Python. */
char *why_no_python(const struct device_info *cpu);

const char *string_map_get(const string_map *map, const char *name);
void string_map_set(string_map *map, const char *name, const char *value);

/* What its cores could do at their fastest clock. NaN unless it is a discrete GPU. */
double device_rated_fp32_tflops(const struct device_info *device);
