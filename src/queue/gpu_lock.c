#include "queue/gpu_lock.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RETRY_MS = 10,
    /* After this long, a waiter stops deferring to the one ahead, which may be suspended. */
    PATIENCE_S = 2,
};

/* The choice must not depend on who asks, or two users would lock different files. */
static const char *lock_folder(void)
{
    const char *chosen = getenv("KGAUGE_LOCK_DIR");
    struct stat status;
    if (chosen && *chosen)
        return chosen;
    return stat("/run/lock", &status) == 0 && (status.st_mode & S_IWOTH) ? "/run/lock" : "/dev/shm";
}

/* Reading is enough to lock a file. Another user's, in a shared folder, must be opened without
 * O_CREAT, which the kernel would refuse. The umask must not keep others out, even briefly, so a
 * new file gets its name last. */
static int open_shared(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    AUTO(free) char *draft = xasprintf("%s.XXXXXX", path);
    SCOPED(fd_close) int made = mkostemp(draft, O_CLOEXEC);
    if (made < 0)
        return -1;
    bool named = fchmod(made, 0644) == 0 && (link(draft, path) == 0 || errno == EEXIST);
    int cause = errno;
    unlink(draft);
    errno = cause;
    return named ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
}

/* `fd` is -1 after a failure. The files are never removed, so all who open them get the same. */
static int open_part(const struct gpu_lock *lock, const char *part, int *fd, struct error *err)
{
    AUTO(free) char *path = xasprintf("%s/kgauge-%s.%s", lock_folder(), lock->uuid, part);
    *fd = open_shared(path);
    return *fd < 0 ? error_errno(err, "cannot open %s", path) : 0;
}

int gpu_lock_check(const struct gpu_lock *lock, struct error *err)
{
    SCOPED(fd_close) int fd = -1;
    return open_part(lock, "lock", &fd, err);
}

static bool try_lock(int fd)
{
    return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* Closing the file would not be enough to unlock it, since a worker between its fork and its exec
 * has a copy of the descriptor. */
static void unlock(int *fd)
{
    if (*fd >= 0)
        flock(*fd, LOCK_UN);
    fd_close(fd);
}

/* A second lock file, the turn, is held by whoever waits next for the GPU. The GPU's last holder
 * must take the turn too before it can have the GPU again, so one daemon's long queue cannot shut
 * the others out. */
int gpu_lock_take(struct gpu_lock *lock, int wake_fd, void (*on_wait)(void *context), void *context,
                  struct error *err)
{
    SCOPED(unlock) int turn = -1;
    struct error reported_by_check;
    if (!lock->uuid || lock->fd >= 0 || open_part(lock, "lock", &lock->fd, &reported_by_check) < 0)
        return 0;
    open_part(lock, "turn", &turn, &reported_by_check);
    int64_t start_ns = clock_now_ns();
    while (
        !((try_lock(turn) || clock_seconds_since(start_ns) > PATIENCE_S) && try_lock(lock->fd))) {
        if (on_wait)
            STEAL(on_wait)(context);
        if (poll(&(struct pollfd){wake_fd, POLLIN}, 1, RETRY_MS) > 0) {
            fd_close(&lock->fd);
            return error_set(err, ERROR_CONFLICT, "the wait for %s was interrupted", lock->uuid);
        }
    }
    return 0;
}

bool gpu_lock_try(struct gpu_lock *lock)
{
    struct error ignored;
    SCOPED(fd_close) int already_woken = eventfd(1, EFD_CLOEXEC);
    return already_woken >= 0 && gpu_lock_take(lock, already_woken, NULL, NULL, &ignored) == 0;
}

void gpu_lock_release(struct gpu_lock *lock)
{
    unlock(&lock->fd);
}
