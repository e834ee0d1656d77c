/* Seeing a job through: every point gets exactly one result, whatever its worker does. */
#pragma once

#include "queue/supervise/worker_slot.h"

struct observer {
    void *context;
    /* May be NULL. */
    void (*stage)(void *context, const struct point *point, const char *stage);
    /* Called in the points' order. A failure ends the job. */
    int (*result)(void *context, const struct result *result, const struct samples *samples,
                  struct error *err);
    /* For a gate. It may take over what the message owns. */
    void (*baseline)(void *context, struct message *message);
};

/* The last worker is left to the caller to dismiss, so that nobody need wait for that. If the slot
 * is woken, the job ends early with ERROR_CONFLICT. */
int supervise(struct worker_slot *slot, const struct job *job, const struct observer *observer,
              struct error *err);
