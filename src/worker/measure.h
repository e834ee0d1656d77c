/* Times a program that has passed its check: warm-up, samples and floor, for each clock in turn. */
#pragma once

#include "worker/program/program.h"

/* Sets the result's timings, clock, launches and telemetry. `give_up_ns` is 0 except in a search, which needs only a
 * rough time, and stops at a few samples if they all take that long. */
int measure(struct program *program, const struct options *options, double give_up_ns,
            struct samples *samples, struct result *result, struct error *err);

/* Its parts, which a gate takes each side through, in this order. */

int measure_find_traits(struct program *program, struct error *err);
int measure_plan(struct program *const *programs, size_t count, struct error *err);

/* Warms up as the options say, and counts the launches. */
int measure_warm_up(struct program *program, const struct options *options, enum clock_kind clock,
                    int64_t *launches, struct error *err);

/* Call it straight after the last sample. It may give the program a trait. */
void measure_read_telemetry(struct program *program, struct result *result);

/* Sets the result's timing on this clock. Events give both clocks from the same samples, so then
 * `wall` is added to `gpu`. Samples that a correction took below zero become zero. */
int measure_timing(struct program *program, enum clock_kind clock, struct samples *samples,
                   int64_t warm_up_launches, struct result *result, struct error *err);

/* After finding the traits again: whether the plan held. If not, all is to be done again. A program
 * has few traits, and loses none, so that ends. */
static inline bool measure_plan_held(const struct program *program)
{
    return program->plan.traits == program->plan.planned_traits;
}

/* For a result with its timings and clock: adds the launches, the pace and the launcher's warnings. */
void measure_conclude(const struct program *program, struct result *result);
