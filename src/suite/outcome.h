/* A suite's verdict, from the runs that the daemon has. docs/suites.md describes its JSON. */
#pragma once

#include "suite/slurm.h"

struct entry_outcome {
    char *name;
    enum run_kind kind;
    int64_t shard;
    enum verdict verdict;
    char *message;
    bool lost;   /* the daemon has no run for it */
    int64_t run; /* 0 if it is lost */
    char *host, *device, *device_uuid;
};

struct suite_outcome {
    char *id, *name;
    enum verdict verdict;
    double false_alarm_rate;
    int64_t shards;
    int64_t shard; /* 0 for the whole suite */
    char *slurm_job;
    LIST(struct entry_outcome) entries;
};

extern const struct codec outcome_codec;

void outcome_clear(struct suite_outcome *outcome);

/* Of one shard, or with 0 of all. `job` may be NULL; it explains lost shards. `outcome` starts as
 * zeros, and the caller clears it, even after a failure. */
int outcome_read(const struct suite_daemon *daemon, const struct suite *suite, int64_t shard,
                 const struct slurm_job *job, struct suite_outcome *outcome, struct error *err);

/* For a person: what did not pass in full, then a row for each entry. */
int outcome_print(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                  struct error *err);

int outcome_junit(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                  struct text *out, struct error *err);
int outcome_markdown(const struct suite_daemon *daemon, const struct suite_outcome *outcome,
                     struct text *out, struct error *err);

/* Fetches the run of an entry that is not lost. */
int outcome_fetch_run(const struct suite_daemon *daemon, const struct entry_outcome *entry,
                      struct run *run, struct error *err);
