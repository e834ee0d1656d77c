/* Measuring the best that a device can do, with the built-in ceiling_* problems. */
#pragma once

#include "catalog/catalog.h"
#include "queue/queue.h"

/* Queues a measurement for each device that has no trusted ceilings. Call it before queue_start(). */
void ceilings_schedule(struct queue *queue, const struct catalog *catalog);

/* Queues a measurement for one device, unless it has one queued already. `ticket` is an id for
 * queue_wait(). */
int ceilings_request(struct queue *queue, const struct catalog *catalog, const char *device,
                     int64_t *ticket, struct error *err);

/* Why the device's last measurement was not kept, which the caller frees; or NULL. */
char *ceilings_fault(struct queue *queue, const char *device);
