/* Finds the memory that a launch can reach, and copies it to the spool a chunk at a time.
 *
 * Each aligned word of the arguments that is an address in one of CUDA's allocations is taken for a pointer. So is
 * each such word in the memory that those lead to. A chunk that is all zeros, or is as it was when it was last
 * saved, is not written again, so the spool grows only with what the program changes. */
#include "record/recorder/recorder.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

enum { WINDOW_STEP = 4096, MISS_SLOTS = 4096, SPAN_LIMIT = 1 << 16 };
#define LOWEST_POINTER (UINT64_C(1) << 32)
#define HIGHEST_POINTER (UINT64_C(1) << 53)

typedef LIST(struct memory_span) span_list;

static uint64_t end_of(const struct memory_span *span)
{
    return span->address + span->size;
}

/* Spans that overlap are equal. */
static int compare_spans(const void *left, const void *right)
{
    const struct memory_span *a = left, *b = right;
    return end_of(a) <= b->address ? -1 : end_of(b) <= a->address;
}

static int compare_starts(const void *left, const void *right)
{
    const struct memory_span *a = left, *b = right;
    return a->address != b->address ? (a->address < b->address ? -1 : 1)
                                    : (a->size > b->size) - (a->size < b->size);
}

static bool find_mapping(uint64_t address, struct memory_span *span)
{
    CUdeviceptr base;
    size_t size;
    if (driver.cuMemGetAddressRange(&base, &size, address) != CUDA_SUCCESS)
        return false;
    *span = (struct memory_span){base, size};
    return true;
}

/* Whether the program mapped it itself, with cuMemMap. */
static bool is_virtual(uint64_t address)
{
    CUmemGenericAllocationHandle pages;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes it as a pointer
    return driver.cuMemRetainAllocationHandle(&pages, (void *)address) == CUDA_SUCCESS &&
           driver.cuMemRelease(pages) == CUDA_SUCCESS;
}

/* One array can lie across several such mappings, so those that touch are taken together. */
static void add_neighbours(struct memory_span *span)
{
    struct memory_span next;
    uint64_t most = recorder.settings.limits.most_bytes, start = span->address;
    while (span->size <= most && is_virtual(end_of(span)) && find_mapping(end_of(span), &next))
        span->size = end_of(&next) - span->address;
    while (start - span->address <= most && is_virtual(span->address - 1) &&
           find_mapping(span->address - 1, &next))
        *span = (struct memory_span){next.address, end_of(span) - next.address};
}

/* An address just past an allocation's end counts too, as C has it. */
static bool find_allocation(uint64_t word, struct memory_span *span, bool *is_foreign)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, is_managed = 0;
    int owner = 0;
    CUdevice device = 0;
    if (word < LOWEST_POINTER || word >= HIGHEST_POINTER ||
        !(find_mapping(word, span) || find_mapping(word - 1, span)))
        return false;
    driver.cuPointerGetAttributes(ARRAY_SIZE(wanted), wanted,
                                  (void *[]){&type, &is_managed, &owner}, span->address);
    driver.cuCtxGetDevice(&device);
    if (is_virtual(span->address))
        add_neighbours(span);
    span->kind = is_managed ? SPAN_MANAGED : type == CU_MEMORYTYPE_HOST ? SPAN_HOST : SPAN_DEVICE;
    *is_foreign = span->kind == SPAN_DEVICE && owner != device;
    return true;
}

struct found_pointer {
    uint64_t address;
    struct memory_span allocation;
};

struct memory_search {
    struct saved_launch *launch;
    LIST(struct found_pointer) pointers; /* among the arguments */
    void *saved;                         /* a tree of the spans so far, but for the variables */
    uint64_t total_bytes;
    span_list
        mapped; /* all that the process has in its address space, where CUDA reserves its own */
    uint64_t misses[MISS_SLOTS];
};

static void memory_search_free(struct memory_search *search)
{
    free(search->pointers.items);
    tdestroy(search->saved, free);
    free(search->mapped.items);
    free(search);
}
DEFINE_AUTO(struct memory_search, memory_search_free)

