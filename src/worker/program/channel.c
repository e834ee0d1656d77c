#include "worker/program/channel.h"

#include "base/sealed_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static struct text received;
static int received_file = -1;
static int64_t current_point;
static const char *current_reference;
static pid_t owner;

int channel_open(struct error *err)
{
    struct stat status;
    if (fstat(MESSAGE_FD, &status) < 0 || !S_ISSOCK(status.st_mode))
        return error_set(err, ERROR_INVALID,
                         "a worker is started by kgauge itself; see kgauge --help");
    fcntl(MESSAGE_FD, F_SETFD, FD_CLOEXEC);
    setvbuf(stdout, NULL, _IOLBF, 0); /* or a crash would lose the plugin's last words */
    owner = getpid();
    return 0;
}

static void send_bytes(const void *bytes, size_t length)
{
    /* A plugin that forks may return in both processes; only the worker speaks. */
    if (getpid() != owner || fd_write_all(MESSAGE_FD, bytes, length) < 0)
        _exit(EXIT_FAILURE);
}

void channel_send_file(const struct message *message, int file)
{
    SCOPED(text_clear) struct text frame = {0};
    fflush(NULL);
    message_encode(message, &frame);
    ssize_t sent = getpid() == owner ? socket_send(MESSAGE_FD, frame.data, frame.length, file) : -1;
    if (sent < 0)
        _exit(EXIT_FAILURE);
    send_bytes(frame.data + sent, frame.length - sent);
}

void channel_send(const struct message *message)
{
    channel_send_file(message, -1);
}

int channel_receive(struct message *message, struct error *err)
{
    for (;;) {
        int found = message_decode(&received, message, err);
        if (found != 0)
            return found;
        char chunk[65536];
        ssize_t count = socket_receive(MESSAGE_FD, chunk, sizeof(chunk), &received_file);
        if (count <= 0)
            return 0;
        text_add_bytes(&received, chunk, count);
    }
}

int channel_take_file(void)
{
    return fd_take(&received_file);
}

int channel_ask(const struct message *request)
{
    SCOPED(message_clear) struct message reply = {0};
    struct error ignored;
    channel_send(request);
    if (channel_receive(&reply, &ignored) <= 0 || reply.type != MESSAGE_FILE)
        _exit(EXIT_FAILURE);
    return channel_take_file();
}

void channel_begin_point(int64_t point)
{
    current_point = point;
}

const char *channel_set_reference(const char *reference)
{
    const char *replaced = current_reference;
    current_reference = reference;
    return replaced;
}

void channel_stage(const char *stage)
{
    channel_send(
        &(struct message){MESSAGE_STAGE, current_point, (char *)stage, (char *)current_reference});
}

void channel_baseline(struct result *result, const struct samples *samples,
                      struct comparison *comparison)
{
    channel_send(&(struct message){MESSAGE_BASELINE, current_point, .result = result,
                                   .samples = *samples, .comparison = comparison});
}

void channel_fault(const char *text)
{
    static const char before[] = "{\"type\":\"fault\",\"text\":\"", after[] = "\"}";
    struct message_header header = {MESSAGE_MAGIC,
                                    (uint32_t)(strlen(before) + strlen(text) + strlen(after))};
    send_bytes(&header, sizeof(header));
    send_bytes(before, strlen(before));
    send_bytes(text, strlen(text));
    send_bytes(after, strlen(after));
}
