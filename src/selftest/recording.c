/* A recorded program and its replayer know nothing of the GPU's lock, so the self-test holds it for them. The
 * command's own check of its recording would wait for that lock for ever, so it is given another folder of locks. */
#include "selftest/recording.h"

#include "base/asset.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/tool.h"
#include "client/interrupt.h"
#include "queue/gpu_lock.h"
#include "terminal/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RECORD_LIMIT_S = 45, POLL_US = 10000, FILE_LIMIT_BYTES = 1 << 20, QUOTED_BYTES = 1000 };

static void tell_of_waiting(void *unused)
{
    terminal_note("waiting for the GPU, which another kgauge is using");
}

/* A signal that is held back ends the wait, and is then delivered. */
static int take_turn(struct gpu_lock *lock, struct error *err)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    SCOPED(fd_close) int wake_fd = signalfd(-1, &endings, SFD_CLOEXEC);
    if (wake_fd < 0)
        return error_errno(err, "cannot watch for signals");
    int status = -1;
    while (status < 0 && !interrupted()) {
        pthread_sigmask(SIG_BLOCK, &endings, &before);
        status = interrupted() ? -1 : gpu_lock_take(lock, wake_fd, tell_of_waiting, NULL, err);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    return status < 0 ? error_set(err, ERROR_CONFLICT, "interrupted") : 0;
}

static void add_environment(const char *folder, string_list *variables)
{
    for (char **variable = environ; *variable; variable++)
        if (!string_starts(*variable, "KGAUGE_LOCK_DIR=") && !string_starts(*variable, "TMPDIR="))
            *LIST_ADD(*variables) = xstrdup(*variable);
    *LIST_ADD(*variables) = xasprintf("KGAUGE_LOCK_DIR=%s", folder);
    *LIST_ADD(*variables) = xasprintf("TMPDIR=%s", folder);
    *LIST_ADD(*variables) = NULL;
}

/* It leads a process group, so that nvcc and the program can be ended with it. */
static int start_command(const char *folder, pid_t *child, struct error *err)
{
    SCOPED(string_list_clear) string_list words = {0}, variables = {0};
    AUTO(free) char *log = xasprintf("%s/log", folder);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    command_add(&words, (const char *[]){"kgauge", "record", NULL});
    *LIST_ADD(words) = xasprintf("--output=%s/rec", folder);
    *LIST_ADD(words) = xasprintf("--list=%s/list.json", folder);
    *LIST_ADD(words) = xasprintf("%s/program.cu", folder);
    *LIST_ADD(words) = xstrdup("--");
    *LIST_ADD(words) = xasprintf("%d", RECORDED_VALUES);
    *LIST_ADD(words) = xasprintf("%d", RECORDED_LAUNCHES);
    *LIST_ADD(words) = NULL;
    add_environment(folder, &variables);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int failure =
        posix_spawn(child, "/proc/self/exe", &actions, &attributes, words.items, variables.items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure
               ? error_set(err, ERROR_INTERNAL, "cannot start kgauge record: %s", strerror(failure))
               : 0;
}

/* Returns how it ended, in words that the caller frees, or NULL if it ended well. */
static char *await_command(pid_t child)
{
    int how = 0;
    for (int64_t start_ns = clock_now_ns(); waitpid(child, &how, WNOHANG) == 0; usleep(POLL_US))
        if (interrupted() || clock_seconds_since(start_ns) > RECORD_LIMIT_S) {
            kill(-child, SIGKILL);
            TEMP_FAILURE_RETRY(waitpid(child, &how, 0));
            return xasprintf("was stopped after %.0f s", clock_seconds_since(start_ns));
        }
    if (WIFSIGNALED(how))
        return xasprintf("was killed by signal %d", WTERMSIG(how));
    return how ? xasprintf("ended with status %d", WEXITSTATUS(how)) : NULL;
}

/* Whole lines only, since a path that is cut short would not be known for one in the report. */
static char *describe_trouble(const char *folder, const char *ending)
{
    AUTO(free) char *path = xasprintf("%s/log", folder);
    SCOPED(text_clear) struct text log = {0};
    struct error ignored;
    file_read(path, FILE_LIMIT_BYTES, &log, &ignored);
    const char *tail = text_string(&log);
    while (strlen(tail) > QUOTED_BYTES)
        tail = strchr(tail + 1, '\n') ?: "";
    int length = (int)strlen(tail);
    length -= length && tail[length - 1] == '\n';
    return xasprintf("kgauge record %s%s%.*s", ending, length ? ": " : "", length, tail);
}

/* The kernel's third argument is its output. */
static int count_right_values(const char *manifest_path, int64_t *count, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *manifest = NULL;
    SCOPED(text_clear) struct text data = {0};
    TRY(json_read_file(manifest_path, FILE_LIMIT_BYTES, &manifest, err));
    const cJSON *buffers = json_get(json_first(json_get(manifest, "problems")), "buffers");
    const char *expected = json_text(json_find(buffers, "name", "arg2"), "expected");
    if (!expected)
        return 0;
    AUTO(free) char *path = path_beside(manifest_path, expected);
    TRY(file_read(path, FILE_LIMIT_BYTES, &data, err));
    for (size_t i = 0; i < MIN(data.length / sizeof(float), RECORDED_VALUES); i++) {
        float value;
        memcpy(&value, data.data + i * sizeof(value), sizeof(value));
        *count += value == (float)(3 * i);
    }
    return 0;
}

static int read_facts(const char *folder, struct recorded_facts *facts, struct error *err)
{
    AUTO(free) char *path = xasprintf("%s/list.json", folder);
    AUTO(cJSON_Delete) cJSON *list = NULL;
    TRY(json_read_file(path, FILE_LIMIT_BYTES, &list, err));
    const cJSON *kernel = json_find(json_get(list, "kernels"), "name", "vector_add");
    const cJSON *recording = json_first(json_get(kernel, "recordings"));
    const char *file = json_text(recording, "file");
    facts->launches = kernel ? (int64_t)cJSON_GetNumberValue(json_get(kernel, "launches")) : 0;
    facts->failure = xstrdup(json_text(recording, "failure"));
    return file ? count_right_values(file, &facts->right_values, err) : 0;
}

int record_known_program(const char *folder, const struct device_info *gpu,
                         struct recorded_facts *facts, struct error *err)
{
    const struct asset *source = asset_find("selftest/program.cu");
    AUTO(free) char *path = xasprintf("%s/program.cu", folder);
    SCOPED(gpu_lock_release) struct gpu_lock lock = {gpu->uuid, -1};
    struct error unread;
    pid_t child;
    TRY(file_write(path, source->data, source->size, err));
    TRY(take_turn(&lock, err));
    TRY(start_command(folder, &child, err));
    AUTO(free) char *ending = await_command(child);
    bool is_read = read_facts(folder, facts, &unread) == 0;
    facts->trouble = ending    ? describe_trouble(folder, ending)
                     : is_read ? NULL
                               : xstrdup(unread.message);
    return 0;
}
