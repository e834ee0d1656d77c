/* Seeing a gate through: each case is judged, and one that fails by its timings is timed again. */
#pragma once

#include "queue/supervise/supervise.h"

/* As supervise(), but each result has its `gate` mark, and a candidate's comes after its
 * baseline's, if that was run. The cases that are timed twice come last, with their second results. */
int supervise_gate(struct worker_slot *slot, const struct job *job, const struct observer *observer,
                   struct error *err);
