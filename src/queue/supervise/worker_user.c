#include "queue/supervise/worker_user.h"

#include "base/account.h"
#include "base/file.h"
#include "base/folder.h"

#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static struct account chosen;

/* What the user must and must not be able to do, to paths in the data folder. */
static const struct rule {
    const char *path;
    int mode;
    bool allowed;
    const char *fault, *remedy;
} rules[] = {
    {"plugins", X_OK, true, "cannot reach",
     "; keep the data folder where that user can pass, such as under /var/lib"},
    {"", W_OK, false, "can write to", ""},
    {"plugins", W_OK, false, "can write to", ""},
    {"kgauge.db", R_OK, false, "can read", ""},
    {"admin.token", R_OK, false, "can read", ""},
};

static int check_rules(const struct account *account, const char *folder, struct error *err)
{
    TRY(account_become(account, err));
    for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        AUTO(free) char *path = xasprintf("%s/%s", folder, rule->path);
        if ((access(path, rule->mode) == 0) != rule->allowed)
            return error_set(err, ERROR_INVALID, "%s %s %s%s", account->name, rule->fault, path,
                             rule->remedy);
    }
    return 0;
}

/* Modes, ACLs and mounts all bear on access, so a child process becomes that user and tries each
 * path. */
static int try_as(const struct account *account, const char *folder, struct error *err)
{
    int ends[2], status = 0;
    if (pipe(ends) < 0)
        return error_errno(err, "cannot make a pipe");
    SCOPED(fd_close) int from_child = ends[0];
    pid_t child = fork();
    if (child == 0)
        _exit(check_rules(account, folder, err) < 0 ? 1 + fd_write_all(ends[1], err, sizeof(*err))
                                                    : 0);
    close(ends[1]);
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return error_errno(err, "cannot start a process");
    if (read(from_child, err, sizeof(*err)) == sizeof(*err))
        return -1;
    return status ? error_set(err, ERROR_INTERNAL, "the trial as that user died") : 0;
}

static bool is_capable(void)
{
    const uint32_t needed = 1U << CAP_SETUID | 1U << CAP_SETGID | 1U << CAP_KILL;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, held) == 0 && (held[0].effective & needed) == needed;
}

static int choose(const char *name, const struct store *store, struct error *err)
{
    SCOPED(account_clear) struct account account = {0};
    TRY(account_find(name, &account, err));
    if (account.uid == 0 || account.uid == geteuid())
        return error_set(err, ERROR_INVALID, "%s is %s, which protects nothing; name another",
                         account.name, account.uid ? "the daemon's own user" : "the superuser");
    if (!is_capable())
        return error_set(err, ERROR_FORBIDDEN,
                         "it needs root, or the capabilities CAP_SETUID, CAP_SETGID and CAP_KILL");
    TRY(store_admit_group(store, account.gid, err));
    TRY(try_as(&account, store_folder(store), err));
    chosen = account;
    account = (struct account){0};
    return 0;
}

int worker_user_choose(const char *name, const struct store *store, struct error *err)
{
    return choose(name, store, err) < 0 ? error_prefix(err, "--worker-user") : 0;
}

const char *worker_user_name(void)
{
    return chosen.name;
}

int worker_scratch_folder(char **out, struct error *err)
{
    AUTO(free) char *path = NULL;
    TRY(folder_make_temporary(&path, err));
    if (chosen.name && (chown(path, -1, chosen.gid) < 0 || chmod(path, 0770) < 0)) {
        error_format_errno(err, "cannot open %s to %s", path, chosen.name);
        rmdir(path);
        return -1;
    }
    *out = STEAL(path);
    return 0;
}
