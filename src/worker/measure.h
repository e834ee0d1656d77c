/* Times a program that has passed its check: warm-up, samples and floor, for each clock in turn. */
#pragma once

#include "worker/program/program.h"

/* Sets the result's timings, clock, launches and telemetry. */
int measure(struct program *program, const struct options *options, struct samples *samples,
            struct result *result, struct error *err);

/* Warms up as the options say, and counts the launches. */
int measure_warm_up(struct program *program, const struct options *options, enum clock_kind clock,
                    int64_t *launches, struct error *err);

/* The summary of samples from this program, with its timer's floor. The caller frees it. */
int measure_timing(struct program *program, const struct options *options, enum clock_kind clock,
                   const sample_list *samples, struct timing **timing, struct error *err);
