/* What the worker needs of a device. There are two kinds: cpu.c, and gpu.c with its parts. Like
 * everything in the worker, they are used from its main thread alone. */
#pragma once

#include "model/job.h"
#include "model/metrics.h"
#include "worker/program/host.h"
#include "worker/program/pass.h"

struct program;
struct action;
struct device;
struct symbol_fill;
struct loaded_plugin;

enum { MEMORY_ALIGNMENT = 256, GUARD_BYTES = 4096 };

/* A buffer's storage. Where the device allows, it ends as close to an unmapped page as its
 * alignment lets it, so that an overrun faults. */
struct memory {
    uintptr_t address;
    size_t size;
    size_t guard_before, guard_after; /* bytes around it that do not fault, at most GUARD_BYTES */
    uintptr_t base;                   /* the rest is the device's own */
    size_t mapped, reserved;
    void *host; /* set if it is host memory that a GPU has mapped */
};

/* A run of samples. */
struct batch {
    enum clock_kind clock;
    enum cache_mode cache;
    size_t count;
    bool empty; /* time an empty launch in the program's place, for the timer's floor */
    bool forgives_preemption; /* the cpu leaves out any time that other processes took */
};

/* Each call has finished its work on the device when it returns. */
struct device_ops {
    int (*allocate)(struct device *, size_t size, struct memory *, struct error *);
    void (*release)(struct device *, struct memory *);
    int (*write)(struct device *, uintptr_t address, const void *bytes, size_t size,
                 struct error *);
    /* The view lasts until the next call on the device. */
    int (*read)(struct device *, uintptr_t address, size_t size, const void **view, struct error *);
    /* Repeats a 16-bit pattern from an even address, rounding `size` up to an even one. */
    int (*fill)(struct device *, uintptr_t address, uint16_t pattern, size_t size, struct error *);
    /* Reads straight into the caller's memory. */
    int (*copy_out)(struct device *, uintptr_t address, size_t size, void *to, struct error *);
    /* Writes a sealed array, of which a GPU may keep a copy for as long as that lasts. */
    int (*load)(struct device *, const struct memory *, const struct host_array *, struct error *);
    /* Gives back the pages of memory whose contents are no longer needed. NULL on a GPU. */
    void (*discard)(const struct memory *);

    /* These two need `makes_passes`, and a plan that is not normal. */
    int (*generate)(struct device *, const struct fill_plan *, const struct memory *,
                    struct error *);
    int (*verify_fill)(struct device *, const struct fill_plan *, const struct memory *,
                       bool *intact, struct error *);
    /* These two need device_screens(). The first compares the start of the memory with a sealed array. */
    int (*screen)(struct device *, const struct memory *, const struct host_array *expected,
                  const struct screen_rule *, struct screening *, struct error *);
    /* Reads `part_bytes` at each offset, or up to the end, into one view as `read` gives. */
    int (*gather)(struct device *, const struct memory *, const size_t *offsets, size_t count,
                  size_t part_bytes, const void **view, struct error *);

    /* As `allocate`, in the host's memory, where the device can reach it. NULL on the cpu. */
    int (*allocate_on_host)(struct device *, size_t size, struct memory *, struct error *);
    /* Undoes what an earlier program's host code set on the device. NULL on the cpu. */
    int (*reset)(struct device *, struct error *);
    /* Finds a launch step's kernel and checks its arguments, unless the action has it from a library. NULL
     * on the cpu, like the next. */
    int (*bind_launch)(struct program *, struct action *, struct error *);
    /* Sets the address and size of a symbol step's variable, in the program's module. */
    int (*find_variable)(struct program *, struct symbol_fill *, struct error *);
    /* Frees the modules that bind_launch() loaded. NULL on the cpu. */
    void (*unload)(struct loaded_plugin *);
    /* Restores the inout buffers and runs the steps once, untimed. */
    int (*run)(struct program *, struct error *);
    /* The same, back to back, for a program that neither waits nor has a side stream. NULL on the cpu. */
    int (*repeat)(struct program *, size_t count, struct error *);
    /* Launches the program to find its traits, before timing it and again afterwards. NULL on the
     * cpu, like the next. */
    int (*find_traits)(struct program *, struct error *);
    /* Decides how programs with known traits are timed, and calibrates the timer for them. Programs
     * that are given together are timed alike, as far as their traits allow. */
    int (*plan_timing)(struct program *const *, size_t count, struct error *);
    /* Adds timed launches. Inout buffers are restored before each, outside the timed span. */
    int (*sample)(struct program *, const struct batch *, sample_list *, struct error *);
    /* Call it straight after the last sample. The caller frees the reading. NULL on the cpu. */
    struct telemetry *(*read_telemetry)(struct device *);
    /* Adds the launches to a result that has its timings. NULL on the cpu. */
    void (*list_launches)(const struct program *, struct result *);
    /* Runs instrumented copies of the steps, and adds their launches and traced threads to the
     * result's placement. NULL on the cpu. */
    int (*map)(struct program *, const struct options *, struct result *, struct error *);
    /* Adds occupancy and counters to the launches of a timed result. NULL on the cpu. */
    int (*profile)(struct program *, const struct job *, struct result *, struct error *);
    /* Runs the steps once with Nsight Compute's profiling on. NULL on the cpu. */
    int (*capture)(struct program *, struct error *);
    /* Times one copy of all these buffers, overwriting them if `to_device`. NULL on the cpu. */
    int (*time_transfer)(struct device *, const struct memory *, size_t count, bool to_device,
                         double *time_ns, struct error *);

    /* `begin_job` returns at once, and sets up what a job needs of the device, while the host
     * makes inputs and their truth. No variant is loaded or timed before `await_ready`. All three
     * are NULL on the cpu. */
    void (*begin_job)(struct device *, const struct job *);
    void (*await_ready)(struct device *);
    /* Gives back what other processes may want, before the job's last result is sent. It may be
     * called twice. */
    void (*end_job)(struct device *);
    /* Once a job has been freed, makes the device as it was before. It fails if that cannot be done. NULL
     * on the cpu. */
    int (*clean)(struct device *, struct error *);
};

struct device {
    const struct device_ops *ops;
    struct device_info info;
    void *stream;        /* what a plugin's "stream" argument is */
    bool tracing;        /* CUPTI can trace it */
    bool makes_passes;   /* false for a GPU that this build has no code for */
    double tick_ns;      /* the timers' step */
    double least_warm_s; /* how long its clocks can take to rise */
};

/* Whether it compares its own memory, so that the host need not read that. */
static inline bool device_screens(const struct device *device)
{
    return device->makes_passes && device->ops->screen;
}

/* Devices last as long as the worker. */
struct device *cpu_open(void);
int gpu_open(const char *uuid, bool try_tracing, struct device **device, struct error *err);

/* Adds the GPUs with the features that can be found without a context. With none, the error says
 * why, and `remedy` what to do. */
int gpu_probe(device_list *devices, const char **remedy, struct error *err);

/* Describes a GPU, with its chip and whether its counters can be read. */
int gpu_survey_counters(const char *uuid, struct device_info *info, struct error *err);

/* Needs CUPTI, but no GPU. A chip that it does not know is ERROR_NOT_FOUND. */
int gpu_list_metrics(const char *chip_name, enum counter_api api, struct chip_metrics *chip,
                     struct error *err);
