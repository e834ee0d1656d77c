/* The user's folder of recordings. Data files are named for their contents, so recordings share them. They are moved in
 * before the manifest that names them, so a recording is whole or absent, however the command ends. */
#include "base/folder.h"

#include "client/recording.h"
#include "model/manifest.h"
#include "record/record.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOL_PREFIX ".recording-"

/* A spool stays locked while its command lives. */
static void remove_abandoned_spools(const struct output_folder *folder)
{
    SCOPED(string_list_clear) string_list names = {0};
    struct error none;
    folder_list(folder->path, &names, &none);
    LIST_EACH(name, names) {
        AUTO(free) char *path = xasprintf("%s/%s", folder->path, *name);
        SCOPED(fd_close)
        int fd = string_starts(*name, SPOOL_PREFIX)
                     ? open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
        if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0)
            folder_remove(path);
    }
}

static int make_spool(struct output_folder *folder, struct error *err)
{
    AUTO(free) char *whole = realpath(folder->path, NULL);
    AUTO(free) char *spool = xasprintf("%s/" SPOOL_PREFIX "XXXXXX", whole ?: folder->path);
    if (!mkdtemp(spool))
        return error_errno(err, "cannot write in %s", folder->path);
    folder->spool = STEAL(spool);
    folder->spool_fd = open(folder->spool, O_DIRECTORY | O_CLOEXEC);
    flock(folder->spool_fd, LOCK_EX);
    AUTO(free) char *data = spool_path(folder->spool, DATA_FOLDER, "");
    return folder_make(data, 0700, err);
}

int output_folder_open(struct output_folder *folder, struct error *err)
{
    folder->is_new = access(folder->path, F_OK) < 0;
    TRY(folder_make(folder->path, 0777, err));
    folder->fd = open(folder->path, O_DIRECTORY | O_CLOEXEC);
    if (folder->fd < 0)
        return error_errno(err, "cannot record into %s", folder->path);
    flock(folder->fd, LOCK_EX);
    remove_abandoned_spools(folder);
    int status = make_spool(folder, err);
    flock(folder->fd, LOCK_UN);
    return status;
}

void output_folder_close(struct output_folder *folder)
{
    if (folder->spool)
        folder_remove(folder->spool);
    if (folder->is_new)
        rmdir(folder->path); /* if nothing was kept */
    free(folder->spool);
    fd_close(&folder->spool_fd);
    fd_close(&folder->fd);
}

/* Adds the paths that a recording names. Returns false if it is not one, or cannot be read. */
static bool list_named(const char *path, string_list *named)
{
    AUTO(cJSON_Delete) cJSON *json = NULL;
    struct error none;
    if (json_read_file(path, MANIFEST_LIMIT_BYTES, &json, &none) < 0)
        return false;
    SCOPED(named_file_list_clear) named_file_list files = recording_files(json);
    LIST_EACH(file, files)
        *LIST_ADD(*named) = xstrdup(file->path->valuestring);
    return manifest_is_recording(json);
}

static int move_files(const struct output_folder *folder, struct chosen_launch *launch,
                      struct error *err)
{
    SCOPED(named_file_list_clear) named_file_list files = recording_files(launch->manifest);
    AUTO(free) char *data = xasprintf("%s/" DATA_FOLDER, folder->path);
    TRY(folder_make(data, 0777, err));
    LIST_EACH(file, files) {
        const char *path = file->path->valuestring;
        struct stat status;
        renameat(folder->spool_fd, path, folder->fd,
                 path); /* an earlier recording may have taken it along */
        if (fstatat(folder->fd, path, &status, 0) < 0)
            return error_set(err, ERROR_INTERNAL, "cannot move its files into %s", data);
        launch->size_bytes += status.st_size;
    }
    return folder_flush(data, err);
}

static int keep(const struct output_folder *folder, struct chosen_launch *launch,
                string_list *replaced, struct error *err)
{
    AUTO(free)
    char *path =
        xasprintf("%s%s%s.json", folder->path, *path_name(folder->path) ? "/" : "", launch->name);
    SCOPED(text_clear) struct text text = {0};
    if (access(path, F_OK) == 0 && !list_named(path, replaced))
        return error_set(
            err, ERROR_CONFLICT,
            "%s is there already, and is not a recording; move it, or choose another --output",
            path);
    json_print_indented(launch->manifest, &text);
    TRY(move_files(folder, launch, err));
    TRY(file_replace(path, text.data, text.length, 0644, err));
    launch->path = STEAL(path);
    return 0;
}

/* Only files that kgauge named are removed, and only if no manifest in the folder mentions them. */
static void remove_unused(const struct output_folder *folder, string_list *replaced)
{
    SCOPED(string_list_clear) string_list names = {0};
    struct error unsure;
    if (!replaced->count || folder_list(folder->path, &names, &unsure) < 0)
        return;
    LIST_EACH(name, names) {
        SCOPED(text_clear) struct text text = {0};
        AUTO(free) char *path = xasprintf("%s/%s", folder->path, *name);
        if (!strcasestr(*name, ".json") ||
            file_read_text(path, MANIFEST_LIMIT_BYTES, &text, &unsure) < 0)
            continue;
        LIST_EACH(file, *replaced)
            if (*file && strstr(text_string(&text), path_name(*file)))
                free(STEAL(*file));
    }
    LIST_EACH(path, *replaced)
        if (*path && string_starts(*path, DATA_FOLDER "/") &&
            path_name(*path) == *path + sizeof(DATA_FOLDER) && is_digest_name(path_name(*path)))
            unlinkat(folder->fd, *path, 0);
}

/* A gate reads it; see recordings_check_current(). */
static int write_last_run(const struct output_folder *folder, const struct kernel_tally *tally,
                          struct error *err)
{
    SCOPED(text_clear) struct text text = {0};
    AUTO(free) char *path = xasprintf("%s/" LAST_RUN_FILE, folder->path);
    text_add(&text, "# What the last kgauge record made here.\n");
    EACH_LAUNCH(launch, tally)
        text_printf(&text, "%s %s\n", launch->path ? "kept" : "failed",
                    launch->path ? path_name(launch->path) : launch->name);
    return file_replace(path, text.data, text.length, 0644, err);
}

int output_folder_keep(const struct output_folder *folder, struct kernel_tally *tally,
                       struct error *err)
{
    SCOPED(string_list_clear) string_list replaced = {0}, recordings = {0};
    size_t kept = 0;
    flock(folder->fd, LOCK_EX);
    EACH_LAUNCH(launch, tally) {
        if (launch->manifest && keep(folder, launch, &replaced, err) < 0)
            launch->failure = xstrdup(err->message);
        kept += launch->path != NULL;
    }
    remove_unused(folder, &replaced);
    if (!recordings_in(folder->path, &recordings))
        return 0;
    tally->older_recordings = recordings.count - MIN(kept, recordings.count);
    return write_last_run(folder, tally, err);
}
