/* A plugin as a worker holds it. Its code is loaded at first use, and stays until the worker ends. */
#pragma once

#include "model/job.h"

#include <fenv.h>

struct loaded_plugin {
    const struct job_plugin *source;
    struct manifest *manifest;
    struct text image;             /* the file's contents */
    void *library;                 /* a .so's handle */
    string_list exports;           /* the functions that it defines */
    LIST(struct module *) modules; /* see module.c */
    int copy;
    femode_t float_mode; /* as loading a .so left it: -ffast-math turns on flush-to-zero */
};

/* The job's plugin with this id, read once. The job must last as long as the worker. */
int plugin_get(const struct job *job, const char *id, struct loaded_plugin **plugin,
               struct error *err);

/* Likewise, but each number is loaded apart, with globals of its own. plugin_get() gives 0. */
int plugin_get_copy(const struct job *job, const char *id, int copy, struct loaded_plugin **plugin,
                    struct error *err);

/* A function that a .so itself exports. An error lists the ones that exist. */
int plugin_function(struct loaded_plugin *plugin, const char *name, void (**function)(void),
                    struct error *err);
