#include "client/watch.h"

#include "base/file.h"
#include "base/text.h"
#include "client/interrupt.h"

#include <sys/stat.h>
#include <unistd.h>

enum { POLL_US = 25000 };

struct timespec watch_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static char *sign(const string_list *paths)
{
    struct text signature = {0};
    LIST_EACH(path, *paths) {
        AUTO(free) char *stamp = file_stamp(*path);
        text_add_item(&signature, stamp);
    }
    return text_take(&signature);
}

/* A time in the future is another machine's clock, and would count as a change for ever. */
static bool changed_since(const string_list *paths, struct timespec since)
{
    struct stat status;
    LIST_EACH(path, *paths)
        if (stat(*path, &status) == 0 && nanoseconds(status.st_ctim) >= nanoseconds(since) &&
            status.st_ctim.tv_sec <= watch_now().tv_sec)
            return true;
    return false;
}

void watch_wait(const string_list *paths, struct timespec since)
{
    AUTO(free) char *last = sign(paths);
    /* An editor saves in several steps, so a change counts once a look finds no further one. */
    for (bool changed = changed_since(paths, since); !interrupted();) {
        usleep(POLL_US);
        char *now = sign(paths);
        bool at_rest = string_equal(now, last);
        string_replace(&last, now);
        if (changed && at_rest)
            return;
        changed |= !at_rest;
    }
}
