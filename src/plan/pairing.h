/* Shared by the files that choose a gate's cases. */
#pragma once

#include "plan/planner.h"

/* A baseline's kernel that the candidates should have. */
struct expected_kernel {
    struct kernel baseline;
    const struct plugin *candidate; /* the one that is blamed if they do not */
};

struct pairing {
    struct plan *plan;
    const struct gate_request *request;
    kernel_list baselines;
    char *baseline_name; /* in full */
    LIST(struct expected_kernel) expected;
    const struct plugin *blamed; /* for a kernel that is missing, and has no later version here */
};

/* Whether a full name is of this problem, or of every problem. */
bool name_covers(const char *name, const char *problem);

/* A copied file can leave one kernel's name in two of a baseline's plugins. This makes the name stand for the one in
 * the candidate's own plugin. */
void pairing_prefer_own_plugin(struct pairing *pairing, const struct kernel *candidate);

/* With `any_variant`, a kernel of the same problem will do. */
const struct kernel *pairing_find_namesake(const struct pairing *pairing,
                                           const struct kernel *candidate, bool any_variant);

const struct kernel *pairing_find_former(const struct pairing *pairing,
                                         const struct kernel *candidate);

/* Its namesake, or else the kernel that it says it was. */
const struct kernel *pairing_find_partner(const struct pairing *pairing,
                                          const struct kernel *candidate, bool any_variant);

/* Adds a kernel to the plan, with the problem and references of `model`. */
int plan_add_case(struct plan *plan, const struct kernel *kernel, struct kernel model,
                  struct planned_kernel **added, struct error *err);

/* The kernel's own problem, if that is a recording's. */
const struct problem *recorded_problem(const struct kernel *kernel);

const struct acceptance *plan_kernel_acceptance(const struct plan *plan, enum deviation deviation,
                                                const struct variant *variant,
                                                const struct plugin *candidate,
                                                const struct kernel *baseline);

/* gate_coverage.c */

/* A name for many kernels, such as a problem's, must have every kernel that the baseline has from the same
 * plugins or from their earlier versions. One that it lacks has vanished. */
void coverage_expect(struct pairing *pairing, const char *name, const kernel_list *candidates);

/* An acceptance belongs to a plugin. One that has not changed is in every other pull request too, so it is
 * blamed last. */
const struct plugin *coverage_choose_blamed(const struct pairing *pairing,
                                            const kernel_list *candidates);

int coverage_add_vanished(struct pairing *pairing, struct error *err);
