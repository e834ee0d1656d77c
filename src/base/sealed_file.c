#include "base/sealed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SEALS = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK };

int sealed_file_begin(int *fd, struct error *err)
{
    *fd = memfd_create("kgauge", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return *fd < 0 ? error_errno(err, "cannot make a file in memory") : 0;
}

int sealed_file_seal(int fd, struct error *err)
{
    return fcntl(fd, F_ADD_SEALS, SEALS) < 0 ? error_errno(err, "cannot seal a file in memory") : 0;
}

int sealed_file_make(const void *bytes, size_t length, int *out, struct error *err)
{
    SCOPED(fd_close) int fd = -1;
    TRY(sealed_file_begin(&fd, err));
    if (fd_write_all(fd, bytes, length) < 0)
        return error_errno(err, "cannot write a file in memory");
    TRY(sealed_file_seal(fd, err));
    *out = fd_take(&fd);
    return 0;
}

int64_t sealed_file_size(int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals >= 0 && (seals & SEALS) == SEALS && fstat(fd, &status) == 0 ? status.st_size : -1;
}

int sealed_file_read(int fd, size_t limit_bytes, struct text *contents, struct error *err)
{
    int64_t size = sealed_file_size(fd);
    if (size < 0)
        return error_set(err, ERROR_INTERNAL, "a sealed file was expected");
    if ((size_t)size > limit_bytes)
        return error_set(err, ERROR_TOO_LARGE, "it is over the limit of %zu bytes", limit_bytes);
    void *bytes = mmap(NULL, MAX(size, 1), PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_errno(err, "cannot read a file in memory");
    text_add_bytes(contents, bytes, size);
    munmap(bytes, MAX(size, 1));
    return 0;
}

union file_slot {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t socket_send(int socket, const void *bytes, size_t length, int fd)
{
    union file_slot slot = {.bytes = {0}};
    slot.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(slot.bytes + CMSG_LEN(0), &fd, sizeof(fd));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, length},
                             .msg_iovlen = 1,
                             .msg_control = fd < 0 ? NULL : &slot,
                             .msg_controllen = fd < 0 ? 0 : sizeof(slot)};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

/* The room is for exactly one file, so the kernel closes any more that were sent. */
ssize_t socket_receive(int socket, void *bytes, size_t room, int *fd)
{
    union file_slot slot = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, room},
                             .msg_iovlen = 1,
                             .msg_control = &slot,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (count > 0 && slot.header.cmsg_level == SOL_SOCKET && slot.header.cmsg_type == SCM_RIGHTS &&
        slot.header.cmsg_len == CMSG_LEN(sizeof(int))) {
        fd_close(fd);
        memcpy(fd, slot.bytes + CMSG_LEN(0), sizeof(*fd));
    }
    return count;
}
