/* What a worker keeps from one point of its job to the next. */
#pragma once

#include "worker/program/workload.h"

struct session {
    const struct job *job;
    struct device *gpu; /* NULL in a job without one */
    struct workload *workload;
};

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

int session_subject(const struct session *session, const struct point *point,
                    struct subject *subject, struct error *err);

/* Why the subject is not to be run, which the caller frees; or NULL. */
int session_skip_reason(const struct session *session, const struct subject *subject, char **reason,
                        struct error *err);

/* Makes session->workload the subject's, keeping the last one if it is the same. */
int session_use_workload(struct session *session, const struct subject *subject, struct error *err);

/* The first of these expressions that is false, or NULL. */
int first_unmet(const string_list *constraints, const param_list *names, const char **unmet,
                struct error *err);
