/* Two profiles, side by side. */
#pragma once

#include "model/run.h"
#include "store/store.h"

/* One side: a result that has a profile. */
struct profile_side {
    struct run run;
    const struct result *result;
};

/* `name` is RUN, or RUN:RESULT with a result's index or its kernel. The caller clears `side`. */
int profile_side_read(struct store *store, const char *name, struct profile_side *side,
                      struct error *err);
void profile_side_clear(struct profile_side *side);

struct profile_row {
    char *name, *label, *unit;
    double a, b, ratio; /* NaN where absent */
};

typedef LIST(struct profile_row) profile_rows;

struct compared_launch {
    char *a, *b; /* the kernels' names; NULL on a side that has fewer */
    profile_rows rows;
};

/* The same line in both profiles, or one that only a side has. */
struct compared_line {
    char *a, *b; /* as in "saxpy.cu:12"; NULL on a side that lacks it */
    char *text;
    double a_ns, b_ns; /* the side's time, by the share of the waiting that the line caused */
};

struct profile_comparison {
    const struct profile_side *a, *b; /* borrowed */
    string_list differences;
    bool same_code;
    char *message; /* what follows from the same code */
    difference_list changes;
    profile_rows rows;
    LIST(struct compared_launch) launches;
    LIST(struct compared_line) lines; /* the largest change first */
};

void profiles_compare(const struct profile_side *a, const struct profile_side *b,
                      struct profile_comparison *comparison);
/* Adds the lines, if both sides have them. Their text is left out unless `shows_source`. */
int profiles_compare_lines(struct store *store, bool shows_source,
                           struct profile_comparison *comparison, struct error *err);
void profile_comparison_clear(struct profile_comparison *comparison);

cJSON *profile_comparison_json(const struct profile_comparison *comparison);
void profile_comparison_print(const struct profile_comparison *comparison, struct text *out);
