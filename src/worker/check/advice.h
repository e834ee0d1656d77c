/* Works out what would let a failed output pass, if it may be right after all. */
#pragma once

#include "worker/check/assess.h"
#include "worker/check/locate.h"

/* What the worst elements need, over any number of outputs and launches. Start with all zeros. */
struct need {
    bool is_bug;            /* some error is too large, or too isolated, to be rounding */
    bool wants_relative;    /* otherwise `absolute` alone will do */
    bool in_other_integers; /* further integer outputs need `absolute` too */
    double relative;        /* under the flat rule */
    double absolute;        /* for small values that are lost, or for an integer output */
    double zeros;           /* the largest of many values that came out as zero */
    double written_absolute;
};

/* An output that passed counts too, since a variant's tolerance holds for all its outputs. */
void need_add(struct need *need, const struct output *output, const struct assessment *assessment);

/* A tolerance that meets the need with room to spare. False if none should be suggested. */
bool need_tolerance(const struct need *need, bool of_integers, struct tolerance *tolerance);

/* Whether integers that are a little off could come of rounding another way, as pixels can. */
bool integers_may_round(const struct workload *workload, const struct output *output);

/* Whether each wrong element is an index that picks an input value equal to the one that the truth
 * picks, as where an argmax breaks a tie the other way. */
bool wrong_only_in_ties(const struct workload *workload, enum input_set set,
                        const struct output *output, const struct wrong_elements *wrong,
                        const length_list *rows);
