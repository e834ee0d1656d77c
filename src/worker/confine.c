/* A process that will run or compile a proposed plugin is confined before it does anything else, so
 * every thread that CUDA or Python starts is bound too. It moves its home and its caches into a scratch
 * folder, and gives up its capabilities. Landlock then leaves it that folder, its job's files, the GPU,
 * and the software that is installed on the machine, and a filter forbids what Landlock does not govern.
 *
 * Where the kernel has no Landlock, the ordinary permissions must do. The workers' user will not serve,
 * since it can read every plugin, and owns the caches of trusted runs. So the process gets a user id that
 * no account and no other process has, with that user's groups but for the one of the data folder. */
#include "worker/confine.h"

#include "base/folder.h"
#include "base/landlock.h"
#include "builder/tools.h"
#include "cuda/library.h"
#include "model/message.h"
#include "python/interpreter.h"
#include "worker/call_filter.h"

#include <fcntl.h>
#include <link.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char system_folders[] =
    "/{usr,bin,sbin,lib,lib32,lib64,proc,sys,nix/store,opt/nvidia,opt/rh,usr/local/nvidia,"
    "run/nvidia/driver,run/opengl-driver}";

static const char prefix_folders[] = "{bin,lib,lib64,libexec,include,nvvm,targets,*-linux-gnu}";

/* A Jetson has those that start with nv, host1x and tegra, and WSL has dxg. */
static const char devices[] =
    "/dev/"
    "{null,zero,full,random,urandom,nvidia*,nvgpu,nvmap,nvhost*,nvsciipc,host1x*,tegra*,dri,dxg}";

/* Every user may read these, but a service's secrets are often written there. */
static const char service_settings[] = "/etc/{default,environment,kgauge,sysconfig,systemd}";

static const char *const search_paths[] = {"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH",
                                           "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"};

/* Each names a file that needs others from its folder. */
static const char *const chosen_files[] = {"KGAUGE_NVRTC", "KGAUGE_CUPTI", "KGAUGE_NVML",
                                           "KGAUGE_NVDISASM", "TRITON_PTXAS_PATH"};

/* The compilers, Triton and the worker look for these on the PATH. */
static const char *const helpers[] = {"gcc", "g++", "as", "ld", "ninja", "nvdisasm"};

static void add_folder_of(string_list *paths, const char *file)
{
    AUTO(free) char *real = file ? realpath(file, NULL) : NULL;
    if (real)
        *LIST_ADD(*paths) = path_beside(real, ".");
}

/* A program in PREFIX/bin needs the software in PREFIX, which as ~/.local may hold much else. */
static void add_program(string_list *paths, const char *program)
{
    AUTO(free) char *real = program ? realpath(program, NULL) : NULL;
    const char *bin = real ? strstr(real, "/bin/") : NULL;
    string_list_add_once(paths, real);
    if (!bin)
        return;
    AUTO(free) char *software = xasprintf("%.*s/%s", (int)(bin - real), real, prefix_folders);
    paths_add_matches(paths, software);
}

/* A container's driver may be a folder of links to files elsewhere. */
static void add_search_path(string_list *paths, const char *folders, const char *separators)
{
    AUTO(free) char *copy = xstrdup(folders);
    for (char *rest = copy, *folder; (folder = strsep(&rest, separators));) {
        if (*folder != '/')
            continue;
        AUTO(free) char *driver = xasprintf("%s/lib{cuda,nvidia-}*", folder);
        string_list_add_once(paths, folder);
        paths_add_matches(paths, driver);
    }
}

static int add_loaded_file(struct dl_phdr_info *object, size_t size, void *paths)
{
    string_list_add_once(paths, object->dlpi_name);
    return 0;
}

static void add_libraries(string_list *paths)
{
    SCOPED(string_list_clear) string_list settings = {0};
    paths_add_matches(&settings, "/etc/ld.so.conf{,.d/*.conf}");
    LIST_EACH(file, settings) {
        SCOPED(text_clear) struct text folders = {0};
        struct error ignored;
        file_read(*file, 1 << 16, &folders, &ignored);
        add_search_path(paths, text_string(&folders), "\n");
    }
    for (size_t i = 0; i < ARRAY_SIZE(search_paths); i++)
        add_search_path(paths, getenv(search_paths[i]), ":");
    for (size_t i = 0; i < ARRAY_SIZE(chosen_files); i++)
        add_folder_of(paths, getenv(chosen_files[i]));
    string_list_add_once(paths, "/proc/self/exe");
    dl_iterate_phdr(add_loaded_file, paths);
}

static void add_compilers(string_list *paths)
{
    toolkit_folders(paths);
    for (enum compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) {
        AUTO(free) char *program = NULL;
        struct error absent;
        if (tool_find(compiler, &program, &absent) == 0)
            add_program(paths, program);
    }
    for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
        AUTO(free) char *program = program_on_path(helpers[i]);
        add_program(paths, program);
    }
}

