/* The workers of one device, of which at most one exists at a time. One thread at a time may use a
 * slot. */
#pragma once

#include "queue/supervise/process.h"

struct worker_slot {
    const char *gpu_uuid; /* NULL for the cpu */
    bool hide_other_gpus;
    bool tracing;
    int wake_fd; /* once this is readable, nothing waits for a worker any longer */
    struct process *worker;
    bool used; /* the worker has been given a job */
};

/* Waits for a new worker's first message. If it dies or hangs instead, that is ERROR_FAULT. */
int worker_slot_await_greeting(struct process *worker, enum message_type expected, int wake_fd,
                               struct message *message, struct error *err);

/* Asks a worker what devices there are; the cpu is first. */
int worker_slot_probe(device_list *devices, struct error *err);

/* Starts a GPU's first worker, and adds what that finds to the device's features. */
void worker_slot_survey(struct worker_slot *slot, struct device_info *gpu);

/* Makes sure that `worker` is alive, ready and unused. The one before it has gone by then. Being
 * woken is ERROR_CONFLICT. */
int worker_slot_prepare(struct worker_slot *slot, struct error *err);

/* Kills the worker, if there is one, and waits until it has gone. */
void worker_slot_dismiss(struct worker_slot *slot);
