/* Says what bounds a variant, in sentences that carry their numbers. docs/profiling.md has the
 * rules. A figure that was not collected is NaN, and so makes no rule fire. */
#pragma once

#include "model/result.h"

/* Sets the roofline, the diagnosis and the bound of a result that has its profile and its rates. */
void diagnose(const struct device_info *device, struct result *result);

/* The rest is shared by the files of the diagnosis. */
struct diagnosis_input {
    const struct device_info *device;
    struct result *result;
    const struct launch *launch; /* NULL for a remark about them all */
};

/* The first fault, or failing that the first limit, becomes the profile's bound. */
enum remark_kind { REMARK_NOTE, REMARK_LIMIT, REMARK_FAULT };

/* The message begins in lower case, and has no full stop. `remedy` may be NULL. */
void remark(const struct diagnosis_input *input, enum remark_kind kind, const char *code,
            const char *remedy, const char *format, ...) PRINTF(5, 6);

/* The device's measured rate, or failing that its rated one; NaN if neither is known. */
double memory_roof_gbps(const struct device_info *device);

/* diagnosis_kernel.c */
void diagnose_kernel(const struct diagnosis_input *input, bool look_for_faults);
