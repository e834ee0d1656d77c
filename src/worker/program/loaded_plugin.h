/* A plugin as a worker holds it. Its code is loaded at first use, and stays until the job ends. A library
 * cannot be unloaded, so one of ours stays for later jobs, and a user's spends the worker. */
#pragma once

#include "model/build.h"

#include <fenv.h>

/* The library that one variant has used. */
struct own_library {
    char *kernel; /* as problem/variant */
    void *library;
};

/* Copy 0 is the usual one, and a gate's two sides have the next. */
enum { REFERENCE_COPY = 3 };

struct loaded_plugin {
    char *id;
    const struct job_plugin *source; /* NULL between jobs */
    const struct manifest *manifest; /* the job's */
    struct text image;               /* the file's contents */
    void *library;                   /* a .so's handle */
    string_list exports;             /* the functions that it defines */
    LIST(struct module *) modules;   /* see module.c */
    int64_t python;                  /* a .py's object in the interpreter, once it is imported */
    int copy;
    bool has_outside_inputs; /* it was compiled from files that its id does not cover */
    bool may_work_once;  /* a variant was slow on unseen inputs, and may now know the fresh ones */
    size_t opened_count; /* of its libraries */
    femode_t float_mode; /* as loading a .so left it: -ffast-math turns on flush-to-zero */

    /* A source has the libraries that were built from it. Each of those has its product, less the image. */
    LIST(struct loaded_plugin *) built;
    char *product_key;
    struct build_product product;

    /* The CUDA runtime that the library uses; NULL where it cannot be found. */
    int (*get_last_error)(void);
    const char *(*get_error_string)(int);
    bool hides_errors;                      /* it has a runtime, but its symbols are stripped */
    LIST(struct own_library) own_libraries; /* if so, of the variants that last passed in theirs */
};

typedef LIST(struct loaded_plugin *) loaded_plugin_list;

/* The job's plugin with this id, which is read and added to `loaded` unless it is there. Each number
 * of `copy` is loaded apart, with globals of its own. */
int loaded_plugins_get(loaded_plugin_list *loaded, const struct job *job, const char *id, int copy,
                       struct loaded_plugin **plugin, struct error *err);

/* Frees those that are not to stay. Their modules must have been unloaded. */
void loaded_plugins_end_job(loaded_plugin_list *loaded);

/* Fails if so many libraries have been opened that the worker should be replaced. */
int loaded_plugins_check_count(const loaded_plugin_list *loaded, struct error *err);

/* Its modules must have been unloaded. A library stays mapped, since its threads may still run. */
void loaded_plugin_free(struct loaded_plugin *plugin);

/* Tells the daemon that it is about to run, which spends the worker. */
void plugin_announce_host_code(const struct loaded_plugin *plugin);

/* A function that a .so itself exports. An error lists the ones that exist. */
int plugin_function(struct loaded_plugin *plugin, const char *name, void (**function)(void),
                    struct error *err);

/* CUDA's runtime keeps the error of a refused launch until someone asks for it, which might be the
 * next variant. This asks for it, and so clears it. NULL if there is none. */
const char *plugin_take_cuda_error(const struct loaded_plugin *plugin);

/* Call it before finding a variant's functions. A library that hides its errors is loaded apart for
 * each variant, and afresh unless the variant's last use of it ended in plugin_keep_library(). */
void plugin_begin_variant(struct loaded_plugin *plugin, const struct variant *variant);
void plugin_keep_library(struct loaded_plugin *plugin, const struct variant *variant,
                         void *library);
