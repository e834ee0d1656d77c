/* Sources are compiled by builders: workers that see no GPU and load no plugin. So several can work
 * while a GPU measures, and no plugin can put its own code in the place of another's.
 *
 * Each order of a job becomes a task. A thread takes the task and looks for its product in the store.
 * Failing that, it passes the order to its own builder, and stores what comes back. A failure is
 * remembered for the job alone, since its cause may be mended on the machine.
 *
 * A confined job has confined builders, which end with it. Its products never enter the store, and it gets
 * none from there, since one may hold a file that only a trusted builder can read. */
#include "queue/supervise/builds.h"

#include "base/clock.h"
#include "base/folder.h"
#include "base/lock.h"
#include "base/sealed_file.h"
#include "queue/supervise/confinement.h"
#include "queue/supervise/worker_user.h"
#include "store/builds.h"

#include <poll.h>
#include <sys/eventfd.h>

enum {
    BUILDER_LIMIT = 8,
    KEPT_BUILDERS = 2, /* between jobs, since a fresh one takes twice as long over a small source */
    ENDED_TASK_LIMIT = 64,
};

struct task {
    char *identity; /* the order, as JSON */
    struct build_order order;
    char *source_path, *cuda_version, *compilers;
    double timeout_s;
    bool confined;
    bool awaited, taken, ended;

    enum process_event outcome;
    int file;
    char *fate;
};

struct builder {
    struct builds *builds;
    struct process *process;
    struct confinement *confinement; /* the process's, or NULL */
    pthread_t thread;
};

struct builds {
    const struct store *store;
    int stop_fd, ended_fd; /* readable when the job is over; when a task has ended */
    struct builder builders[BUILDER_LIMIT];
    size_t thread_count;

    pthread_mutex_t lock; /* guards all below, and the tasks' three flags */
    pthread_cond_t work;
    LIST(struct task *) tasks;
    bool stopping;
    size_t unswept_bytes; /* stored since the store was last trimmed */
};

struct builds *builds_new(const struct store *store)
{
    struct builds *builds = NEW(struct builds);
    *builds = (struct builds){store, eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .lock = PTHREAD_MUTEX_INITIALIZER, .work = PTHREAD_COND_INITIALIZER};
    return builds;
}

static void task_free(struct task *task)
{
    build_order_clear(&task->order);
    fd_close(&task->file);
    free(task->identity);
    free(task->source_path);
    free(task->cuda_version);
    free(task->compilers);
    free(task->fate);
    free(task);
}

/* The source stands in for the plugin's id, which a change to the manifest alone would change. kgauge
 * itself counts, since it adds headers and options. */
static void make_key(const struct task *task, const struct text *source, char key[DIGEST_HEX_SIZE])
{
    struct build_order order = task->order; /* borrows all that it points to */
    digest_hex(text_string(source), source->length, key);
    order.plugin = key;
    AUTO(free) char *json = codec_to_string(&build_order_codec, &order);
    AUTO(free) char *binary = file_stamp("/proc/self/exe");
    AUTO(free) char *all = xasprintf("%s\n%s\n%s", json, task->compilers, binary);
    digest_hex(all, strlen(all), key);
}

/* Whether compiling again would give the same. */
static bool holds(const struct text *packed)
{
    SCOPED(build_product_clear) struct build_product product = {0};
    struct error ignored;
    if (build_product_unpack(packed, &product, &ignored) < 0)
        return false;
    LIST_EACH(input, product.inputs) {
        AUTO(free) char *stamp = file_stamp(input->name);
        if (!string_equal(stamp, input->value))
            return false;
    }
    return !product.failure && !product.has_unknown_inputs;
}

static void dismiss_builder(struct builder *builder)
{
    process_free(STEAL(builder->process));
    confinement_free(STEAL(builder->confinement));
}

static int find_builder(struct builder *builder, const struct task *task, struct error *err)
{
    if (builder->process && task->confined == !!builder->confinement &&
        process_is_idle(builder->process))
        return 0;
    dismiss_builder(builder);
    if (task->confined)
        TRY(confinement_new(NULL, &builder->confinement, err));
    return process_start_confined((const char *[]){"--builder", task->cuda_version, NULL}, "",
                                  builder->confinement, &builder->process, err);
}