static int list_software(const struct confine_order *order, string_list *paths, struct error *err)
{
    paths_add_matches(paths, system_folders);
    add_libraries(paths);
    add_compilers(paths);
    add_program(paths, order->tool);
    add_folder_of(paths, order->tool);
    return order->with_python ? interpreter_settle(paths, err) : 0;
}

/* CUDA does not start unless it can name its threads in /proc/self. A rule for that folder lasts only
 * while the folder is open. Under a tool, the worker's id is not known yet. */
static void allow_own_threads(const struct landlock_rules *rules, const struct confine_order *order)
{
    const char *folder = order->tool ? "/proc" : "/proc/self";
    if (open(folder, O_PATH | O_CLOEXEC) >= 0)
        landlock_allow(rules, folder, GRANT_USE);
}

static int restrict_files(struct confine_order *order, const string_list *software,
                          struct error *err)
{
    SCOPED(landlock_rules_clear) struct landlock_rules rules = {.fd = -1};
    SCOPED(string_list_clear) string_list usable = {0};
    AUTO(free) char *all_scratch = path_beside(order->folder, ".");
    AUTO(free) char *others_scratch = realpath(all_scratch, NULL);
    string_list_add_once(&order->hidden, others_scratch);
    paths_add_matches(&order->hidden, service_settings);
    paths_add_matches(&usable, devices);
    TRY(landlock_begin(&rules, &order->hidden, err));
    LIST_EACH(path, *software)
        landlock_allow(&rules, *path, GRANT_READ);
    LIST_EACH(path, order->readable)
        landlock_allow(&rules, *path, GRANT_READ);
    LIST_EACH(path, usable)
        landlock_allow(&rules, *path, GRANT_USE);
    landlock_allow_public(&rules, "/etc");
    landlock_allow(&rules, "/dev", GRANT_LIST);
    landlock_allow(&rules, order->folder, GRANT_ALL);
    allow_own_threads(&rules, order);
    return landlock_enforce(&rules, err);
}

static int check_hidden(const struct confine_order *order, struct error *err)
{
    LIST_EACH(path, order->hidden) {
        struct stat status;
        if (stat(*path, &status) == 0 && access(*path, S_ISDIR(status.st_mode) ? X_OK : R_OK) == 0)
            return error_set(err, ERROR_UNAVAILABLE,
                             "a proposed plugin could read %s; close it to other users, as with "
                             "chmod o-rwx",
                             *path);
    }
    return 0;
}

/* CUDA, Triton, PyTorch and CuPy keep their caches under one of these. */
static int move_in(const char *folder, struct error *err)
{
    AUTO(free) char *home = xasprintf("%s/home", folder);
    AUTO(free) char *work = xasprintf("%s/" CONFINED_BUILD_FOLDER, folder);
    if (mkdir(home, 0700) < 0 || mkdir(work, 0700) < 0 || chdir(home) < 0)
        return error_errno(err, "cannot work in %s", folder);
    setenv("HOME", home, true);
    setenv("TMPDIR", home, true);
    unsetenv("CUDA_CACHE_PATH");
    setenv("KGAUGE_CONFINED", "1", true);
    return 0;
}

int confine_self(struct confine_order *order, struct error *err)
{
    SCOPED(string_list_clear) string_list software = {0};
    TRY(list_software(order, &software, err));
    TRY(move_in(order->folder, err));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0 || account_drop_capabilities() < 0)
        return error_errno(err, "cannot give up privileges");
    TRY(landlock_abi() ? restrict_files(order, &software, err) : check_hidden(order, err));
    return call_filter_enforce(order->tool != NULL, err);
}

/* Without CAP_CHOWN, a file can be given only to a group that its owner is in. */
int confine_prepare(const struct confine_order *order, struct account *account, int *reservation,
                    struct error *err)
{
    gid_t own = getegid();
    if (!landlock_abi())
        TRY(account_set_apart(account, reservation, err));
    if (setegid(account->gid) < 0 || chown(order->folder, -1, account->gid) < 0 ||
        chmod(order->folder, 0770) < 0 || setegid(own) < 0)
        return error_errno(err, "cannot open %s to a worker", order->folder);
    return 0;
}

static void remove_subfolders(const char *folder)
{
    SCOPED(string_list_clear) string_list names = {0};
    struct error ignored;
    folder_list(folder, &names, &ignored);
    LIST_EACH(name, names) {
        AUTO(free) char *path = xasprintf("%s/%s", folder, *name);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            folder_remove(path);
    }
}

/* A daemon that is not root cannot empty another user's folders. */
void confine_clean_up(const struct confine_order *order, const struct account *account)
{
    uid_t own = geteuid();
    if (account && setegid(account->gid) == 0 && seteuid(account->uid) == 0) {
        remove_subfolders(order->folder);
        if (seteuid(own) < 0)
            return;
    }
    if (order->tool)
        chmod(order->folder, 0700);
    else
        folder_remove(order->folder);
}
