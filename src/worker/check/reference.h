/* Gets a workload its truth, from the problem's reference or its expected data sets. */
#pragma once

#include "worker/program/session.h"

/* Picks the first of the point's references that can run at this size, and, unless the subject is
 * that reference with its default parameters, computes the truth once for the workload. Says
 * whether there is a truth to hold the subject to; if one was meant to be, warns why not. */
int reference_prepare(struct session *session, const struct subject *subject, bool *has_truth,
                      struct result *result, struct error *err);
