#include "client/git.h"

#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start(const char *const *argv, int output)
{
    pid_t pid = -1;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int failure = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure ? -1 : pid;
}

/* What `git status` prints with these two arguments, after a newline; NULL if it fails. */
static char *git_status(const char *folder, const char *first, const char *second)
{
    int ends[2], status = -1;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    pid_t pid = start((const char *[]){"git", "--no-optional-locks", "--literal-pathspecs", "-C",
                                       folder, "status", "--porcelain=v2", first, second, NULL},
                      ends[1]);
    close(ends[1]);
    SCOPED(text_clear) struct text output = {0};
    text_add(&output, "\n");
    char chunk[4096];
    for (ssize_t count; (count = read(ends[0], chunk, sizeof(chunk))) > 0;)
        text_add_bytes(&output, chunk, count);
    close(ends[0]);
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0 ? text_take(&output) : NULL;
}

/* The value of a header of `git status`. It is NULL where git has a word in brackets instead, as
 * for a detached head. */
static char *header_value(const char *status, const char *header)
{
    const char *line = strstr(status, header), *value = line ? line + strlen(header) : "(";
    return *value == '(' ? NULL : xstrndup(value, strcspn(value, "\n"));
}

/* CI checks out a commit and not a branch, and names the branch in a variable. */
static const char *branch_in_ci(void)
{
    static const char *const names[] = {"GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return value;
    }
    return NULL;
}

static bool lists_files(const char *status)
{
    for (const char *line = status; line && (line = strchr(line, '\n')); line++)
        if (line[1] && line[1] != '#')
            return true;
    return false;
}

static void add_tag(cJSON *tags, const char *name, const char *value)
{
    if (value && !json_get(tags, name))
        cJSON_AddStringToObject(tags, name, value);
}

void git_add_tags(const char *file, cJSON *tags)
{
    AUTO(free) char *copy = xstrdup(file ?: ".");
    const char *folder = dirname(copy);
    AUTO(free) char *status = git_status(folder, "--branch", "--untracked-files=no");
    AUTO(free) char *commit = status ? header_value(status, "\n# branch.oid ") : NULL;
    if (!commit)
        return;
    AUTO(free) char *branch = header_value(status, "\n# branch.head ");
    /* Other untracked files change nothing, but if this one is, the commit does not describe it. */
    AUTO(free) char *own = file ? git_status(folder, "--", path_name(file)) : NULL;
    add_tag(tags, "commit", commit);
    add_tag(tags, "branch", branch ?: branch_in_ci());
    add_tag(tags, "dirty", lists_files(status) || lists_files(own) ? "true" : "false");
}
