/* One kernel on its way to being a variant. */
#pragma once

#include "draft/bounds.h"
#include "draft/draft.h"
#include "draft/expression.h"

struct draft_variant {
    const struct draft_request *request;
    struct draft *draft;
    const struct signature *signature;
    const cJSON *problem;
    string_list values; /* for each parameter: a buffer's name, an expression, a number, or NULL */
    cJSON *variant;     /* with its steps so far */
};

#define draft_variant_remark(drafted, list, format, ...) \
    (*LIST_ADD((drafted)->draft->list) =                 \
         xasprintf("%s: " format, (drafted)->signature->name, ##__VA_ARGS__))

/* Makes the problem that the kernel seems to solve, and sets `values`. */
cJSON *draft_variant_invent_problem(struct draft_variant *drafted, const char *name);

/* Sets `values` from a problem that exists, and adds the steps and constraints that it then
 * needs. */
void draft_variant_fit(struct draft_variant *drafted);

/* Adds the step that launches it, and the parameters that tune that. */
void draft_variant_add_launch(struct draft_variant *drafted);
