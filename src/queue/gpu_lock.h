/* One kgauge at a time on a GPU, among all the daemons and --local jobs of every user. The lock is
 * a file named for the GPU's UUID, so it ends with its holder, however that ends. */
#pragma once

#include "base/error.h"

struct gpu_lock {
    const char *uuid; /* NULL for the cpu, whose lock is always free */
    int fd;           /* -1 unless it is held */
};

/* Whether the lock's files can be used. If not, taking it succeeds and excludes nobody. */
int gpu_lock_check(const struct gpu_lock *lock, struct error *err);

/* Takes the lock, unless it is held here already; a waiter gets it before its last holder does
 * again. `on_wait` is called once, if it has to wait. The wait ends with ERROR_CONFLICT when
 * `wake_fd` is readable. */
int gpu_lock_take(struct gpu_lock *lock, int wake_fd, void (*on_wait)(void *context), void *context,
                  struct error *err);

/* Takes the lock only if nobody has it or is waiting for it. */
bool gpu_lock_try(struct gpu_lock *lock);

/* Does nothing if it is not held. */
void gpu_lock_release(struct gpu_lock *lock);
