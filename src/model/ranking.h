/* How a result stands beside others. kgauge adds these when a run is read or imported; a worker
 * has no say in them. */
#pragma once

#include "base/codec.h"

struct ranking {
    int64_t group;    /* the same for the results of one run that were ranked together */
    int64_t rank, of; /* from 1; tied results share a rank, and the next ones are left out */
    bool tied;
    bool best;             /* the fastest point of this variant's sweep */
    bool looser_tolerance; /* the variant has a tolerance of its own, looser than its problem's */
    double counted_ns;     /* the time that it was ranked by; NaN if that is its estimate */
    double speedup_over_slowest;
    double speedup_over_library; /* NaN when the group has no library */
    char *library_kernel;        /* the fastest result that names a library */
};

enum ceiling_kind { CEILING_COPY, CEILING_FP32, CEILING_TENSOR };
extern const char *const ceiling_kind_names[];

/* The ceiling that a result comes nearest to. One of the two rates is NaN. */
struct ceiling_share {
    enum ceiling_kind bound;
    double gbps, tflops;
    double share;
};

struct import_mark {
    char *source;
    int64_t run; /* the run that the import made */
};

extern const struct codec ranking_codec, ceiling_share_codec, import_mark_codec;
