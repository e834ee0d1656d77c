/* How the queue shares out the devices. Every job that is waiting or running has a ticket, in one
 * list, by priority and then by age, and a ticket claims each device that its job times anything
 * on. Each device is a lane, with a thread and a slot for one worker. A ticket can start when none
 * of its lanes is busy or claimed by an earlier ticket, so every device serves its jobs in order,
 * and jobs on different devices run side by side. The thread of a ticket's last lane does the job.
 * A sweep pauses between two points when a ticket of higher priority wants one of its lanes, and
 * its own ticket then waits again.
 *
 * Starting or ending a process disturbs timings. So a GPU's worker ends, and its spare starts, on the
 * lane's own thread, between jobs. Starting a spare also keeps the cpu busy for a while. It therefore
 * claims the cpu's lane too, and is put off for as long as a job has or wants that lane. */
#include "queue/lane.h"

#include "base/clock.h"
#include "base/log.h"

#include <sys/eventfd.h>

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

static bool cpu_is_wanted(const struct queue *queue)
{
    lane_set wanted = queue->busy;
    for (const struct ticket *ticket = queue->tickets; ticket; ticket = ticket->next)
        wanted |= ticket->claims;
    return wanted & CPU_LANE;
}

/* Ceilings are tried again only when no device has work. */
static void sleep_or_retry(struct lane *lane)
{
    struct queue *queue = lane->queue;
    struct timespec due = clock_timespec(lane->retry_at_ns);
    if (!lane->ceilings_retry || queue->tickets)
        pthread_cond_wait(&queue->work, &queue->lock);
    else if (clock_now_ns() < lane->retry_at_ns)
        pthread_cond_clockwait(&queue->work, &queue->lock, CLOCK_MONOTONIC, &due);
    else
        lane_retry_ceilings(lane);
}

/* Waits for something to do, and gives the lanes that it has claimed for that; none when the queue
 * stops. If `ticket` is then NULL, the lane is to start a spare worker. */
static lane_set await_work(struct lane *lane, bool wants_spare, struct ticket **ticket)
{
    struct queue *queue = lane->queue;
    LOCKED(&queue->lock);
    while (!queue->stopping) {
        *ticket = startable(lane);
        if (*ticket)
            (*ticket)->running = true;
        if (*ticket || (wants_spare && !cpu_is_wanted(queue))) {
            lane_set claims = *ticket ? (*ticket)->claims : CPU_LANE;
            queue->busy |= claims;
            return claims;
        }
        sleep_or_retry(lane);
    }
    return 0;
}

/* False if it was cancelled while it ran: its lane must then end it. */
static bool wait_again(struct queue *queue, struct ticket *ticket)
{
    LOCKED(&queue->lock);
    if (ticket->cancelled)
        return false;
    ticket->running = false;
    string_replace(&ticket->kernel, NULL);
    string_replace(&ticket->stage, xstrdup("paused for a run of higher priority"));
    return true;
}

static void end_ticket(struct lane *lane, struct ticket *ticket)
{
    pthread_mutex_lock(&lane->queue->lock);
    ticket_remove(lane->queue, ticket);
    pthread_mutex_unlock(&lane->queue->lock);
    lane_settle(lane); /* a cancellation was meant for that ticket alone */
}

static void release_lanes(struct queue *queue, lane_set claims)
{
    LOCKED(&queue->lock);
    queue->busy &= ~claims;
    pthread_cond_broadcast(&queue->work);
}

/* Returns false if the run has paused, and so keeps its ticket. */
static bool do_job(struct lane *lane, struct ticket *ticket)
{
    if (ticket->ceilings) {
        lane_do_ceilings(lane, ticket);
        return true;
    }
    if (lane_do_run(lane, ticket))
        return true;
    if (wait_again(lane->queue, ticket))
        return false;
    lane_drop_run(lane, ticket);
    return true;
}

/* Returns whether the job got its turn on the GPU. */
static bool do_ticket(struct lane *lane, struct ticket *ticket)
{
    struct error err;
    bool had_gpu = lane_take_gpu(lane, ticket, lane->slot.wake_fd, &err) == 0;
    if (!had_gpu && !ticket->ceilings)
        lane_drop_run(lane, ticket);
    if (!had_gpu || do_job(lane, ticket))
        end_ticket(lane, ticket);
    if (lane->slot.used)
        worker_slot_dismiss(&lane->slot);
    return had_gpu;
}

/* If another kgauge has the GPU, the next job starts its own worker. */
static void start_spare(struct lane *lane)
{
    struct error err;
    if (gpu_lock_try(&lane->gpu_lock) && worker_slot_prepare(&lane->slot, &err) < 0 &&
        err.kind != ERROR_CONFLICT)
        log_warning("%s has no spare worker: %s", lane->device->id, err.message);
}

void *lane_main(void *context)
{
    struct lane *lane = context;
    bool keeps_spare = lane->slot.gpu_uuid && !lane->queue->settings.no_spare, wants_spare = false;
    struct ticket *ticket = NULL;
    for (lane_set claims; (claims = await_work(lane, wants_spare, &ticket));) {
        wants_spare = ticket && do_ticket(lane, ticket) && keeps_spare;
        if (!ticket)
            start_spare(lane);
        gpu_lock_release(&lane->gpu_lock);
        release_lanes(lane->queue, claims);
    }
    worker_slot_dismiss(&lane->slot);
    return NULL;
}
