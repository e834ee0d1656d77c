/* How far a float output may be from the truth; docs/checking.md gives the rule and its reasons. */
#pragma once

#include "worker/check/values.h"
#include "worker/program/workload.h"

/* For the output with this index. `expected` is what it will be compared with, or NULL. */
struct allowance allowance_for(const struct workload *workload, const struct outputs *expected,
                               size_t index);

/* Warns where a wrong kernel could pass although every element was compared with the truth. */
void warn_of_weak_check(const struct workload *workload, struct result *result);