static int find_pointers(struct memory_search *search, struct error *err)
{
    const struct text *arguments = &search->launch->arguments;
    for (size_t at = 0; at + sizeof(uint64_t) <= arguments->length; at += sizeof(uint64_t)) {
        struct found_pointer found;
        bool is_foreign;
        memcpy(&found.address, arguments->data + at, sizeof(found.address));
        if (!find_allocation(found.address, &found.allocation, &is_foreign))
            continue;
        if (is_foreign)
            return error_set(err, ERROR_INVALID,
                             "it is given another GPU's memory, and a replay has one GPU");
        *LIST_ADD(search->pointers) = found;
        *LIST_ADD(search->launch->pointer_offsets) = at;
    }
    return 0;
}

/* Lists what lies up to `reach` bytes after each pointer, and a little before it. Returns its size. */
static uint64_t list_windows(const struct memory_search *search, uint64_t reach, span_list *windows)
{
    uint64_t total = 0;
    size_t kept = 0;
    windows->count = 0;
    LIST_EACH(pointer, search->pointers) {
        const struct memory_span *whole = &pointer->allocation;
        uint64_t middle = pointer->address / WINDOW_STEP * WINDOW_STEP;
        uint64_t back = roundup(reach / 16, WINDOW_STEP);
        uint64_t start = MAX(whole->address, middle - MIN(back, middle));
        uint64_t end = MIN(end_of(whole), middle + roundup(reach, WINDOW_STEP));
        *LIST_ADD(*windows) = (struct memory_span){start, end - start, whole->kind};
    }
    if (windows->count)
        qsort(windows->items, windows->count, sizeof(*windows->items), compare_starts);
    LIST_EACH(window, *windows) {
        struct memory_span *last = kept ? &windows->items[kept - 1] : NULL;
        if (last && window->address < end_of(last))
            last->size = MAX(end_of(last), end_of(window)) - last->address;
        else
            windows->items[kept++] = *window;
    }
    windows->count = kept;
    LIST_EACH(window, *windows)
        total += window->size;
    return total;
}

static void add_span(struct memory_search *search, struct memory_span span)
{
    *LIST_ADD(search->launch->spans) = span;
    tsearch(memcpy(NEW(struct memory_span), &span, sizeof(span)), &search->saved, compare_spans);
    search->total_bytes += span.size;
}

/* An allocator's arena can be far larger than the arrays in it. If the allocations are too large together, each
 * pointer gets a window, and the replay shows whether that was enough. */
static void add_windows(struct memory_search *search)
{
    span_list windows = {0};
    uint64_t most = recorder.settings.limits.most_bytes;
    for (uint64_t reach = HIGHEST_POINTER;
         list_windows(search, reach, &windows) > most && reach > WINDOW_STEP;) {
        reach = MIN(reach / 4 * 3, most);
        search->launch->facts.is_cut = true;
    }
    LIST_EACH(window, windows)
        add_span(search, *window);
    free(windows.items);
}

static int list_mapped(span_list *mapped, struct error *err)
{
    SCOPED(text_clear) struct text maps = {0};
    TRY(file_read("/proc/self/maps", SIZE_MAX, &maps, err));
    for (char *rest = maps.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, NULL, 16);
        *LIST_ADD(*mapped) = (struct memory_span){start, end - start};
    }
    return 0;
}

/* Asking the driver is slow, so it is the last test. */
static void follow(struct memory_search *search, uint64_t word)
{
    struct memory_span at = {word, 1}, allocation;
    uint64_t *miss = &search->misses[word / sizeof(word) % MISS_SLOTS];
    bool is_foreign;
    if (*miss == word ||
        !bsearch(&at, search->mapped.items, search->mapped.count, sizeof(at), compare_spans) ||
        tfind(&at, &search->saved, compare_spans))
        return;
    *miss = word;
    if (!find_allocation(word, &allocation, &is_foreign) || is_foreign ||
        tfind(&allocation, &search->saved, compare_spans))
        return;
    if (search->total_bytes + allocation.size > recorder.settings.limits.most_bytes ||
        search->launch->spans.count >= SPAN_LIMIT)
        search->launch->facts.is_cut = true;
    else
        add_span(search, allocation);
}

/* Where each chunk's last contents are in the memory file. */
struct written_chunk {
    struct memory_span span;
    int64_t offset;
};

