/* The flags that say which daemon a command uses, and what such commands share. */
#pragma once

#include "cli/command.h"
#include "client/replies.h"

/* Groups over a struct client_settings. The second is for commands that run kernels. */
extern const struct flag connection_flags[], local_job_flags[];

/* Likewise, for a command that CI runs, and which should outlast a daemon's restart. */
extern const struct flag patience_flags[];
enum { CI_PATIENCE_S = 120 };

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

/* Call it once the arguments are checked, so that bad usage is refused first. A second call does
 * nothing. */
int daemon_query_connect(struct daemon_query *query, struct error *err);

/* How a reply is shown to a person: `print` gets the value that `codec` reads. */
struct reply_view {
    const struct codec *codec;
    void (*print)(const void *value);
};

/* Prints the reply whole if --json was given, and otherwise with `view`. */
int daemon_query_print(const struct daemon_query *query, const cJSON *reply,
                       const struct reply_view *view, struct error *err);

/* Connects, sends a request, and prints its reply likewise. With no view, nothing is printed. */
int daemon_query_show(struct daemon_query *query, const struct client_request *request,
                      const struct reply_view *view, struct error *err);

/* The operand at `index`, or NULL. */
const char *daemon_query_operand(const struct daemon_query *query, size_t index);

void print_json(const cJSON *json);
/* For a value that the command has made itself. A daemon's reply is printed as it came. */
void print_as_json(const struct codec *codec, const void *value);
/* Copies what the daemon has at `path` to standard output. */
int print_reply(struct client *client, const char *path, struct error *err);
/* Copies what the daemon has at `path` to a file. The file - is standard output. */
int save_reply(struct client *client, const char *path, const char *file, struct error *err);
/* Refuses a path to write if code is there, as when someone takes a flag for a switch. */
int check_holds_no_code(const char *file, struct error *err);
/* Writes a text to a file, which may be - too, and must hold no code. */
int save_text(const struct text *text, const char *file, struct error *err);
