/* What profiler.c needs of each API, and what they share. */
#pragma once

#include "base/text.h"
#include "cuda/library.h"
#include "cuda/profiler.h"

#include <cupti_profiler_target.h>
#include <cupti_version.h>

/* The range profiler came with CUDA 12.6 Update 2. The older API is deprecated since 13.0. */
#if CUPTI_API_VERSION >= 24 && __has_include(<cupti_range_profiler.h>)
#define HAVE_RANGE_PROFILER 1
#endif
#if __has_include(<nvperf_cuda_host.h>)
#define HAVE_NVPW 1
#endif

struct profiler_state {
    void *library;
    typeof(cuptiGetResultString) *name_result;
    CUcontext context;
    const char *chip;
    uint8_t *availability; /* which counters this GPU offers; NULL without one */
    const string_list *metrics;
    struct text config;   /* their schedule */
    struct text counters; /* the session's values */
    size_t range_limit;   /* of the session; 0 if none is open */
};

extern struct profiler_state profiler;

struct profiler_api {
    int (*open)(struct error *);
    int (*list_chips)(const char *const **names, size_t *count, struct error *);
    int (*list_metrics)(enum metric_type, bool describe, struct chip_metrics *, struct error *);
    int (*schedule)(int64_t *passes, struct error *);
    int (*begin)(struct error *);
    /* Empties the open session's values, to count other kernels. */
    int (*begin_again)(struct error *);
    int (*begin_pass)(struct error *);
    int (*end_pass)(bool *was_last, struct error *);
    int (*finish)(size_t *range_count, struct error *);
    int (*read)(size_t range, double *values, struct error *);
    void (*end)(void);
};

/* All NULL in a build whose toolkit lacks that API. */
extern const struct profiler_api range_api, profiling_api;

/* Every function of these APIs takes one struct, which begins with its own size. */
#define PARAMETERS(type, ...) ((type){.structSize = type##_STRUCT_SIZE, __VA_ARGS__})

#define PROFILER_MEMBER(name) typeof(name) *name;
#define PROFILER_SYMBOL(name) {#name, offsetof(typeof(calls), name), true},

int profiler_check(CUptiResult result, const char *call, struct error *err);
/* Calls a member of the file's `calls`, and returns from the caller on failure. */
#define CUPTI(name, parameters) TRY(profiler_check(calls.name(parameters), #name, err))

/* Makes an image `size` zero bytes long. */
uint8_t *image_resize(struct text *image, size_t size);

/* profiler_nvpw.c: the half of the older API that needs no GPU. */
int nvpw_open(struct error *err);
int nvpw_list_chips(const char *const **names, size_t *count, struct error *err);
int nvpw_list_metrics(enum metric_type type, bool describe, struct chip_metrics *chip,
                      struct error *err);
int nvpw_schedule(int64_t *passes, struct error *err);
/* What the counters' image begins with, for the last schedule. */
const struct text *nvpw_prefix(void);
int nvpw_count_ranges(size_t *count, struct error *err);
int nvpw_read(size_t range, double *values, struct error *err);
