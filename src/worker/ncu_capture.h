/* A worker's whole job under Nsight Compute: one launch of each point, for the report. The points
 * have already been checked and timed by another worker. */
#pragma once

#include "worker/program/session.h"

int ncu_capture_job(struct session *session, struct error *err);