static struct {
    char name[SPOOL_NAME_SIZE];
    int fd;
    int64_t size, kept_size; /* the second leaves out the launch that is being saved */
    void *written;           /* a tree */
    char contents[CHUNK_BYTES], earlier[CHUNK_BYTES];
} memory_file;

/* Leaves the chunk in `memory_file.contents`. */
static int save_chunk(const struct memory_chunk *chunk, int64_t *offset, struct error *err)
{
    char *contents = memory_file.contents;
    struct written_chunk key = {{chunk->address, chunk->size}};
    CU(cuMemcpyDtoHAsync, contents, chunk->address, chunk->size, CU_STREAM_LEGACY);
    CU(cuStreamSynchronize, CU_STREAM_LEGACY);
    *offset = -1;
    if (!contents[0] && memcmp(contents, contents + 1, chunk->size - 1) == 0)
        return 0;
    struct written_chunk **known = tfind(&key, &memory_file.written, compare_starts);
    if (known &&
        pread(memory_file.fd, memory_file.earlier, chunk->size, (*known)->offset) ==
            (ssize_t)chunk->size &&
        memcmp(contents, memory_file.earlier, chunk->size) == 0) {
        *offset = (*known)->offset;
        return 0;
    }
    if (lseek(memory_file.fd, memory_file.size, SEEK_SET) < 0 ||
        fd_write_all(memory_file.fd, contents, chunk->size) < 0)
        return error_errno(err, "cannot save its memory in %s", recorder.spool);
    *offset = key.offset = memory_file.size;
    memory_file.size += (int64_t)chunk->size;
    if (known)
        **known = key;
    else
        tsearch(memcpy(NEW(struct written_chunk), &key, sizeof(key)), &memory_file.written,
                compare_starts);
    return 0;
}

static void follow_stored_pointers(struct memory_search *search, const struct memory_chunk *chunk)
{
    uint64_t word;
    for (size_t at = -chunk->address % sizeof(word); at + sizeof(word) <= chunk->size;
         at += sizeof(word)) {
        memcpy(&word, memory_file.contents + at, sizeof(word));
        if (word >= LOWEST_POINTER && word < HIGHEST_POINTER)
            follow(search, word);
    }
}

static int save_span(struct memory_search *search, size_t index, struct error *err)
{
    struct memory_span span = search->launch->spans.items[index];
    for (uint64_t at = span.address, end; at < end_of(&span); at = end) {
        end = MIN(roundup(at + 1, CHUNK_BYTES), end_of(&span));
        struct memory_chunk *chunk = LIST_ADD(search->launch->chunks);
        *chunk = (struct memory_chunk){index, at, end - at};
        TRY(save_chunk(chunk, &chunk->offsets[0], err));
        if (chunk->offsets[0] >= 0)
            follow_stored_pointers(search, chunk);
    }
    return 0;
}

int snapshot_before(struct saved_launch *launch, struct error *err)
{
    AUTO(memory_search_free) struct memory_search *search = NEW(struct memory_search);
    search->launch = launch;
    if (!*memory_file.name)
        TRY(spool_create(recorder.spool, "memory", memory_file.name, &memory_file.fd, err));
    memcpy(launch->facts.memory_file, memory_file.name, SPOOL_NAME_SIZE);
    TRY(find_pointers(search, err));
    add_windows(search);
    TRY(list_mapped(&search->mapped, err));
    for (size_t i = 0; i < launch->spans.count; i++) /* the list grows meanwhile */
        TRY(save_span(search, i, err));
    return 0;
}

int snapshot_after(struct saved_launch *launch, struct error *err)
{
    LIST_EACH(chunk, launch->chunks)
        TRY(save_chunk(chunk, &chunk->offsets[1], err));
    return 0;
}

void snapshot_keep(void)
{
    memory_file.kept_size = memory_file.size;
}

/* The tree may then lead to what has gone, which does no harm, since a chunk is compared before it is shared. */
void snapshot_discard(void)
{
    if (*memory_file.name && ftruncate(memory_file.fd, memory_file.kept_size) == 0)
        memory_file.size = memory_file.kept_size;
}
