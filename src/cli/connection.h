/* The flags that say which daemon a command uses, and what such commands share. */
#pragma once

#include "cli/command.h"
#include "client/client.h"

/* Groups over a struct client_settings. The second is for commands that run kernels. */
extern const struct flag connection_flags[], local_job_flags[];

/* The start of the settings of a command that asks the daemon and runs nothing. */
struct daemon_query {
    struct client_settings connection;
    bool json;
    cJSON *fields; /* for the command's FIELD_ flags */
    string_list operands;
    struct client *client; /* NULL until daemon_query_connect() */
};

/* --json and the connection's flags, over a struct daemon_query. */
extern const struct flag daemon_query_flags[];

/* Parses the arguments into the settings that `query` starts, calls `job`, and clears what was
 * parsed. `job` returns an exit status, or -1. */
int daemon_query_main(const struct command *command, int argc, char **argv,
                      struct daemon_query *query,
                      int (*job)(struct daemon_query *query, struct error *err));

/* Done by the two below; it waits until then so that bad usage is refused first. */
int daemon_query_connect(struct daemon_query *query, struct error *err);

/* Sends a request, and prints the reply as JSON if that was asked for, or else with `view`. */
int daemon_query_show(struct daemon_query *query, const struct client_request *request,
                      void (*view)(const cJSON *reply), struct error *err);

/* The operand at `index`, or NULL. */
const char *daemon_query_operand(const struct daemon_query *query, size_t index);

/* In the reply of /kernels. */
int catalogue_find_problem(const cJSON *catalogue, const char *name, const cJSON **problem,
                           struct error *err);

void print_json(const cJSON *json);
/* Copies what the daemon has at `path` to standard output. */
int print_reply(struct client *client, const char *path, struct error *err);
/* Or to a file. */
int save_reply(struct client *client, const char *path, const char *file, struct error *err);
/* The same for a text. The file - is standard output. */
int save_text(const struct text *text, const char *file, struct error *err);
