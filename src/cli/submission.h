/* What the commands that run kernels share: files, kernels and parameters become a request, which is
 * queued, awaited and printed, and with --watch all that again on each save. */
#pragma once

#include "cli/output.h"
#include "cli/sources.h"

/* The start of such a command's settings. */
struct submission {
    cJSON *request; /* for the command's FIELD_ flags */
    string_list tags, inputs;
    bool no_git, watch, no_wait, alone;
    struct source_settings source;
    struct output_settings output;
    struct client_settings connection;

    const char *kind;
    bool promotes;     /* its first operand is a baseline, which the run is to set */
    string_list files; /* among the operands */
    double patience_s; /* with a daemon that goes away; 0 for none */

    /* Any of these may be NULL. The first adds the command's own flags to the request; the second is called
     * with each run that has ended. */
    int (*prepare)(struct submission *submission, struct error *err);
    int (*conclude)(struct submission *submission, struct client *client, const struct run *run,
                    struct error *err);
    /* Called when the command ends with an error, and no run was concluded. */
    void (*give_up)(struct submission *submission, const struct error *err);
};

/* Groups over a struct submission: how samples are taken, and all the rest. */
extern const struct flag sampling_flags[], submission_flags[];

/* Returns the exit status, and clears `submission`. */
int submission_main(const struct command *command, int argc, char **argv,
                    struct submission *submission);
