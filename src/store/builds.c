#include "store/builds.h"

#include "base/digest.h"
#include "base/folder.h"
#include "store/db.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static char *path_of(const struct store *store, const char *name)
{
    return xasprintf("%s/builds/%s", store->folder, name);
}

bool store_read_build(const struct store *store, const char *key, struct text *product)
{
    AUTO(free) char *path = path_of(store, key);
    struct error ignored;
    utimensat(AT_FDCWD, path, NULL, 0);
    return file_read(path, KEPT_BUILDS_BYTES, product, &ignored) == 0;
}

/* It is not flushed, since a product carries a digest that shows if it is not whole. */
void store_keep_build(const struct store *store, const char *key, const struct text *product)
{
    AUTO(free) char *folder = path_of(store, "");
    AUTO(free) char *path = path_of(store, key);
    struct error ignored;
    if (product->length > KEPT_BUILDS_BYTES / 2 || store_check_in_place(store, &ignored) < 0 ||
        folder_make(folder, 0700, &ignored) < 0 ||
        store_check_room(store, KEPT_BUILDS_BYTES / 16 + product->length, &ignored) < 0)
        return;
    SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0 && fd_write_all(fd, product->data, product->length) < 0)
        unlink(path);
}

struct kept_build {
    char *path;
    struct stat status;
};

static int newest_first(const void *left, const void *right)
{
    struct timespec a = ((const struct kept_build *)left)->status.st_mtim;
    struct timespec b = ((const struct kept_build *)right)->status.st_mtim;
    return a.tv_sec != b.tv_sec ? (a.tv_sec < b.tv_sec) - (a.tv_sec > b.tv_sec)
                                : (int)(b.tv_nsec - a.tv_nsec);
}

/* The data folder may be a project's own, with other files in builds/. */
static bool is_key(const char *name)
{
    return strlen(name) == DIGEST_HEX_SIZE - 1 && !name[strspn(name, "0123456789abcdef")];
}

void store_trim_builds(const struct store *store)
{
    AUTO(free) char *folder = path_of(store, "");
    SCOPED(string_list_clear) string_list names = {0};
    struct error ignored;
    int64_t total_bytes = 0;
    folder_list(folder, &names, &ignored);
    AUTO(free) struct kept_build *builds = xcalloc(names.count + 1, sizeof(*builds));
    size_t count = 0;
    LIST_EACH(name, names) {
        if (!is_key(*name))
            continue;
        builds[count].path = path_of(store, *name);
        stat(builds[count].path, &builds[count].status);
        count++;
    }
    qsort(builds, count, sizeof(*builds), newest_first);
    for (size_t i = 0; i < count; i++) {
        total_bytes += builds[i].status.st_size;
        if (total_bytes > KEPT_BUILDS_BYTES || i >= KEPT_BUILDS_COUNT)
            unlink(builds[i].path);
        free(builds[i].path);
    }
}
