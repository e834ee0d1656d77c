/* Runs a job's kernels under Nsight Compute. */
#pragma once

#include "queue/supervise/supervise.h"

extern const char ncu_remedy[];

/* Its path, which the caller frees: $KGAUGE_NCU, or on the PATH, or where NVIDIA installs it. */
int ncu_find(char **path, struct error *err);

/* Makes one report of all the job's points. The slot must have no worker. Of the observer, only
 * `stage` is used. Being woken is ERROR_CONFLICT, and want of permission ERROR_FORBIDDEN. */
int ncu_capture(const struct worker_slot *slot, const struct job *job,
                const struct observer *observer, struct text *report, struct error *err);
