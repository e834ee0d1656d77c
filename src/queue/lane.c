/* Tickets, and the thread that takes them. */
#include "queue/lane.h"

#include "base/log.h"

#include <sys/eventfd.h>

void ticket_add(struct queue *queue, struct ticket ticket)
{
    struct ticket **end = &queue->tickets;
    while (*end)
        end = &(*end)->next;
    *end = NEW(struct ticket);
    **end = ticket;
    pthread_cond_broadcast(&queue->work);
}

void ticket_remove(struct queue *queue, struct ticket *ticket)
{
    struct ticket **place = &queue->tickets;
    while (*place != ticket)
        place = &(*place)->next;
    *place = ticket->next;
    codec_clear(POINTER_TO(&job_codec), &ticket->ceilings);
    free(ticket->kernel);
    free(ticket->stage);
    free(ticket);
    pthread_cond_broadcast(&queue->ended);
    pthread_cond_broadcast(&queue->work);
}

struct ticket *ticket_find(struct queue *queue, int64_t run_id)
{
    struct ticket *ticket = queue->tickets;
    while (ticket && (ticket->ceilings || ticket->run_id != run_id))
        ticket = ticket->next;
    return ticket;
}

struct lane *ticket_lane(struct queue *queue, const struct ticket *ticket)
{
    return &queue->lanes.items[LANE_LIMIT - 1 - __builtin_clzll(ticket->claims)];
}

lane_set lane_named(const struct queue *queue, const char *id)
{
    for (size_t i = 0; i < queue->lanes.count; i++)
        if (string_equal(queue->lanes.items[i].device->id, id))
            return (lane_set)1 << i;
    return 0;
}

void lane_wake(struct lane *lane)
{
    eventfd_write(lane->slot.wake_fd, 1);
}

struct waiter {
    struct lane *lane;
    struct ticket *ticket;
};

static void note_wait(void *context)
{
    const struct waiter *waiter = context;
    const struct device_info *device = waiter->lane->device;
    const char *why = device->kind == RUNS_ON_GPU && !device->integrated
                          ? "which another kgauge is using"
                          : "whose memory another run is using";
    log_info("waiting for %s, %s", device->id, why);
    LOCKED(&waiter->lane->queue->lock);
    if (waiter->ticket)
        waiter->ticket->stage = xasprintf("waiting for %s, %s", device->id, why);
}

int lane_take_gpu(struct lane *lane, struct ticket *ticket, int wake_fd, struct error *err)
{
    TRY(gpu_lock_take(&lane->gpu_lock, wake_fd, note_wait, &(struct waiter){lane, ticket}, err));
    LOCKED(&lane->queue->lock);
    if (ticket)
        string_replace(&ticket->stage, NULL);
    return 0;
}

/* The lane's ticket that heads the queue of every device it claims, if there is one. */
static struct ticket *startable(struct lane *lane)
{
    lane_set taken = lane->queue->busy;
    for (struct ticket *ticket = lane->queue->tickets; ticket; ticket = ticket->next) {
        if (!(ticket->claims & taken) && !ticket->cancelled &&
            ticket_lane(lane->queue, ticket) == lane)
            return ticket;
        taken |= ticket->claims;
    }
    return NULL;
}

/* NULL when the queue stops. */
static struct ticket *await_ticket(struct lane *lane)
{
    struct queue *queue = lane->queue;
    LOCKED(&queue->lock);
    while (!queue->stopping) {
        struct ticket *ticket = startable(lane);
        if (ticket) {
            ticket->running = true;
            queue->busy |= ticket->claims;
            return ticket;
        }
        pthread_cond_wait(&queue->work, &queue->lock);
    }
    return NULL;
}

bool lane_settle(struct lane *lane)
{
    struct queue *queue = lane->queue;
    eventfd_t ignored;
    LOCKED(&queue->lock);
    if (!queue->stopping)
        eventfd_read(lane->slot.wake_fd, &ignored);
    return !queue->stopping;
}

/* Returns whether the queue goes on. */
static bool end_ticket(struct lane *lane, struct ticket *ticket)
{
    pthread_mutex_lock(&lane->queue->lock);
    ticket_remove(lane->queue, ticket);
    pthread_mutex_unlock(&lane->queue->lock);
    return lane_settle(lane); /* a cancellation was meant for that ticket alone */
}

static void release_lanes(struct queue *queue, lane_set claims)
{
    LOCKED(&queue->lock);
    queue->busy &= ~claims;
    pthread_cond_broadcast(&queue->work);
}

/* Starting or ending a process disturbs a GPU's timings. Both happen on this thread, between jobs,
 * so neither can overlap a measurement. */
void *lane_main(void *context)
{
    struct lane *lane = context;
    bool keeps_spare = lane->slot.gpu_uuid && !lane->queue->settings.no_spare;
    for (struct ticket *ticket; (ticket = await_ticket(lane));) {
        lane_set claims = ticket->claims;
        struct error err;
        bool had_gpu = lane_take_gpu(lane, ticket, lane->slot.wake_fd, &err) == 0;
        if (!ticket->ceilings)
            (had_gpu ? lane_do_run : lane_drop_run)(lane, ticket);
        else if (had_gpu)
            lane_do_ceilings(lane, ticket->ceilings);
        bool going_on = end_ticket(lane, ticket);
        if (lane->slot.used)
            worker_slot_dismiss(&lane->slot);
        release_lanes(lane->queue, claims);
        if (going_on && keeps_spare && had_gpu && worker_slot_prepare(&lane->slot, &err) < 0 &&
            err.kind != ERROR_CONFLICT)
            log_warning("%s has no spare worker: %s", lane->device->id, err.message);
        gpu_lock_release(&lane->gpu_lock);
    }
    worker_slot_dismiss(&lane->slot);
    return NULL;
}
