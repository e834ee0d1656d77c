/* The recorder is a library that the CUDA driver loads into a user's program, since CUDA_INJECTION64_PATH names
 * it. CUPTI then calls it before and after the driver's functions. Around each chosen launch it waits for the
 * GPU, and copies to the spool the memory that the kernel's arguments lead to. It decides nothing about that
 * memory, and launches nothing that the program did not: a fault here would be the program's. */
#pragma once

#include "cuda/driver.h"
#include "record/spool/spool.h"

#include <cupti.h>

#define RECORDER_CUPTI_CALLS(X)       \
    X(cuptiGetResultString)           \
    X(cuptiSubscribe)                 \
    X(cuptiEnableCallback)            \
    X(cuptiGetCallbackName)           \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable)            \
    X(cuptiActivityFlushAll)          \
    X(cuptiActivityGetNextRecord)

#define RECORDER_CUPTI_MEMBER(name) typeof(name) *name;
extern struct recorder {
    const char *spool;
    struct record_settings settings;
    RECORDER_CUPTI_CALLS(RECORDER_CUPTI_MEMBER)
} recorder;

/* The functions of choice.c, capture.c, snapshot.c and graphs.c are called by one thread at a time. */

/* choice.c */
/* Counts a launch. If it is to be saved, this process has claimed it under `key`. */
bool choice_take(const char *symbol, char key[SPOOL_NAME_SIZE]);
/* Whether some later launch of it may be taken. */
bool choice_wants(const char *symbol);
/* Says why launches of it cannot be saved. The reason is shown if no other launch of it is. */
void choice_pass_over(const char *symbol, const char *reason);

/* modules.c, which any thread may call. */
struct loaded_code {
    struct text cubin, ptx;
    char cubin_file[SPOOL_NAME_SIZE], ptx_file[SPOOL_NAME_SIZE]; /* once they are in the spool */
    uint32_t id;                                                 /* CUPTI's */
    CUmodule module;                                             /* NULL until it is known */
};

void modules_add(const CUpti_ModuleResourceData *module);
void modules_remove(const CUpti_ModuleResourceData *module);
/* Call it as one of the driver's functions begins. */
void modules_begin_call(void);
/* That function has loaded a module from `image`, which may be NULL. */
void modules_note_module(CUmodule module, const void *image);
/* That function may have loaded this kernel's module. */
void modules_note_function(CUfunction function);
void modules_note_library(CUlibrary library, const void *image);
void modules_forget_library(CUlibrary library);
/* The runtime passes a CUkernel where a CUfunction is declared. This takes either. */
int modules_resolve(CUfunction *function, CUmodule *module, struct error *err);
/* Finds a resolved function's code, and puts that in the spool. */
int modules_save(CUfunction function, CUmodule module, const char *symbol,
                 const struct loaded_code **code, struct error *err);

/* capture.c */
struct launch_call {
    const char *symbol;
    CUfunction function;
    struct launch_shape shape;
    void **arguments, **extra; /* as cuLaunchKernel has them */
};

struct capture_in_progress {
    char key[SPOOL_NAME_SIZE];
    struct saved_launch launch;
};

/* From any of the driver's structs that describe a launch. */
#define LAUNCH_SHAPE_OF(launch)                                              \
    {                                                                        \
        {(launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ},        \
            {(launch)->blockDimX, (launch)->blockDimY, (launch)->blockDimZ}, \
            .shared_bytes = (launch)->sharedMemBytes, .carveout = -1         \
    }

void launch_shape_set(struct launch_shape *shape, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value);
void capture_note_texture(uint64_t handle);
/* Waits for all the present context's work, but not for ever. */
int capture_wait(struct error *err);
/* For a capture that has its key. If it fails, the spool has the reason, and there is nothing to end. */
bool capture_begin(struct capture_in_progress *capture, const struct launch_call *call);
void capture_end(struct capture_in_progress *capture, CUresult launched);

/* snapshot.c */
/* For a launch that has its arguments and its variables' spans. It finds and saves the rest. */
int snapshot_before(struct saved_launch *launch, struct error *err);
int snapshot_after(struct saved_launch *launch, struct error *err);
/* One of these ends each launch. The second gives back its room on the disk, for the launches that follow. */
void snapshot_keep(void);
void snapshot_discard(void);

/* graphs.c */
void graphs_add(CUgraphExec exec, CUgraph graph);
void graphs_remove(CUgraphExec exec);
void graphs_set_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *params);
/* It has been changed in a way that is not followed. */
void graphs_give_up(CUgraphExec exec);
/* If it has launches to save, this runs the graph, and sets `exec` to one that does nothing. */
void graphs_launch(CUgraphExec *exec, CUstream stream);
/* True on the thread on which graphs.c is trying whether `exec` can be changed. It may then be set. */
bool graphs_is_test(CUgraphExec *exec);

/* tally.c */
CUptiResult tally_start(void);
void tally_flush(void);
