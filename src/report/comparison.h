/* Two stored runs side by side. Unlike a gate's two sides, they were measured at different times,
 * so the comparison is only a guide. */
#pragma once

#include "model/run.h"

enum advice {
    ADVICE_SIMILAR,
    ADVICE_SLOWER,
    ADVICE_FASTER,
    ADVICE_NOT_COMPARABLE,
    ADVICE_ONLY_A,
    ADVICE_ONLY_B
};

extern const char *const advice_names[], comparison_note[];

struct compared_row {
    const struct result *a, *b; /* one may be NULL */
    enum advice advice;
    const char *message;           /* why they are not comparable, or what else to know */
    double ratio, ci_low, ci_high; /* b over a; NaN if there is none */
    bool same_code;
    difference_list changes; /* `baseline` is a's, and `candidate` b's */
};

/* It borrows the runs. */
struct run_comparison {
    const struct run *a, *b;
    difference_list differences; /* in environment and request */
    LIST(struct compared_row) rows;
};

extern const struct codec changes_codec; /* a difference_list, with its sides called a and b */

/* One result of each run. The caller clears the row's `changes`. */
struct compared_row results_compare(const struct run *run_a, const struct result *a,
                                    const struct run *run_b, const struct result *b);

struct run_comparison runs_compare(const struct run *a, const struct run *b);
void run_comparison_clear(struct run_comparison *comparison);

cJSON *run_comparison_json(const struct run_comparison *comparison);
void run_comparison_markdown(const struct run_comparison *comparison, struct text *out);
