/* Queueing a run and seeing it to its end. */
#pragma once

#include "client/client.h"

/* A run as the daemon sent it, for --json, and as this release reads it. Start with zeros. */
struct run_reply {
    cJSON *json;
    struct run run;
};

void run_reply_clear(struct run_reply *reply);

/* Queues a run of any kind, and does not wait. From here on, Ctrl-C is caught; see interrupt.h. */
int client_submit(struct client *client, const cJSON *request, struct run_reply *reply,
                  struct error *err);

/* Refreshes `reply` until the run has ended, and shows its progress on a terminal. After Ctrl-C, the
 * run is cancelled if it is `own`, and otherwise left to go on, which is an error. */
int client_await(struct client *client, struct run_reply *reply, bool own, struct error *err);

/* `id` is as it was typed. */
int client_get_run(struct client *client, const char *id, struct run_reply *reply, struct error *err);

/* "/runs/ID" and then `rest`, which the caller frees. */
char *run_path(int64_t id, const char *rest);
