#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int fd_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
        if (count < 0)
            return -1;
        done += count;
    }
    return 0;
}

int file_read(const char *path, size_t limit_bytes, struct text *contents, struct error *err)
{
    SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return error_set(err, ERROR_NOT_FOUND, "%s does not exist", path);
    if (fd < 0)
        return error_errno(err, "cannot open %s", path);
    return fd_read_all(fd, path, limit_bytes, contents, err);
}

int file_read_text(const char *path, size_t limit_bytes, struct text *contents, struct error *err)
{
    SCOPED(text_clear) struct text saved = {0};
    TRY(file_read(path, limit_bytes, &saved, err));
    text_add_saved(contents, text_string(&saved), saved.length);
    return 0;
}

int fd_read_all(int fd, const char *path, size_t limit_bytes, struct text *contents,
                struct error *err)
{
    for (size_t total = 0;;) {
        char chunk[16384];
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)));
        if (count < 0)
            return error_errno(err, "cannot read %s", path);
        total += count;
        if (total > limit_bytes)
            return error_set(err, ERROR_TOO_LARGE, "%s is over the limit of %zu bytes", path,
                             limit_bytes);
        text_add_bytes(contents, chunk, count);
        if (count == 0)
            return 0;
    }
}

char *file_read_line(const char *path)
{
    SCOPED(text_clear) struct text contents = {0};
    struct error ignored;
    if (file_read(path, 1 << 20, &contents, &ignored) < 0)
        return NULL;
    char *line = text_take(&contents);
    for (size_t end = strlen(line); end && isspace((unsigned char)line[end - 1]); end--)
        line[end - 1] = '\0';
    return line;
}

int folder_flush(const char *path, struct error *err)
{
    SCOPED(fd_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fsync(fd) < 0)
        return error_errno(err, "cannot flush the folder %s", path);
    return 0;
}

static int sync_parent(const char *path, struct error *err)
{
    AUTO(free) char *copy = xstrdup(path);
    return folder_flush(dirname(copy), err);
}

int file_replace(const char *path, const void *bytes, size_t length, mode_t mode, struct error *err)
{
    AUTO(free) char *temporary = xasprintf("%s" FILE_DRAFT_MARK "XXXXXX", path);
    SCOPED(fd_close) int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return error_errno(err, "cannot create %s", path);
    if (fchmod(fd, mode) < 0 || fd_write_all(fd, bytes, length) < 0 || fsync(fd) < 0 ||
        rename(temporary, path) < 0) {
        error_format_errno(err, "cannot write %s", path);
        unlink(temporary);
        return -1;
    }
    return sync_parent(path, err);
}

int folder_make(const char *path, mode_t mode, struct error *err)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? 0
                                       : error_set(err, ERROR_INVALID, "%s is not a folder", path);
    AUTO(free) char *copy = xstrdup(path);
    const char *parent = dirname(copy);
    if (strcmp(parent, path) != 0)
        TRY(folder_make(parent, 0755, err));
    if (mkdir(path, mode) < 0 && errno != EEXIST)
        return error_errno(err, "cannot create the folder %s", path);
    return 0;
}

char *file_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return xstrdup("absent");
    return xasprintf("%ju: %lld bytes at %lld.%09ld", (uintmax_t)status.st_ino,
                     (long long)status.st_size, (long long)status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

char *program_on_path(const char *name)
{
    AUTO(free) char *folders = xstrdup(getenv("PATH"));
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO(free) char *path = xasprintf("%s/%s", folder, name);
        if (*folder == '/' && access(path, X_OK) == 0)
            return STEAL(path);
    }
    return NULL;
}

void paths_add_matches(string_list *paths, const char *pattern)
{
    glob_t found;
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        string_list_add_once(paths, found.gl_pathv[i]);
    globfree(&found);
}

char *path_beside(const char *file, const char *path)
{
    return xasprintf("%.*s%s", *path == '/' ? 0 : (int)(path_name(file) - file), file, path);
}

bool path_stays_inside(const char *path)
{
    AUTO(free) char *framed = xasprintf("/%s/", path);
    return *path != '/' && !strstr(framed, "/../");
}

int file_write(const char *path, const void *bytes, size_t length, struct error *err)
{
    AUTO(free) char *folder = path_beside(path, ".");
    TRY(folder_make(folder, 0777, err));
    SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd < 0 || fd_write_all(fd, bytes, length) < 0 ? error_errno(err, "cannot write %s", path)
                                                         : 0;
}
