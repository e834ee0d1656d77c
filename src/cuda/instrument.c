#include "cuda/instrument.h"

#include "cuda/ptx.h"

#include <ctype.h>

/* A version of PTX is 100 * major + minor here. The prologue's activemask came with 6.2. */
enum { OLDEST_VERSION = 602 };

_Static_assert(sizeof(struct sm_log) == 128 && sizeof(struct thread_log) == 32 &&
                   sizeof(struct block_log) == 16 && LOGGED_SMS == 1024 && LOGGED_THREADS == 1024 &&
                   LOGGED_BLOCKS == 1 << 16 && offsetof(struct start_log, threads) == 131072 &&
                   offsetof(struct start_log, blocks) == 163840,
               "the prologue has these numbers in it");

/* It has a scope of its own, reads no memory and waits for nothing, so that it moves the launch as
 * little as it can. */
static const char prologue[] =
    " { .reg .pred %kg_p, %kg_q; .reg .b32 %kg_sm, %kg_a, %kg_b, %kg_thread, %kg_size;"
    " .reg .b32 %kg_x, %kg_y, %kg_z; .reg .b64 %kg_log, %kg_at, %kg_block, %kg_u, %kg_v;"
    " mov.u32 %kg_sm, %smid; mov.u64 %kg_log, " START_LOG_SYMBOL ";"
    " min.u32 %kg_a, %kg_sm, 1023; mad.wide.u32 %kg_at, %kg_a, 128, %kg_log;"

    /* Of the lanes that are here together, the lowest counts them all. */
    " activemask.b32 %kg_a; mov.u32 %kg_b, %lanemask_lt; and.b32 %kg_b, %kg_b, %kg_a;"
    " setp.eq.u32 %kg_p, %kg_b, 0; popc.b32 %kg_a, %kg_a; cvt.u64.u32 %kg_u, %kg_a;"
    " @%kg_p red.global.add.u64 [%kg_at], %kg_u;"

    /* The thread's place in its block, and the block's in the grid. */
    " mov.u32 %kg_x, %tid.x; mov.u32 %kg_y, %tid.y; mov.u32 %kg_z, %tid.z;"
    " mov.u32 %kg_a, %ntid.y; mad.lo.u32 %kg_thread, %kg_z, %kg_a, %kg_y;"
    " mov.u32 %kg_b, %ntid.x; mad.lo.u32 %kg_thread, %kg_thread, %kg_b, %kg_x;"
    " mul.lo.u32 %kg_size, %kg_a, %kg_b; mov.u32 %kg_a, %ntid.z;"
    " mul.lo.u32 %kg_size, %kg_size, %kg_a;"
    " mov.u32 %kg_x, %ctaid.x; mov.u32 %kg_y, %ctaid.y; mov.u32 %kg_z, %ctaid.z;"
    " mov.u32 %kg_a, %nctaid.y; mad.lo.u32 %kg_a, %kg_z, %kg_a, %kg_y;"
    " mov.u32 %kg_b, %nctaid.x; cvt.u64.u32 %kg_u, %kg_x;"
    " mad.wide.u32 %kg_block, %kg_a, %kg_b, %kg_u;"

    /* The threads that are traced record their own indices and SM. */
    " setp.ge.u64 %kg_p, %kg_block, 1024; cvt.u32.u64 %kg_a, %kg_block;"
    " mad.lo.u32 %kg_a, %kg_a, %kg_size, %kg_thread; setp.ge.or.u32 %kg_p, %kg_a, 1024, %kg_p;"
    " @%kg_p bra $kg_traced;"
    " mad.wide.u32 %kg_u, %kg_a, 32, %kg_log;"
    " st.global.v4.u32 [%kg_u+131072], {%kg_sm, %kg_x, %kg_y, %kg_z};"
    " mov.u32 %kg_x, %tid.x; mov.u32 %kg_y, %tid.y; mov.u32 %kg_z, %tid.z; mov.u32 %kg_a, 1;"
    " st.global.v4.u32 [%kg_u+131088], {%kg_x, %kg_y, %kg_z, %kg_a};"
    " $kg_traced:"

    /* A block's first thread counts the block and reads the clock. */
    " setp.ne.u32 %kg_p, %kg_thread, 0; @%kg_p bra $kg_done;"
    " mov.u64 %kg_v, %globaltimer; red.global.add.u64 [%kg_at+8], 1;"
    " red.global.max.u64 [%kg_at+16], %kg_v; not.b64 %kg_u, %kg_v;"
    " red.global.max.u64 [%kg_at+24], %kg_u;"

    /* It is listed if it falls on start_log_stride(), whose logarithm goes into a. */
    " mov.u32 %kg_x, %nctaid.x; mov.u32 %kg_y, %nctaid.y; mov.u32 %kg_z, %nctaid.z;"
    " mul.lo.u32 %kg_y, %kg_y, %kg_z; mul.wide.u32 %kg_u, %kg_x, %kg_y;"
    " sub.u64 %kg_u, %kg_u, 1; shr.u64 %kg_u, %kg_u, 16; clz.b64 %kg_a, %kg_u;"
    " sub.u32 %kg_a, 64, %kg_a; shr.u64 %kg_at, %kg_block, %kg_a; shl.b64 %kg_u, %kg_at, %kg_a;"
    " setp.eq.u64 %kg_q, %kg_u, %kg_block; mad.lo.u64 %kg_at, %kg_at, 16, %kg_log;"
    " cvt.u64.u32 %kg_u, %kg_sm; @%kg_q st.global.v2.u64 [%kg_at+163840], {%kg_v, %kg_u};"
    " $kg_done: }";

