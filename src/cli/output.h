/* Printing a run that has been fetched, in the form that the flags ask for. */
#pragma once

#include "cli/connection.h"
#include "client/await.h"

struct output_settings {
    bool json, csv, samples;
    char *format;
};

/* A group over a struct output_settings. */
extern const struct flag output_flags[];

/* Refuses forms that exclude each other, and unknown ones, before anything is run. */
int output_check(const struct output_settings *settings, struct error *err);

/* `earlier` has the results to show changes from, or is NULL. */
int output_run(struct client *client, const struct output_settings *settings,
               struct fetched_run *reply, const result_list *earlier, struct error *err);

/* For a gate, by its verdict. */
int run_exit_status(const struct run *run);
/* For a gate or a suite. */
int verdict_exit_status(enum verdict verdict);
