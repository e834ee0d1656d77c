/* All that a worker keeps from one point of its job to the next. Only what it hands to the cache outlasts
 * the job. */
#pragma once

#include "worker/program/cache.h"

struct session {
    struct job *job;
    struct device *gpu; /* NULL in a job without one */
    struct worker_cache *cache;
    struct workload *workload;
};

/* Takes over the job, and lets the GPU, which may be NULL, begin to prepare for it. */
struct session *session_new(struct job *job, struct device *gpu, struct worker_cache *cache);
void session_free(struct session *session);
DEFINE_AUTO(struct session, session_free)

/* One of the job's plugins, read once. See loaded_plugins_get() for `copy`. */
int session_plugin(struct session *session, const char *id, int copy, struct loaded_plugin **plugin,
                   struct error *err);

/* A point's plugin, problem and variant. */
struct subject {
    const struct point *point;
    const struct problem *problem;
    struct loaded_plugin *plugin;
    const struct variant *variant;
    struct device *device;
};

/* NULL if the job has no such device. */
struct device *session_device(const struct session *session, enum runs_on kind);

int session_subject(struct session *session, const struct point *point, struct subject *subject,
                    struct error *err);

/* Why the subject is not to be run, which the caller frees; or NULL. */
int session_skip_reason(const struct session *session, const struct subject *subject, char **reason,
                        struct error *err);

/* Makes session->workload the subject's, from the cache if it is there. */
int session_use_workload(struct session *session, const struct subject *subject, struct error *err);
