/* The checks around a measurement; docs/checking.md explains each. These fail only when a check
 * cannot be made. A wrong program is a `finding` with a cause. */
#pragma once

#include "worker/check/inspect.h"

/* Start with the first four fields. */
struct verifier {
    const struct workload *workload;
    struct program *program;
    bool against_truth; /* the workload's; otherwise the program is held to its own first output */
    bool for_truth;     /* only its outputs are wanted, which spares a slow reference a launch */

    struct outputs own[INPUT_SETS]; /* the program's outputs, kept when there is no truth */
    bool varies;                    /* its output differs between launches that are alike */
    struct finding finding;
};

void verifier_clear(struct verifier *verifier);

/* Three launches on the first inputs, with different poison wherever the program must not read. It
 * leaves the first inputs in place, ready for timing. */
int verify_before(struct verifier *verifier, struct error *err);

/* Launches on the fresh inputs. `wall_ns` is what the program's samples took, or NaN. */
int verify_after(struct verifier *verifier, enum cache_mode cache, double wall_ns,
                 struct error *err);

/* Sets the result's verification, and its status if the program is wrong. Adds the warnings. */
void verifier_report(const struct verifier *verifier, struct result *result);
