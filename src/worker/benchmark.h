/* One point of a benchmark run: check, time, and check again. */
#pragma once

#include "worker/check/verify.h"
#include "worker/program/session.h"

/* These fill in the measurements of a result that result_init() has begun. Every failure becomes its
 * status. They return false if the worker cannot be trusted with another point. */
bool benchmark_point(struct session *session, const struct point *point, struct result *result,
                     struct samples *samples);
bool profile_point(struct session *session, const struct point *point, struct result *result,
                   struct samples *samples);

/* Its parts, which a gate takes each side through. */
struct benchmark {
    struct session *session;
    struct subject subject;
    struct program *program;
    struct verifier verifier;
    struct result *result;
    struct samples *samples;
};

/* As benchmark_point(), with `between_checks` in the place of timing. That must end with the second
 * check. */
bool benchmark_point_with(int (*between_checks)(struct benchmark *, struct error *),
                          struct session *session, const struct point *point, struct result *result,
                          struct samples *samples);

void benchmark_clear(struct benchmark *benchmark);

/* `other_side` is a gate's other program, if that is loaded already; its scratch is shared where it can be. */
int benchmark_load(struct benchmark *benchmark, const struct program *other_side,
                   struct error *err);
int benchmark_check(struct benchmark *benchmark, struct error *err);
/* Tears down and completes the result. `status` and `err` are what checking and timing came to. */
int benchmark_end(struct benchmark *benchmark, int status, struct error *err);
