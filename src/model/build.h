/* Compiling a plugin's source: what a builder is asked for, and what it gives back. */
#pragma once

#include "model/job.h"

enum { BUILD_LIMIT_BYTES = 512 << 20 };

/* With the source and the compiler, this is all that a product depends on. */
struct build_order {
    char *plugin, *filename;
    int64_t architecture; /* 90 for compute capability 9.0 */
    string_list options;
    string_list names; /* C++ expressions for kernels that must be instantiated */
};

extern const struct codec build_order_codec;

void build_order_clear(struct build_order *order);

/* Which kernels an order names. A variant is first offered the product for all its fellows, so that they
 * share one. They are the plugin's variants that define the same macros. */
enum named_kernels { NAMED_FELLOWS, NAMED_OWN, NAMED_NONE };

/* The order for a variant of a compiled plugin. `names` has the device's facts and the parameters. */
int build_order_make(const struct job_plugin *plugin, const struct manifest *manifest,
                     const struct variant *variant, const param_list *names,
                     enum named_kernels named, struct build_order *order, struct error *err);

struct build_product {
    char *failure;    /* why there is no image, as a message; or NULL */
    bool no_compiler; /* the failure is the machine's, and not the source's */
    char *log;
    string_map symbols; /* the mangled name for each of the order's `names` */
    /* The files beside the source that it was made from, each with its file_stamp(). */
    string_map inputs;
    bool has_unknown_inputs;
    struct text image, ptx;
};

void build_product_clear(struct build_product *product);

/* A product passes between processes, and is stored, as these bytes. Unpacking finds any damage. */
void build_product_pack(const struct build_product *product, struct text *bytes);
int build_product_unpack(const struct text *bytes, struct build_product *product,
                         struct error *err);
