/* NVRTC takes device code alone, and most .cu files are whole programs. This blanks what nvcc would
 * give to the host's compiler and the kernels do not need. Lines and columns stay as they are. */
#pragma once

#include "base/text.h"

struct device_code {
    /* Set by the caller. */
    const char *also_needed; /* words from outside the source, such as templates' arguments */
    bool (*has_header)(const void *context, const char *name);
    const void *context;

    char *source;
    bool had_host_code;  /* beyond doubt: a function with no __device__ may be meant for the GPU */
    bool uses_traits;    /* of <type_traits> or <limits> */
    struct text dropped; /* the headers that were left out, with commas between */
};

void device_code_extract(const char *source, struct device_code *code);
/* A copy of a source with its PyTorch or pybind11 bindings blanked, and their headers; or NULL if it
 * includes none. All other host code stays. */
char *source_without_bindings(const char *source);

/* Whether a kernel or a device function launches a kernel. */
bool source_launches_from_device(const char *source);

void device_code_clear(struct device_code *code);
