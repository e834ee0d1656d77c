/* Gets a workload its truth from the data sets that its outputs expect. */
#pragma once

#include "worker/program/workload.h"

/* Such a problem has no random input, so both sets get the same truth. */
int expected_load(struct workload *workload, struct error *err);
