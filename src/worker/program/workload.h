/* A problem at one size: its inputs, the truth, and its buffers on each device. Every variant that
 * is measured at that size gets these same ones. */
#pragma once

#include "worker/program/input.h"
#include "worker/program/program.h"

/* Variants are checked and timed on the first inputs, and checked again on the fresh ones. Unseen inputs are
 * made only on demand, and have no truth, so they are not counted among the sets. */
enum input_set { INPUTS_FIRST, INPUTS_FRESH, INPUT_SETS, INPUTS_UNSEEN = INPUT_SETS };

/* What a launch wrote, by the index of each output buffer. */
struct outputs {
    struct host_array values[BUFFER_LIMIT];
    size_t valid[BUFFER_LIMIT]; /* the count, or the length that the launch gave */
    struct output_sizes {
        double rms, low_scale;
        bool one_bulk;
    } sizes[BUFFER_LIMIT]; /* of floats; see check/read_outputs.h */
};

void outputs_clear(struct outputs *outputs);

/* Whether an output has the same contents for both sets of inputs. */
bool output_repeats(const struct outputs outputs[INPUT_SETS], size_t index);

/* An output with fewer elements is too short to show a trend. */
enum { FEW_ELEMENTS = 64 };

/* How far rounding can move the elements of a float output; check/probe.c explains it. */
struct sensitivity {
    struct host_array moves; /* a double for each element; empty if it could not be measured */
    double median, high;     /* of those that are not 0; `high` is the 90th percentile */
    double terms;            /* how many input values each element depends on */
    /* For an f32 output of few elements: the truth for inputs rounded to the precision of f16. */
    bool has_coarse;
    double coarse[FEW_ELEMENTS];
};

struct probes {
    bool tried;
    bool are_full;       /* neither the job's deadline nor a failure cut them short */
    size_t widest_input; /* the size of an element, among the inputs that were moved */
    struct sensitivity of[BUFFER_LIMIT];
};

void probes_clear(struct probes *probes);

struct device_buffers {
    buffer_list buffers;
    bool ready;
    struct transfer h2d, d2h;
};

struct workload {
    char key[DIGEST_HEX_SIZE]; /* of all that its inputs depend on */
    const struct job *job;
    const struct problem *problem;
    param_list names; /* device facts and the problem's parameters */
    uint64_t seed, unseen_count;
    size_t counts[BUFFER_LIMIT];
    struct input inputs[INPUTS_UNSEEN + 1][BUFFER_LIMIT]; /* see workload_input() */
    struct device_buffers on_device[2];                   /* by enum runs_on */

    /* Set by reference.c. */
    const struct variant *reference; /* NULL if none can run here */
    char *reference_name;
    const char *reference_plugin;
    char *reference_failure; /* why its output cannot be used */
    bool has_truth;          /* `truth` is that of `reference`, and this job has needed it */
    char *truth_name; /* of what `truth` holds, if a later job may use it; see check/kept_truth.h */
    struct outputs truth[INPUT_SETS];
    struct device *reference_device;
    struct loaded_plugin *reference_code; /* from which to load the reference */
    double reference_launch_s;

    struct probes probes[INPUT_SETS]; /* taken when a variant first needs them */
};

void workload_key(const struct job *job, const struct problem *problem, const param_list *names,
                  char key[DIGEST_HEX_SIZE]);

/* Makes the inputs. The job and the problem are borrowed. */
int workload_new(const struct job *job, const struct problem *problem, const param_list *names,
                 struct workload **workload, struct error *err);
void workload_free(struct workload *workload);
DEFINE_AUTO(struct workload, workload_free)

/* Frees its buffers and forgets its job. The inputs, the truth and the probes are left for another. */
void workload_put_aside(struct workload *workload);
/* The host memory that those take. */
size_t workload_bytes(const struct workload *workload);

/* Frees the buffers on one kind of device, where no program may be loaded. */
void workload_free_buffers(struct workload *workload, enum runs_on kind);

/* Allocates the buffers on a device at first use, and times the copies to and from them. */
int workload_allocate(struct workload *workload, struct device *device,
                      struct device_buffers **allocated, struct error *err);

/* A variant on this workload's buffers, not yet loaded. `params` override the variant's defaults. */
int workload_program(struct workload *workload, struct device *device, struct loaded_plugin *plugin,
                     const struct variant *variant, const param_list *params,
                     struct program **program, struct error *err);
/* The reference with its default parameters, loaded to give its outputs and not to be timed. */
int workload_load_reference(struct workload *workload, struct program **program, struct error *err);

int workload_write_inputs(struct workload *workload, enum input_set set, buffer_list *buffers,
                          struct error *err);
/* The same for a program that is loaded, whose setup is run again if it takes an input. */
int workload_give_inputs(struct workload *workload, enum input_set set, struct program *program,
                         struct error *err);

/* Each call's are from another seed. Clear them afterwards, even if this fails. */
int workload_make_unseen(struct workload *workload, struct error *err);
void workload_clear_unseen(struct workload *workload);

/* An input that no seed changes is the same one in both sets. */
struct input *workload_input(const struct workload *workload, enum input_set set, size_t index);
/* Holds every input of a set in host memory; see input_hold(). */
int workload_hold_inputs(struct workload *workload, enum input_set set, struct error *err);
/* The elements of an input that is held. */
const void *workload_elements(const struct workload *workload, enum input_set set, size_t index);

/* Whether the two sets of inputs differ at all. */
bool workload_has_fresh_inputs(const struct workload *workload);