static int ask_builder(struct builder *builder, struct task *task, const struct text *source,
                       char *folder, struct error *err)
{
    SCOPED(message_clear) struct message reply = {0};
    SCOPED(fd_close) int source_file = -1;
    TRY(sealed_file_make(text_string(source), source->length, &source_file, err));
    process_send(builder->process,
                 &(struct message){MESSAGE_BUILD, .order = &task->order, .folder = folder},
                 source_file);
    task->outcome =
        process_next(builder->process, clock_now_ns() + (int64_t)(task->timeout_s * 1e9),
                     builder->builds->stop_fd, &reply);
    task->file = process_take_file(builder->process);
    task->fate = xstrdup(process_fate(builder->process));
    if (task->outcome != PROCESS_MESSAGE || reply.spent)
        dismiss_builder(builder);
    return 0;
}

/* Trimming reads the whole folder, so it waits until enough has been added. */
static void keep(struct builds *builds, const char *key, const struct text *packed)
{
    store_keep_build(builds->store, key, packed);
    LOCKED(&builds->lock);
    if (builds->unswept_bytes == 0)
        store_trim_builds(builds->store);
    builds->unswept_bytes += MAX(packed->length, KEPT_BUILDS_BYTES / KEPT_BUILDS_COUNT);
    if (builds->unswept_bytes > KEPT_BUILDS_BYTES / 32)
        builds->unswept_bytes = 0;
}

/* A builder that has used its folder is spent, so one folder is enough. */
static int build_confined(struct builder *builder, struct task *task, const struct text *source,
                          struct error *err)
{
    TRY(find_builder(builder, task, err));
    AUTO(free) char *folder = xasprintf("%s/" CONFINED_BUILD_FOLDER, builder->confinement->folder);
    return ask_builder(builder, task, source, folder, err);
}

static int do_task(struct builder *builder, struct task *task, struct error *err)
{
    SCOPED(text_clear) struct text source = {0};
    SCOPED(text_clear) struct text packed = {0};
    char key[DIGEST_HEX_SIZE];
    TRY(file_read(task->source_path, PLUGIN_LIMIT_BYTES, &source, err));
    if (task->confined)
        return build_confined(builder, task, &source, err);
    make_key(task, &source, key);
    if (store_read_build(builder->builds->store, key, &packed) && holds(&packed))
        return sealed_file_make(packed.data, packed.length, &task->file, err);
    AUTO(free) char *folder = NULL;
    TRY(find_builder(builder, task, err));
    TRY(worker_scratch_folder(&folder, err));
    int status = ask_builder(builder, task, &source, folder, err);
    folder_remove(folder);
    TRY(status);
    if (task->outcome != PROCESS_MESSAGE)
        return 0;
    text_clear(&packed);
    TRY(sealed_file_read(task->file, BUILD_LIMIT_BYTES, &packed, err));
    if (holds(&packed))
        keep(builder->builds, key, &packed);
    return 0;
}

/* One that a worker waits for goes first. NULL once the job is over. */
static struct task *take_task(struct builds *builds)
{
    LOCKED(&builds->lock);
    for (; !builds->stopping; pthread_cond_wait(&builds->work, &builds->lock)) {
        struct task *chosen = NULL;
        LIST_EACH(task, builds->tasks)
            if (!(*task)->taken && (!chosen || (*task)->awaited))
                chosen = *task;
        if (chosen) {
            chosen->taken = true;
            return chosen;
        }
    }
    return NULL;
}

static void *builder_main(void *context)
{
    struct builder *builder = context;
    for (struct task *task; (task = take_task(builder->builds));) {
        struct error err;
        if (do_task(builder, task, &err) < 0) {
            task->outcome = PROCESS_ENDED;
            string_replace(&task->fate, xasprintf("could not get its code: %s", err.message));
        }
        LOCKED(&builder->builds->lock);
        task->ended = true;
        eventfd_write(builder->builds->ended_fd, 1);
    }
    return NULL;
}

/* Half the cores, which leaves the worker and the daemon their own. */
size_t builds_width(const struct job *job)
{
    const struct device_info *cpu = job_device(job, RUNS_ON_CPU);
    return (size_t)MIN(MAX(cpu ? cpu->cpu_count / 2 : 1, 1), BUILDER_LIMIT);
}

static char *name_compilers(const struct job *job, const struct build_order *order)
{
    const struct device_info *cpu = job_device(job, RUNS_ON_CPU),
                             *gpu = job_device(job, RUNS_ON_GPU);
    AUTO(free) char *programs = cpu ? codec_to_string(MAP_OF(&codec_string), &cpu->versions) : NULL;
    const char *nvrtc = gpu && !order->is_library ? string_map_get(&gpu->versions, "nvrtc") : NULL;
    return xasprintf("%s %s", programs ?: "", nvrtc ?: "");
}

