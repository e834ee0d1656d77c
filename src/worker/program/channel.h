/* The worker's end of its socket; see model/message.h. The worker ends if it cannot send. */
#pragma once

#include "model/message.h"

/* Keeps the socket from the plugins' children, and the plugins' output in step with the results. */
int channel_open(struct error *err);

void channel_send(const struct message *message);
void channel_send_file(const struct message *message, int file);

/* Returns 1 with a message, or 0 once the socket has closed. */
int channel_receive(struct message *message, struct error *err);

/* The file that came with the last message, which the caller closes; or -1. */
int channel_take_file(void);

/* Sends a request, and gives the file of its answer in the same way. */
int channel_ask(const struct message *request);

/* Says what the worker is about to do, for the report of a crash or a timeout. */
void channel_begin_point(int64_t point);
void channel_stage(const char *stage);
/* The kernel whose code runs in the stages that follow, or NULL for the point's own. Borrowed.
 * Returns the one that it replaces. */
const char *channel_set_reference(const char *reference);

/* Sends the baseline's side of the present point. `comparison` may be NULL. */
void channel_baseline(struct result *result, const struct samples *samples,
                      struct comparison *comparison);

/* Safe in a signal handler. `text` must need no escaping in JSON. */
void channel_fault(const char *text);
