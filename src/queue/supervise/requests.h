/* Answers what a worker asks of the daemon in the midst of a point; see model/message.h. */
#pragma once

#include "queue/supervise/worker_slot.h"

/* As process_next(), for the next message that is not such a request. The wait for a build counts as the
 * worker's own, and so does its builder's end. With PROCESS_ENDED, `fate` lasts until the next call. */
enum process_event requests_serve(struct worker_slot *slot, struct process *worker,
                                  const struct job *job, int64_t deadline_ns,
                                  struct message *message, const char **fate);
