#include "store/health.h"

#include "base/file.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { MIB = 1 << 20, RESERVE_BYTES = 16 * MIB };

int db_check_integrity(sqlite3 *db, bool thorough, struct error *err)
{
    SCOPED(query_end)
    struct query query =
        QUERY(db, thorough ? "PRAGMA integrity_check(1)" : "PRAGMA quick_check(1)", {0});
    if (query_next(&query) && !string_equal(query_text(&query, 0), "ok"))
        return error_set(err, ERROR_INTERNAL, "the database is damaged; " DAMAGE_REMEDY);
    return query_check(&query, err);
}

/* -1 if it does not exist. */
static int64_t size_of(const struct store *store, const char *name)
{
    AUTO(free) char *path = xasprintf("%s/%s", store->folder, name);
    struct stat status;
    return stat(path, &status) < 0 ? -1 : status.st_size;
}

int store_check_present(const struct store *store, struct error *err)
{
    int64_t size = size_of(store, "kgauge.db");
    if (size == 0 && size_of(store, "plugins") >= 0)
        return error_set(err, ERROR_INTERNAL,
                         "the database is damaged (it is empty); " DAMAGE_REMEDY);
    if (size <= 0 && size_of(store, "kgauge.db-wal") > 0)
        return error_set(err, ERROR_INTERNAL,
                         "the database is gone, but its log kgauge.db-wal is here; put the "
                         "database back, or move the log away with it");
    return 0;
}

static char *describe_file(const struct store *store)
{
    AUTO(free) char *path = xasprintf("%s/kgauge.db", store->folder);
    struct stat status = {0};
    stat(path, &status);
    return xasprintf("closed %ju %jd %jd.%09ld\n", (uintmax_t)status.st_ino,
                     (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

void store_seal(const struct store *store)
{
    AUTO(free) char *seal = describe_file(store);
    fd_write_all(store->lock_fd, seal, strlen(seal)); /* if this fails, the next start is slower */
}

bool store_unseal(const struct store *store)
{
    AUTO(free) char *expected = describe_file(store);
    char seal[128] = "";
    return pread(store->lock_fd, seal, sizeof(seal) - 1, 0) > 0 &&
           ftruncate(store->lock_fd, 0) == 0 && string_equal(seal, expected) &&
           size_of(store, "kgauge.db-wal") <= 0;
}

int store_check_room(const struct store *store, size_t bytes, struct error *err)
{
    struct statvfs disk;
    if (statvfs(store->folder, &disk) < 0 || !disk.f_blocks)
        return 0;
    uint64_t free_bytes = (uint64_t)(geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize;
    if (free_bytes >= RESERVE_BYTES + bytes)
        return 0;
    return error_set(err, ERROR_NO_SPACE,
                     "the data folder's disk is full: %" PRIu64 " MiB are free, and the last %d "
                     "are kept in reserve; delete runs or free some space, and try again",
                     free_bytes / MIB, RESERVE_BYTES / MIB);
}
