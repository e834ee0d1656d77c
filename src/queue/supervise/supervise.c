#include "queue/supervise/supervise.h"

#include "base/clock.h"

/* One point, on its way to a result. */
struct attempt {
    struct worker_slot *slot;
    const struct job *job;
    const struct observer *observer;
    size_t index;
    int64_t started_ns;
    char *stage, *reference, *fault; /* the worker's last words */
    struct result result;
    struct samples samples;
    bool worker_lost; /* it may not be given the next point */
};

static void attempt_clear(struct attempt *attempt)
{
    free(attempt->stage);
    free(attempt->reference);
    free(attempt->fault);
    result_clear(&attempt->result);
    samples_clear(&attempt->samples);
}

/* `what` follows "the worker". A reference's failure says nothing of the kernel under test. */
static void record_loss(struct attempt *attempt, enum result_status status, const char *what)
{
    SCOPED(text_clear) struct text message = {0};
    if (string_equal(attempt->reference, MESSAGE_BASELINE_RUNS))
        text_add(&message, "the baseline failed: ");
    else if (attempt->reference)
        text_printf(&message, "the reference %s failed, so this kernel could not be checked: ",
                    attempt->reference);
    text_printf(&message, "the worker %s", what);
    if (attempt->stage)
        text_printf(&message, " in the stage \"%s\"", attempt->stage);
    if (attempt->fault)
        text_printf(&message, ": %s", attempt->fault);
    if (status == STATUS_TIMEOUT)
        text_add(&message, "; if it is only slow, raise timeout_s");
    result_fail(&attempt->result, attempt->reference ? STATUS_ERROR : status, "%s", message.data);
    attempt->result.elapsed_s = clock_seconds_since(attempt->started_ns);
    attempt->worker_lost = true;
}

#define SWAP(a, b)            \
    do {                      \
        typeof(a) kept = (a); \
        (a) = (b);            \
        (b) = kept;           \
    } while (0)

/* A plugin can write to the worker's socket, so what a result is of comes from the job alone. */
static void take_identity(struct result *theirs, struct result *ours)
{
    SWAP(ours->kernel, theirs->kernel);
    SWAP(ours->plugin, theirs->plugin);
    SWAP(ours->problem_id, theirs->problem_id);
    SWAP(ours->device, theirs->device);
    SWAP(ours->params, theirs->params);
    SWAP(ours->variant_params, theirs->variant_params);
    SWAP(ours->execution, theirs->execution);
    SWAP(ours->library, theirs->library);
    SWAP(ours->cache, theirs->cache);
    SWAP(ours->arithmetic, theirs->arithmetic);
    SWAP(ours->ranking, theirs->ranking);
    SWAP(ours->ceiling, theirs->ceiling);
    SWAP(ours->imported, theirs->imported);
    SWAP(ours->gate, theirs->gate);
    if (theirs->status != STATUS_OK)
        result_fail(theirs, theirs->status, "%s", theirs->message);
}

static void adopt(struct attempt *attempt, struct message *message)
{
    take_identity(message->result, &attempt->result);
    SWAP(attempt->result, *message->result);
    if (attempt->result.status == STATUS_OK)
        SWAP(attempt->samples, message->samples);
    attempt->worker_lost = message->spent;
}

static void adopt_baseline(struct attempt *attempt, const struct point *baseline,
                           struct message *message)
{
    SCOPED(result_clear) struct result identity;
    job_start_result(attempt->job, baseline, &identity);
    take_identity(message->result, &identity);
    attempt->observer->baseline(attempt->observer->context, message);
}

static bool fits_samples(const struct timing *timing, const sample_list *samples)
{
    if (!timing || timing->summary.count != (int64_t)samples->count)
        return !timing && !samples->count;
    bool above = false, below = false;
    LIST_EACH(sample, *samples) { /* give or take rounding */
        above |= (double)*sample + 1 >= timing->summary.estimate_ns;
        below |= (double)*sample - 1 <= timing->summary.estimate_ns;
    }
    return above && below;
}

static bool is_whole(const struct message *message)
{
    const struct result *result = message->result;
    return result->status != STATUS_OK ||
           (fits_samples(result->timings.gpu, &message->samples.gpu) &&
            fits_samples(result->timings.wall, &message->samples.wall));
}

