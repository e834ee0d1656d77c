/* The warnings that a measurement's own numbers call for. */
#pragma once

#include "model/job.h"

struct timing_context {
    const struct options *options;
    const struct device_info *device;
    double tick_ns;
    double output_bytes;
};

/* The result is ok, with its rates set. `samples` are those of its clock. */
void add_timing_warnings(const struct timing_context *context, const sample_list *samples,
                         struct result *result);
