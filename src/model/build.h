/* Compiling a plugin's source: what a builder is asked for, and what it gives back. */
#pragma once

#include "model/job.h"

enum { BUILD_LIMIT_BYTES = 512 << 20 };

/* A function that a step calls, and how many arguments it is given, which chooses among overloads. */
struct ordered_call {
    char *name;
    int64_t arguments;
};

/* With the source and the compiler, this is all that a product depends on. */
struct build_order {
    char *plugin, *filename;
    int64_t architecture; /* 90 for compute capability 9.0; 0 where there is no GPU */
    string_list options;
    string_list names; /* C++ expressions: kernels that must be instantiated, and &variables */

    /* For a variant with calls, the product is a shared object, and not a cubin. */
    bool is_library, uses_cuda;
    LIST(struct ordered_call) calls;
    string_list link_options;
};

/* From Hopper on, the `a` target adds the chip's own instructions, such as wgmma. */
static inline const char *architecture_suffix(int architecture)
{
    return architecture >= 90 ? "a" : "";
}

/* Its key among a product's `symbols`, which the caller frees. */
char *ordered_call_key(const char *name, size_t arguments);

extern const struct codec build_order_codec;

void build_order_clear(struct build_order *order);

/* Every build has line information, so that the code whose lines are profiled is the code that is timed and gated.
 * This is false if the order's own options already give it, or if the file's name rules it out. */
bool build_order_needs_line_info(const struct build_order *order);

/* Which kernels, variables and functions an order names. A variant is first offered the product for all its fellows, so that they
 * share one. They are the plugin's variants that define the same macros, and that have
 * calls if it does. */
enum named_kernels { NAMED_FELLOWS, NAMED_OWN, NAMED_NONE };

/* The order for a variant of a compiled plugin. `names` has the device's facts and the parameters. */
int build_order_make(const struct job_plugin *plugin, const struct manifest *manifest,
                     const struct variant *variant, const param_list *names,
                     enum named_kernels named, struct build_order *order, struct error *err);

struct build_product {
    char *failure;    /* why there is no image, as a message; or NULL */
    bool no_compiler; /* the failure is the machine's, and not the source's */
    char *log;
    /* For each of the order's `names` and `calls`: its mangled name in a cubin, or in a library the name of
     * the function that describes it; see model/entry_point.h. */
    string_map symbols;
    /* The files beside the source that it was made from, each with its file_stamp(). The first is the
     * compiler. */
    string_map inputs;
    bool has_unknown_inputs;
    bool has_users_inputs; /* some are not the system's or the toolkit's */
    struct text image, ptx;
};

void build_product_clear(struct build_product *product);

/* The line of a log that tells of its first fault. The caller frees it. */
char *build_log_complaint(const char *log);

/* A product passes between processes, and is stored, as these bytes. Unpacking finds any damage. */
void build_product_pack(const struct build_product *product, struct text *bytes);
int build_product_unpack(const struct text *bytes, struct build_product *product,
                         struct error *err);

/* Fails, and drops its code, if it is too large to be packed and read back. */
int build_product_check_size(struct build_product *product, struct error *err);
