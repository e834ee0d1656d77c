/* How far each element of an output may be from the truth. docs/checking.md gives the rules. */
#pragma once

#include "worker/check/values.h"
#include "worker/program/workload.h"

enum tolerance_rule {
    /* absolute + relative * (|truth| + scale). It holds for integers, where a manifest writes
     * `relative`, and where the reference cannot be probed. */
    RULE_FLAT,
    /* The default's first look: narrow, and needing only the truth. It can pass an output, and
     * cannot fail one. */
    RULE_QUICK,
    /* The default's last word, from the sensitivities that probe.c has measured. */
    RULE_MEASURED,
};

/* One output of one launch, beside all that it is judged by. Every pointer is borrowed. */
struct output {
    const struct buffer_spec *spec;
    size_t count;
    const void *actual;
    const void *truth;  /* NULL leaves NaN as the only wrong value */
    const void *other;  /* the truth for the other inputs, if it is as long; or NULL */
    const void *before; /* what the buffer held, if the kernel makes small changes to it; or NULL */

    enum tolerance_rule rule;
    bool by_default;       /* it has a truth, and the manifest writes no `relative` */
    struct tolerance flat; /* with the defaults filled in */
    double scale;          /* the size of the output's ordinary elements */
    double terms;          /* how many values go into each, judging by the problem's sizes */
    bool one_bulk;         /* see values_rms() */
    double low_scale;      /* the size of its small elements */
    double usual_change;   /* the mean change from `before` */
    const struct sensitivity *sensitivity; /* under RULE_MEASURED */
    bool has_wider_inputs;                 /* under RULE_MEASURED */
};

/* Sets all but `actual`. `expected` is the workload's truth for `set`, a program's own earlier
 * outputs, or NULL. `own` is the variant's tolerance, or NULL. */
struct output output_new(const struct workload *workload, enum input_set set,
                         const struct outputs *expected, const struct tolerance *own, size_t index);

/* Moves on from the quick rule, once the reference has been probed. */
void output_use_probes(struct output *output, const struct probes *probes, size_t index);

/* The flat rule's `relative` for one rounding or a few: 1e-5 for f32. */
double least_relative(enum dtype type);

/* The size of ordinary elements, with masks and sentinels left out where probes have shown them. */
double output_ordinary_size(const struct output *output);

/* Whether it is an f32 or f64 update, in which many roundings can add up and still be small. */
bool output_takes_steps(const struct output *output);

/* What the flat rule multiplies `relative` by. */
double output_flat_size(const struct output *output, double truth);

/* Each element's allowance, under any rule but RULE_MEASURED. */
struct flat_allowance output_flat_allowance(const struct output *output);

/* A run of an output's elements, as doubles. */
enum { BLOCK_ELEMENTS = 512 };
struct block {
    size_t at, count;
    double actual[BLOCK_ELEMENTS], truth[BLOCK_ELEMENTS];
    double before[BLOCK_ELEMENTS]; /* set if the output has it */
    double moves[BLOCK_ELEMENTS];  /* each element's sensitivity; set under RULE_MEASURED */
    double error[BLOCK_ELEMENTS];  /* infinite for a NaN or an infinity that is wrong */
    /* An error up to `own` is explained by the element's own size and inputs. One up to `most` is
     * explained only by the size of other elements. They differ only by default, after probing. */
    double own[BLOCK_ELEMENTS], most[BLOCK_ELEMENTS];
};

/* Loads the elements from `at`, stopping at `end` if that comes first. */
void block_load(const struct output *output, size_t at, size_t end, struct block *block);
/* The same, where `actual` has the launch's elements from `at` on, in the place of the output's. */
void block_load_from(const struct output *output, const void *actual, size_t at, size_t end,
                     struct block *block);

/* Whether a variant's own tolerance lets through something that the problem's does not. */
bool tolerance_is_looser(const struct workload *workload, const struct tolerance *own);
