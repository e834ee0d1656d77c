/* Measuring the best that a device can do, with the built-in ceiling_* problems. */
#pragma once

#include "catalog/catalog.h"
#include "queue/queue.h"

/* Queues a measurement for each device that has no stored ceilings. Call it before queue_start(). */
void ceilings_schedule(struct queue *queue, const struct catalog *catalog);
