/* The GPU device in a build without a CUDA toolkit. */
#include "worker/program/device.h"

int gpu_open(const char *uuid, bool try_tracing, struct device **device, struct error *err)
{
    return error_set(err, ERROR_UNAVAILABLE, "this kgauge was built without a CUDA toolkit");
}

int gpu_probe(device_list *devices, const char **remedy, struct error *err)
{
    *remedy = "install the CUDA toolkit, 12.2 or later, and build kgauge again";
    return gpu_open(NULL, false, NULL, err);
}

int gpu_survey_counters(const char *uuid, struct device_info *info, struct error *err)
{
    return gpu_open(NULL, false, NULL, err);
}

int gpu_list_metrics(const char *chip_name, enum counter_api api, struct chip_metrics *chip,
                     struct error *err)
{
    return gpu_open(NULL, false, NULL, err);
}
