#include "queue/supervise/kept_truths.h"

#include "base/memory_room.h"
#include "base/sealed_file.h"

enum { TRUTH_LIMIT = 32 };

static void drop(kept_truth_list *truths, struct kept_truth *truth)
{
    free(truth->name);
    fd_close(&truth->file);
    LIST_REMOVE(*truths, truth);
}

static bool is_over_bound(const kept_truth_list *truths)
{
    size_t bytes = 0;
    LIST_EACH(truth, *truths)
        bytes += (size_t)sealed_file_size(truth->file);
    return truths->count > TRUTH_LIMIT || !memory_room_for_cache(bytes, bytes);
}

void kept_truths_add(kept_truth_list *truths, const char *name, int file)
{
    if (sealed_file_size(file) < 0 || kept_truths_use(truths, name) >= 0) {
        fd_close(&file);
        return;
    }
    *LIST_ADD(*truths) = (struct kept_truth){xstrdup(name), file};
    while (is_over_bound(truths))
        drop(truths, truths->items);
}

int kept_truths_use(kept_truth_list *truths, const char *name)
{
    LIST_EACH(truth, *truths)
        if (string_equal(truth->name, name)) {
            struct kept_truth used = *truth;
            LIST_REMOVE(*truths, truth);
            *LIST_ADD(*truths) = used;
            return used.file;
        }
    return -1;
}

void kept_truths_clear(kept_truth_list *truths)
{
    while (truths->count)
        drop(truths, truths->items);
    free(truths->items);
    *truths = (kept_truth_list){0};
}
