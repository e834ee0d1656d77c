/* Files in memory that nobody can change once they are sealed, and passing a file over a socket. So one
 * process can hand bytes to another that it does not trust, or take them from one. */
#pragma once

#include "base/file.h"

/* Makes an empty one. Write to it, and then seal it. */
int sealed_file_begin(int *fd, struct error *err);
int sealed_file_seal(int fd, struct error *err);

/* All of that, for bytes that lie together. */
int sealed_file_make(const void *bytes, size_t length, int *fd, struct error *err);

/* Its size; or -1 if it is not a sealed file. */
int64_t sealed_file_size(int fd);

/* Adds all that it holds to `contents`, wherever its offset stands. */
int sealed_file_read(int fd, size_t limit_bytes, struct text *contents, struct error *err);

/* As send(), with a file unless `fd` is -1. It raises no SIGPIPE. */
ssize_t socket_send(int socket, const void *bytes, size_t length, int fd);

/* As read(). A file that comes with the bytes replaces the one in `fd`, which is closed. */
ssize_t socket_receive(int socket, void *bytes, size_t room, int *fd);
