/* Compiles the sources that one lane's jobs need. Only the lane's thread may call these. */
#pragma once

#include "queue/supervise/process.h"
#include "store/store.h"

struct builds;

struct builds *builds_new(const struct store *store);
void builds_free(struct builds *builds);

/* How many products can be compiled at once. */
size_t builds_width(const struct job *job);

/* Begins on a product, unless that has been done in this job. */
void builds_start(struct builds *builds, const struct job *job, const struct build_order *order);

/* Begins on it if need be, and waits as process_next() does. With PROCESS_MESSAGE, `file` holds the
 * product. With PROCESS_ENDED, `fate` tells what became of its builder. Both last until the next call. */
enum process_event builds_await(struct builds *builds, const struct job *job,
                                const struct build_order *order, int64_t deadline_ns, int wake_fd,
                                int *file, const char **fate);

/* Stops what is still being compiled. Two builders stay for the next job, unless they are dismissed. */
void builds_end_job(struct builds *builds);
void builds_dismiss(struct builds *builds);
