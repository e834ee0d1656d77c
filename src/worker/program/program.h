/* A variant at one point, bound to its buffers and ready to launch: every expression is evaluated,
 * and every function found, before anything runs. */
#pragma once

#include "worker/program/action.h"
#include "worker/program/loaded_plugin.h"
#include "worker/program/timing_plan.h"

/* A symbol step: a variable that is filled before each launch, outside the timed span. */
struct symbol_fill {
    const struct step *step;
    const struct memory *from;
    char *mangled; /* NULL for a library's */
    uintptr_t address;
    size_t size;
};

struct program {
    const struct job *job;
    struct device *device;
    struct loaded_plugin *plugin;
    const struct variant *variant;
    struct loaded_plugin *host_code; /* the plugin itself, or the library that was built from it */
    void *library;                   /* its handle in which its functions were found, or NULL */
    param_list names;                /* device facts and parameters */
    buffer_list *buffers;            /* the problem's, which other programs share */
    buffer_list scratch;             /* the variant's own */
    const struct program *lender;    /* whose scratch to use, where it is alike; or NULL */
    LIST(struct action *) actions;
    LIST(struct symbol_fill) symbol_fills;
    struct action *setup;    /* kept, since it may hold on to its arguments */
    struct action *teardown; /* set once setup has succeeded */
    void *state;
    const struct problem *problem;
    bool is_untimed;     /* it is a reference, and only its outputs are wanted */
    int64_t python;      /* its object in the interpreter; 0 unless it is a .py's */
    femode_t float_mode; /* holds only during its calls, so that it reaches no check or rival */
    const struct text *module_image; /* from which its launch steps were loaded, or NULL */
    const char *compile_log;
    const char *cuda_error;      /* the first that its host code left unread in CUDA's runtime */
    string_list unset_variables; /* of its module: its kernels read them, and nothing sets them */

    struct verifier *verifier;     /* which checks some of its timed launches; see check/verify.h */
    const uint16_t *shared_poison; /* if set, `run` fills shared memory with it before each step */

    struct timing_plan plan;
    struct sample_notes notes; /* since the warm-up */
};

/* Makes a program that can do nothing yet. It borrows all but `names`. */
struct program *program_new(const struct job *job, struct device *device,
                            struct loaded_plugin *plugin, const struct variant *variant,
                            const param_list *names, buffer_list *buffers);

/* Loads the code, allocates scratch, binds the steps and calls the variant's setup. */
int program_load(struct program *program, uint64_t seed, struct error *err);

/* Whether the variant's setup has this buffer among its arguments. */
bool program_setup_takes(const struct program *program, const struct buffer *buffer);

/* For when the inputs have changed. If setup takes one of them, calls teardown and then setup. */
int program_renew_setup(struct program *program, struct error *err);

/* Says that the variant passed, so that its library can serve it again. */
void program_passed(const struct program *program);

/* Calls the variant's teardown. It is skipped for a program that is only freed. */
int program_finish(struct program *program, struct error *err);

void program_free(struct program *program);
DEFINE_AUTO(struct program, program_free)

/* The problem's buffers and then the variant's; NULL past the end. */
struct buffer *program_buffer(const struct program *program, size_t index);
#define PROGRAM_BUFFERS(buffer, program)                             \
    for (struct buffer *buffer = program_buffer(program, 0); buffer; \
         buffer = program_buffer(program, buffer->index + 1))
struct buffer *program_find_buffer(const struct program *program, const char *name);

/* Whether any of its steps is a call, which can launch anything on any stream. */
bool program_has_host_code(const struct program *program);

/* Whether any of its calls, setup included, is given the stream. */
bool program_takes_stream(const struct program *program);

/* The traced samples that show what it launches. */
const struct trace_notes *program_trace(const struct program *program);

/* Call it after the program's host code has run on a GPU; see plugin_take_cuda_error(). */
void program_take_cuda_error(struct program *program);
