/* A suite as a Slurm job array, with a task for each shard. */
#pragma once

#include "suite/daemon.h"
#include "suite/suite.h"

struct slurm_settings {
    const string_list *options;            /* the user's, for sbatch */
    const char *program;                   /* kgauge's path on the nodes; NULL for this one's */
    int64_t parallel;                      /* the most tasks at once; 0 for no limit */
    const char *url, *token, *certificate; /* of the daemon; the last two may be NULL */
};

struct slurm_job {
    char *id;
    char *cluster;     /* NULL for the default one */
    string_map states; /* each task's latest state, by its shard's number */
};

void slurm_job_clear(struct slurm_job *job);

/* Refuses what is not an option, and the options that are kgauge's to set. */
int slurm_check_options(const string_list *options, struct error *err);

/* Submits the shards of a frozen suite that `stored` does not cover. There must be one. */
int slurm_submit(const struct slurm_settings *settings, const struct suite *suite,
                 const run_list *stored, struct slurm_job *job, struct error *err);

/* Returns when every entry is stored or every task has ended. After Ctrl-C, or `deadline_s` unless
 * that is 0, it cancels the tasks that are left. */
int slurm_await(const struct suite_daemon *daemon, const struct suite *suite, double deadline_s,
                struct slurm_job *job, struct error *err);
