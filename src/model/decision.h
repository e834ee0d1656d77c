/* What admins decide: accepting a gate's cases, and changing a baseline. */
#pragma once

#include "model/params.h"

/* A way of not passing a gate that can be accepted. */
enum deviation { DEVIATION_NONE, DEVIATION_SLOWER, DEVIATION_REMOVED, DEVIATION_OUTPUT };
extern const char *const deviation_names[];

struct acceptance {
    char *reason, *token;
    int64_t accepted_ms;
    int64_t run; /* the gate that was accepted */
};

/* It holds only between these two versions. */
struct accepted_case {
    enum deviation deviation;
    char *kernel, *plugin,
        *baseline_plugin; /* the last is NULL for a kernel that had no baseline */
    param_list params;    /* of a slower case; the others hold at every size */
    struct acceptance acceptance;
    char *baseline_kernel; /* what it was held against; NULL stands for its namesake */
};

typedef LIST(struct accepted_case) accepted_list;

/* On a run that sets a baseline if its results are right. */
struct promotion {
    char *baseline, *token;
    string_list plugins;
    bool promoted;
    string_list removed; /* the names of the plugins that left the baseline */
};

/* One plugin's part in a change of a baseline. */
struct baseline_entry {
    int64_t change; /* from 1 in each baseline */
    char *name;
    char *plugin, *previous; /* ids; plugin is NULL if it left, and previous if it is new */
    char *commit, *token;    /* either may be NULL */
    int64_t run;             /* the promotion's, or 0 */
    int64_t set_ms;
};

typedef LIST(struct baseline_entry) baseline_log;

extern const struct codec acceptance_codec, accepted_case_codec, promotion_codec,
    baseline_entry_codec;

/* Whether the two are of the same kernels, versions and sizes, and deviate in the same way. */
bool accepted_case_matches(const struct accepted_case *a, const struct accepted_case *b);

void accepted_list_clear(accepted_list *accepted);
void baseline_log_clear(baseline_log *log);