static struct task *task_new(const struct job *job, const struct build_order *order, char *identity)
{
    const struct device_info *gpu = job_device(job, RUNS_ON_GPU);
    const struct job_plugin *plugin = job_plugin(job, order->plugin);
    const string_map *versions = gpu ? &gpu->versions : &(string_map){0};
    struct task *task = NEW(struct task);
    *task = (struct task){identity,
                          .source_path = xstrdup(plugin && plugin->path ? plugin->path : ""),
                          .cuda_version = xstrdup(string_map_get(versions, "cuda_driver") ?: "0"),
                          .compilers = name_compilers(job, order),
                          .timeout_s = job->options.timeout_s,
                          .confined = job_is_confined(job),
                          .outcome = PROCESS_MESSAGE,
                          .file = -1};
    codec_copy(&build_order_codec, &task->order, order);
    return task;
}

/* An ended task holds its product's file open, so only so many are kept. A product that is wanted again comes from the store. */
static void forget_oldest_task(struct builds *builds)
{
    LIST_EACH(task, builds->tasks)
        if ((*task)->ended) {
            task_free(*task);
            LIST_REMOVE(builds->tasks, task);
            return;
        }
}

static struct task *find_or_add_task(struct builds *builds, const struct job *job,
                                     const struct build_order *order, bool awaited)
{
    AUTO(free) char *identity = codec_to_string(&build_order_codec, order);
    size_t unended = 1;
    LOCKED(&builds->lock);
    LIST_EACH(known, builds->tasks) {
        if (string_equal((*known)->identity, identity)) {
            (*known)->awaited |= awaited;
            return *known;
        }
        unended += !(*known)->ended;
    }
    if (builds->tasks.count >= ENDED_TASK_LIMIT + unended)
        forget_oldest_task(builds);
    struct task *task = *LIST_ADD(builds->tasks) = task_new(job, order, STEAL(identity));
    task->awaited = awaited;
    if (builds->thread_count < MIN(unended, builds_width(job))) {
        struct builder *builder = &builds->builders[builds->thread_count];
        builder->builds = builds;
        builds->thread_count += pthread_create(&builder->thread, NULL, builder_main, builder) == 0;
    }
    pthread_cond_signal(&builds->work);
    return task;
}

void builds_start(struct builds *builds, const struct job *job, const struct build_order *order)
{
    find_or_add_task(builds, job, order, false);
}

static bool has_ended(struct builds *builds, const struct task *task)
{
    eventfd_t ignored;
    LOCKED(&builds->lock);
    eventfd_read(builds->ended_fd, &ignored);
    return task->ended;
}

enum process_event builds_await(struct builds *builds, const struct job *job,
                                const struct build_order *order, int64_t deadline_ns, int wake_fd,
                                int *file, const char **fate)
{
    const struct task *task = find_or_add_task(builds, job, order, true);
    while (!has_ended(builds, task)) {
        struct pollfd watched[] = {{wake_fd, POLLIN}, {builds->ended_fd, POLLIN}};
        int64_t left_ns = deadline_ns - clock_now_ns();
        if (left_ns <= 0)
            return PROCESS_TIMED_OUT;
        struct timespec left = clock_timespec(left_ns);
        if (ppoll(watched, ARRAY_SIZE(watched), &left, NULL) > 0 && watched[0].revents)
            return PROCESS_INTERRUPTED;
    }
    *file = task->file;
    *fate = task->fate;
    return task->outcome;
}

void builds_end_job(struct builds *builds)
{
    eventfd_t ignored;
    pthread_mutex_lock(&builds->lock);
    builds->stopping = true;
    pthread_cond_broadcast(&builds->work);
    pthread_mutex_unlock(&builds->lock);
    eventfd_write(builds->stop_fd, 1);
    for (size_t i = 0; i < builds->thread_count; i++) {
        pthread_join(builds->builders[i].thread, NULL);
        if (i >= KEPT_BUILDERS || builds->builders[i].confinement)
            dismiss_builder(&builds->builders[i]);
    }
    eventfd_read(builds->stop_fd, &ignored);
    LIST_EACH(task, builds->tasks)
        task_free(*task);
    builds->tasks.count = builds->thread_count = 0;
    builds->stopping = false;
}

void builds_dismiss(struct builds *builds)
{
    builds_end_job(builds);
    for (size_t i = 0; i < KEPT_BUILDERS; i++)
        dismiss_builder(&builds->builders[i]);
}

void builds_free(struct builds *builds)
{
    builds_dismiss(builds);
    fd_close(&builds->stop_fd);
    fd_close(&builds->ended_fd);
    free(builds->tasks.items);
    free(builds);
}
