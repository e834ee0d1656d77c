/* The checks around a measurement; docs/checking.md explains each. These fail only when a check
 * cannot be made. A wrong program is a `finding` with a cause. */
#pragma once

#include "worker/check/spot.h"

/* The caller sets the fields up to `baseline`. The rest start as zeros. */
struct verifier {
    struct workload *workload;
    struct program *program;
    bool against_truth; /* the workload's; otherwise the program is held to its own first output */
    bool for_truth;     /* only its outputs are wanted, which spares a slow reference a launch */
    const struct variant *baseline; /* in a gate, where its tolerance holds for both sides */

    struct outputs own[INPUT_SETS]; /* the program's outputs, kept when there is no truth */
    bool varies;                    /* its output differs between launches that are alike */
    bool works_once;                /* it is far slower on inputs that it has never seen */
    double launch_s;                /* how long the last poisoned launch took */
    struct pass_grounds passes[INPUT_SETS][BUFFER_LIMIT];
    struct spot_checks spot_checks;
    struct finding finding;
};

void verifier_clear(struct verifier *verifier);

/* Three launches on the first inputs, with different poison wherever the program must not read. It
 * leaves the first inputs in place, ready for timing. */
int verify_before(struct verifier *verifier, struct error *err);

/* Call it after each batch of samples. Now and then it makes more launches of the same kind, and
 * checks them; their times are not kept. A finding waits until verify_after(). */
int verify_among_samples(struct verifier *verifier, const struct batch *batch, struct error *err);

/* Inspects a launch on the first inputs that the caller has made, such as of an instrumented copy. */
int verify_last_launch(struct verifier *verifier, struct finding *finding, struct error *err);

/* Launches on the fresh inputs. `wall_ns` is what the program's samples took, or NaN. */
int verify_after(struct verifier *verifier, enum cache_mode cache, double wall_ns,
                 struct error *err);

/* Sets the result's verification, and its status if the program is wrong. Adds the warnings. */
void verifier_report(const struct verifier *verifier, struct result *result);