/* Returns whether the point now has its result. */
static bool take_message(struct attempt *attempt, struct message *message)
{
    const struct observer *observer = attempt->observer;
    bool in_turn = (size_t)message->point == attempt->index;
    if (message->type == MESSAGE_FAULT) {
        string_replace(&attempt->fault, STEAL(message->text));
        return false;
    }
    if (message->type == MESSAGE_STAGE && in_turn) {
        string_replace(&attempt->stage, STEAL(message->text));
        string_replace(&attempt->reference, STEAL(message->reference));
        if (observer->stage)
            observer->stage(observer->context, &attempt->job->points.items[attempt->index],
                            attempt->stage);
        return false;
    }
    const struct point *baseline = attempt->job->points.items[attempt->index].baseline;
    if (message->type == MESSAGE_BASELINE && in_turn && baseline && is_whole(message)) {
        adopt_baseline(attempt, baseline, message);
        return false;
    }
    if (message->type == MESSAGE_RESULT && in_turn && is_whole(message)) {
        adopt(attempt, message);
    } else if (message->type == MESSAGE_FAILED) {
        string_replace(&attempt->fault, STEAL(message->text));
        record_loss(attempt, STATUS_ERROR, "gave up");
    } else {
        record_loss(attempt, STATUS_CRASHED, "sent the daemon garbage (a message out of place)");
    }
    return true;
}

static int await_result(struct attempt *attempt, struct error *err)
{
    struct worker_slot *slot = attempt->slot;
    double timeout_s = attempt->job->options.timeout_s;
    attempt->started_ns = clock_now_ns();
    int64_t deadline_ns = attempt->started_ns + (int64_t)(timeout_s * 1e9);
    enum process_event event;
    for (;;) {
        SCOPED(message_clear) struct message message = {0};
        event = process_next(slot->worker, deadline_ns, slot->wake_fd, &message);
        if (event != PROCESS_MESSAGE)
            break;
        if (take_message(attempt, &message))
            return 0;
        if (clock_now_ns() > deadline_ns) /* talking does not put it off */
            break;
    }
    if (event == PROCESS_INTERRUPTED)
        return error_set(err, ERROR_CONFLICT, "the job was interrupted");
    AUTO(free) char *late = xasprintf("was stopped at the deadline of %g s", timeout_s);
    if (event == PROCESS_ENDED)
        record_loss(attempt, STATUS_CRASHED, process_fate(slot->worker));
    else
        record_loss(attempt, STATUS_TIMEOUT, late);
    return 0;
}

static int send_job(struct worker_slot *slot, const struct job *job, size_t first,
                    struct error *err)
{
    TRY(worker_slot_prepare(slot, err));
    SCOPED(text_clear) struct text frame = {0};
    message_encode(
        &(struct message){.type = MESSAGE_JOB, .point = (int64_t)first, .job = (struct job *)job},
        &frame);
    process_send(slot->worker, frame.data, frame.length);
    slot->used = true;
    return 0;
}

/* Lets one worker do points from `next` on, until it is lost or the job is done. A spare that
 * ends without a word was already dying, which is no fault of its point. */
static int follow_worker(struct worker_slot *slot, bool spare, const struct job *job, size_t *next,
                         const struct observer *observer, struct error *err)
{
    for (bool more = true; more; spare = false) {
        SCOPED(attempt_clear) struct attempt attempt = {slot, job, observer, *next};
        job_start_result(job, &job->points.items[*next], &attempt.result);
        TRY(await_result(&attempt, err));
        if (spare && attempt.result.status == STATUS_CRASHED && !attempt.stage)
            return 0;
        string_replace(&attempt.result.log, process_take_output(slot->worker));
        more = ++*next < job->points.count && !attempt.worker_lost;
        if (more) /* it has waited for this, so that its output cannot land on the wrong result */
            process_send(slot->worker, "\n", 1);
        TRY(observer->result(observer->context, &attempt.result, &attempt.samples, err));
    }
    return 0;
}

static int report_without_worker(const struct job *job, const struct point *point, const char *why,
                                 const struct observer *observer, struct error *err)
{
    SCOPED(result_clear) struct result result;
    job_start_result(job, point, &result);
    result_fail(&result, point->skip ? STATUS_SKIPPED : STATUS_ERROR, "%s",
                point->skip ? point->skip : why);
    return observer->result(observer->context, &result, &(struct samples){0}, err);
}

int supervise(struct worker_slot *slot, const struct job *job, const struct observer *observer,
              struct error *err)
{
    AUTO(free) char *no_worker = NULL;
    for (size_t next = 0; next < job->points.count;) {
        const struct point *point = &job->points.items[next];
        bool spare = slot->worker && !slot->used;
        if (point->skip || no_worker) {
            TRY(report_without_worker(job, point, no_worker, observer, err));
            next++;
        } else if (send_job(slot, job, next, err) == 0) {
            TRY(follow_worker(slot, spare, job, &next, observer, err));
        } else if (err->kind == ERROR_CONFLICT) {
            return -1;
        } else {
            no_worker = xasprintf("no worker could be started: %s", err->message);
        }
    }
    return 0;
}
