/* Finds a truth that an earlier job has computed, and keeps a new one for later jobs. */
#pragma once

#include "worker/program/workload.h"

/* A truth's name, which the caller frees: its reference's plugin, and a digest of all else that it
 * depends on. */
char *truth_name_for(const struct workload *workload);

/* Gives the workload the truth of that name, from its own keeping or the daemon's, and returns true. Or
 * else it clears whatever truth the workload had. */
bool truth_recall(struct workload *workload, const char *name);

/* Names the workload's truth. If the job will spend this worker, the daemon gets a copy. */
void truth_keep(struct workload *workload, const char *name);
