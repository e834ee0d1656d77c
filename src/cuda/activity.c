#include "cuda/activity.h"

#include "cuda/library.h"
#include "cuda/timeline.h"

#include <cupti.h>
#include <pthread.h>

#define CUPTI_CALLS(X)                \
    X(cuptiGetVersion)                \
    X(cuptiGetResultString)           \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable)            \
    X(cuptiActivityDisable)           \
    X(cuptiActivityFlushAll)          \
    X(cuptiActivityGetNextRecord)     \
    X(cuptiActivityGetNumDroppedRecords)

#define AS_MEMBER(name) typeof(name) *name;
static struct cupti {
    CUPTI_CALLS(AS_MEMBER)
} cupti;

/* CUPTI hands records over on a thread of its own. */
static struct {
    pthread_mutex_t lock;
    activity_list activities;
    string_list symbols;
    size_t lost;
} trace = {PTHREAD_MUTEX_INITIALIZER};

static enum trace_kind tracing;

/* CUPTI zeroes a new buffer in the first launch of every batch. For a megabyte, that takes half a millisecond. */
enum { BUFFER_BYTES = 128 << 10 };

static int check(CUptiResult result, struct error *err)
{
    const char *name = NULL;
    if (result == CUPTI_SUCCESS)
        return 0;
    cupti.cuptiGetResultString(result, &name);
    bool forbidden = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    return error_set(err, forbidden ? ERROR_FORBIDDEN : ERROR_UNAVAILABLE, "CUPTI answered %s (%d)",
                     name ? name : "an error", result);
}

static const char *intern(const char *symbol)
{
    LIST_EACH(known, trace.symbols)
        if (string_equal(*known, symbol))
            return *known;
    return *LIST_ADD(trace.symbols) = xstrdup(symbol);
}

static const char *copy_name(uint8_t kind)
{
    return kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD   ? "memcpy host to device"
           : kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? "memcpy device to host"
           : kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD ? "memcpy device to device"
                                                     : "memcpy";
}

#define COMMON(record)                                                                      \
    .start_ns = (record)->start, .end_ns = (record)->end, .order = (record)->correlationId, \
    .stream = (record)->streamId, .in_graph = (record)->graphId != 0

/* These record types are CUDA 12.0's. Later ones keep the fields used here in place; nothing
 * promises that, so a worker checks the trace of a known launch before it relies on any. */
static void add_record(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemset4 *set = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ||
        record->kind == CUPTI_ACTIVITY_KIND_KERNEL)
        *LIST_ADD(trace.activities) = (struct activity){
            LAUNCH_KERNEL,
            intern(kernel->name ? kernel->name : "?"),
            COMMON(kernel),
            .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
            .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
            .registers = kernel->registersPerThread,
            .shared_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
            .carveout_percent = kernel->isSharedMemoryCarveoutRequested
                                    ? kernel->sharedMemoryCarveoutRequested
                                    : -1,
            .local_bytes = (int32_t)kernel->localMemoryPerThread};
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        *LIST_ADD(trace.activities) =
            (struct activity){LAUNCH_MEMSET, "memset", COMMON(set), .bytes = set->bytes};
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        *LIST_ADD(trace.activities) = (struct activity){
            LAUNCH_MEMCPY, copy_name(copy->copyKind), COMMON(copy), .bytes = copy->bytes,
            .is_transfer = copy->copyKind != CUPTI_ACTIVITY_MEMCPY_KIND_DTOD};
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *record_limit)
{
    *buffer = xrealloc(NULL, BUFFER_BYTES);
    *size = BUFFER_BYTES;
    *record_limit = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    CUpti_Activity *record = NULL;
    size_t dropped = 0;
    pthread_mutex_lock(&trace.lock);
    while (used && cupti.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        add_record(record);
    cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped);
    trace.lost += dropped;
    pthread_mutex_unlock(&trace.lock);
    free(buffer);
}

int activity_open(int driver_version, char **version, struct error *err)
{
#define AS_SYMBOL(name) {#name, offsetof(struct cupti, name), true},
    static const struct library_symbol symbols[] = {CUPTI_CALLS(AS_SYMBOL)};
    void *library;
    uint32_t number;
    TRY(toolkit_open("cupti", driver_version, &library, err));
    TRY(library_bind(library, symbols, ARRAY_SIZE(symbols), &cupti, err));
    TRY(check(cupti.cuptiGetVersion(&number), err));
    *version = xasprintf("%u", number);
    return check(cupti.cuptiActivityRegisterCallbacks(give_buffer, take_buffer), err);
}

static int switch_records(typeof(cuptiActivityEnable) *change, enum trace_kind kind,
                          struct error *err)
{
    const CUpti_ActivityKind records[] = {
        kind == TRACE_SERIAL ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMCPY};
    for (size_t i = 0; i < ARRAY_SIZE(records) && kind != TRACE_OFF; i++)
        TRY(check(change(records[i]), err));
    return 0;
}

int activity_trace(enum trace_kind kind, struct error *err)
{
    enum trace_kind before = tracing;
    if (kind == before)
        return 0;
    tracing = TRACE_OFF;
    TRY(switch_records(cupti.cuptiActivityDisable, before, err));
    TRY(switch_records(cupti.cuptiActivityEnable, kind, err));
    tracing = kind;
    return 0;
}

static int compare_orders(const void *left, const void *right)
{
    const struct activity *a = left, *b = right;
    return a->order != b->order ? (int32_t)(a->order - b->order) : activity_compare_starts(a, b);
}

int activity_collect(activity_list *activities, size_t *lost, struct error *err)
{
    TRY(check(cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), err));
    pthread_mutex_lock(&trace.lock);
    *lost = trace.lost;
    *activities = trace.activities;
    trace.activities = (activity_list){0};
    trace.lost = 0;
    pthread_mutex_unlock(&trace.lock);
    size_t kept = 0;
    LIST_EACH(activity, *activities)
        if (activity->start_ns != 0 && activity->end_ns >= activity->start_ns)
            activities->items[kept++] = *activity;
    *lost += activities->count - kept;
    activities->count = kept;
    if (activities->count)
        qsort(activities->items, activities->count, sizeof(struct activity), compare_orders);
    return 0;
}

int activity_stop(struct error *err)
{
    SCOPED(activities_clear) activity_list unread = {0};
    TRY(activity_trace(TRACE_OFF, err));
    return activity_collect(&unread, &(size_t){0}, err);
}

int activity_reset(struct error *err)
{
    TRY(activity_stop(err));
    pthread_mutex_lock(&trace.lock);
    trace.activities.count = 0;
    string_list_clear(&trace.symbols);
    pthread_mutex_unlock(&trace.lock);
    return 0;
}
