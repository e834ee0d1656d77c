/* Whole files, and whole reads and writes. Every descriptor is opened close-on-exec. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

/* Adds a file's contents to `contents`. A missing file is ERROR_NOT_FOUND. */
int file_read(const char *path, size_t limit_bytes, struct text *contents, struct error *err);

/* The same for a text file that a person may have saved; see text_add_saved(). */
int file_read_text(const char *path, size_t limit_bytes, struct text *contents, struct error *err);

/* As file_read(), for a file that is open. `path` is for the messages. */
int fd_read_all(int fd, const char *path, size_t limit_bytes, struct text *contents,
                struct error *err);

/* A small file such as a sysfs node, less trailing space; NULL if it cannot be read. */
char *file_read_line(const char *path);

/* Replaces a file so that a power cut leaves either the old contents or the new. It may also leave
 * a draft beside it, with this mark in its name. */
#define FILE_DRAFT_MARK ".draft~"
int file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                 struct error *err);

/* For a file that need not outlast a power cut. It makes the folders on its way. */
int file_write(const char *path, const void *bytes, size_t length, struct error *err);

/* Makes a folder and its parents. */
int folder_make(const char *path, mode_t mode, struct error *err);

/* Puts the folder's list of names on disk. */
int folder_flush(const char *path, struct error *err);

/* Returns -1 with errno set on failure. */
int fd_write_all(int fd, const void *bytes, size_t length);

/* For SCOPED(fd_close) int fd. Leaves -1 behind. */
void fd_close(int *fd);

/* Takes a descriptor out of a variable, and leaves -1 there. */
static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* Its size and the time of its last change, as text that the caller frees. Any change to the file, and
 * its coming or going, gives another text. */
char *file_stamp(const char *path);

/* A program in one of PATH's absolute folders, or NULL. The caller frees it. */
char *program_on_path(const char *name);

/* Adds the paths that match a shell pattern, which may have braces, unless the list has them. */
void paths_add_matches(string_list *paths, const char *pattern);

/* A path that starts from a file's folder, unless it is absolute. The caller frees it. */
char *path_beside(const char *file, const char *path);

/* Whether it is relative, and has no "..". */
bool path_stays_inside(const char *path);

/* What follows the last slash, or the whole path. */
static inline const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