uint64_t start_log_stride(uint64_t blocks, uint64_t limit)
{
    uint64_t stride = 1;
    while (blocks > 1 && (blocks - 1) / stride >= limit)
        stride *= 2;
    return stride;
}

struct rewrite {
    struct ptx_reader reader;
    const char *copied; /* the source before this is in `out` already */
    struct text *out;
    bool declared;
    size_t kernels;
};

static void copy_to(struct rewrite *rewrite, const char *end)
{
    text_add_bytes(rewrite->out, rewrite->copied, end - rewrite->copied);
    rewrite->copied = end;
}

/* CUDA 12.0 brought PTX 8.0, and each release since has brought the next, except for 12.6. */
static long newest_version(int driver_version)
{
    int major = driver_version / 1000, minor = driver_version % 1000 / 10;
    return 100L * (major - 4) + minor - (major == 12 && minor >= 6);
}

static int relabel(struct rewrite *rewrite, int driver_version, struct error *err)
{
    struct ptx_reader *reader = &rewrite->reader;
    char *dot, *end;
    ptx_advance(reader);
    long major = strtol(reader->token, &dot, 10);
    if (!isdigit((unsigned char)*reader->token) || *dot != '.' || !isdigit((unsigned char)dot[1]))
        return error_set(err, ERROR_INVALID, "the PTX's .version is not a number such as 8.0");
    long minor = strtol(dot + 1, &end, 10), version = 100 * MIN(major, 1000) + MIN(minor, 99);
    version = MAX(MIN(version, newest_version(driver_version)), OLDEST_VERSION);
    copy_to(rewrite, reader->token);
    text_printf(rewrite->out, "%ld.%ld", version / 100, version % 100);
    rewrite->copied = reader->next = end;
    return 0;
}

/* .address_size is the last line of the header, so a variable can follow it. */
static void declare_log(struct rewrite *rewrite)
{
    if (!ptx_advance(&rewrite->reader) || !ptx_token_is(&rewrite->reader, "64"))
        return;
    copy_to(rewrite, rewrite->reader.next);
    text_printf(rewrite->out, " .visible .global .align 128 .b8 " START_LOG_SYMBOL "[%zu];",
                sizeof(struct start_log));
    rewrite->declared = true;
}

/* Stops at the brace that opens an entry's body. False if it is only declared. */
static bool find_body(struct ptx_reader *reader)
{
    bool in_pragma = false;
    while (ptx_advance(reader)) {
        if (ptx_token_is(reader, "{"))
            return true;
        if (ptx_token_is(reader, ";") && !in_pragma)
            return false;
        in_pragma = ptx_token_is(reader, ".pragma") || (in_pragma && !ptx_token_is(reader, ";"));
    }
    return false;
}

static int add_prologue(struct rewrite *rewrite, struct error *err)
{
    if (!rewrite->declared)
        return error_set(err, ERROR_INVALID, "the PTX needs .address_size 64 before its kernels");
    if (!find_body(&rewrite->reader))
        return 0;
    if (++rewrite->kernels > 65536)
        return error_set(err, ERROR_TOO_LARGE, "the PTX is over the limit of 65536 kernels");
    copy_to(rewrite, rewrite->reader.next);
    text_add(rewrite->out, prologue);
    return 0;
}

int ptx_instrument(const char *ptx, int driver_version, struct text *out, struct error *err)
{
    struct rewrite rewrite = {{ptx}, ptx, out};
    while (ptx_advance(&rewrite.reader)) {
        const struct ptx_reader *reader = &rewrite.reader;
        if (ptx_token_is(reader, START_LOG_SYMBOL))
            return error_set(err, ERROR_INVALID, "the PTX uses the name %s, which kgauge needs",
                             START_LOG_SYMBOL);
        if (ptx_token_is(reader, ".entry"))
            TRY(add_prologue(&rewrite, err));
        else if (ptx_token_is(reader, ".version"))
            TRY(relabel(&rewrite, driver_version, err));
        else if (ptx_token_is(reader, ".address_size") && !rewrite.declared)
            declare_log(&rewrite);
    }
    copy_to(&rewrite, rewrite.reader.next);
    return rewrite.kernels ? 0 : error_set(err, ERROR_INVALID, "the PTX defines no kernel");
}
