/* Refuses allocations that would run the machine out of memory. On a Jetson the GPU's memory is the
 * host's. */
#pragma once

#include "model/device.h"

/* Whether this much more host memory can be used: the machine has it available, and every control
 * group around the worker allows it. A refusal is ERROR_TOO_LARGE. */
int memory_limit_check(size_t size_bytes, struct error *err);

/* The same for all that a problem needs at one size, before any of it is allocated. `gpu` may be NULL. */
int memory_limit_check_problem(const struct problem *problem, const param_list *names,
                               const struct device_info *gpu, struct error *err);
