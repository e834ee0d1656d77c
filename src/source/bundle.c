/* Conditions are not evaluated, so a guarded header is left out only where it is surely in already,
 * and is then called settled.
 *
 * A plugin's id is a digest of its bundle, so a source must always give the same one. In the usual way,
 * only an include under no #if settles a header. Headers that include each other under an #if are then
 * pasted a number of times that doubles with each. So a source that passes the limit in that way is
 * bundled again, and then a header also stays settled until the branch that included it ends. */
#include "source/bundle.h"

#include "base/file.h"
#include "source/headers.h"

#include <sys/stat.h>

struct bundler {
    struct header_set headers;
    struct text *out;
    size_t limit_bytes;
    bool settles_in_branches;
    int nesting;         /* how many headers are being added */
    header_list settled; /* in order, with a NULL where each open branch began */
};

struct paste {
    struct local_header *file;
    bool conditional; /* it was included under an #if */
    int guard_depth;  /* 1 if an #ifndef guards the whole of it */
    bool shifted;     /* a header has gone into it */
};

static int add_paste(struct bundler *bundler, struct paste paste, struct error *err);

void source_add_line_mark(struct text *out, int line, const char *path)
{
    text_printf(out, "#line %d \"", line);
    while (*path) {
        size_t ordinary = strcspn(path, "\"\\\n");
        text_add_bytes(out, path, ordinary);
        path += ordinary;
        if (*path) {
            text_add(out, *path == '"' ? "\\\"" : *path == '\\' ? "\\\\" : " ");
            path++;
        }
    }
    text_add(out, "\"");
}

static int add_header(struct bundler *bundler, struct local_header *header, bool conditional,
                      struct error *err)
{
    struct local_header *original = headers_original(&bundler->headers, header);
    if (original->is_open || original->is_settled)
        return 0;
    if (bundler->nesting >= BUNDLE_DEPTH_LIMIT)
        return error_set(err, ERROR_TOO_LARGE, "%s: includes nest over the limit of %d deep",
                         header->path, BUNDLE_DEPTH_LIMIT);
    if ((header->has_once || header->has_guard) && (!conditional || bundler->settles_in_branches)) {
        original->is_settled = true;
        *LIST_ADD(bundler->settled) = original;
    }
    if (header->has_once)
        text_printf(bundler->out, "#ifndef KGAUGE_ONCE_%.16s\n#define KGAUGE_ONCE_%.16s\n",
                    original->key, original->key);
    source_add_line_mark(bundler->out, 1, header->path);
    text_add(bundler->out, "\n");
    bool guarded =
        header->has_guard || (header->guard_follows_once && bundler->settles_in_branches);
    original->pastes++;
    original->is_open = true;
    bundler->nesting++;
    TRY(add_paste(bundler, (struct paste){header, conditional, guarded}, err));
    bundler->nesting--;
    original->is_open = false;
    text_add(bundler->out,
             header->has_once ? "\n\n#endif\n" : "\n\n"); /* it may end in a backslash */
    return 0;
}

static int too_large(const struct bundler *bundler, struct error *err)
{
    const struct local_header *most = NULL;
    LIST_EACH(header, bundler->headers.originals)
        most = !most || (*header)->pastes > most->pastes ? *header : most;
    error_format(err, ERROR_TOO_LARGE,
                 "with its headers, the source is over the limit of %zu bytes",
                 bundler->limit_bytes);
    if (!most || most->pastes < 2)
        return -1;
    return error_suffix(err, "; %s is pasted %zu times, so %s", most->path, most->pastes,
                        most->has_once || most->has_guard ? "include it once above every #if"
                                                          : "give it a #pragma once");
}

static int add_directive(struct bundler *bundler, struct paste *paste, struct directive *directive,
                         bool conditional, struct error *err)
{
    TRY(headers_find(&bundler->headers, paste->file, directive, err));
    struct local_header *header = directive->header;
    const struct token *token = &directive->token;
    bool dropped = header || (bundler->nesting && directive->is_pragma_once);
    if (header)
        TRY(add_header(bundler, header, conditional, err));
    if (directive->answered)
        text_add(bundler->out, directive->answered);
    else if (!dropped)
        text_add_bytes(bundler->out, token->text, token->length);
    paste->shifted |= header != NULL;
    /* A #line in a branch that is not taken has no effect, so each branch's end needs one too. */
    if (dropped || (paste->shifted && directive->ends_branch)) {
        text_add(bundler->out, dropped ? "" : "\n");
        source_add_line_mark(bundler->out, token->line + 1, paste->file->path);
    }
    return header && bundler->out->length > bundler->limit_bytes ? too_large(bundler, err) : 0;
}

/* `before` is how many branches of its file are open before the directive. */
static void follow_branches(struct bundler *bundler, const struct directive *directive, int before)
{
    header_list *settled = &bundler->settled;
    int after = before + directive->depth_change;
    bool turns = after > 0 && directive->turns;
    if (turns || (after < before && before > 0))
        while (settled->count && settled->items[--settled->count])
            settled->items[settled->count]->is_settled = false;
    if (turns || (after > before && after > 0))
        *LIST_ADD(*settled) = NULL;
}

static int add_paste(struct bundler *bundler, struct paste paste, struct error *err)
{
    const char *copied = paste.file->text;
    int depth = -paste.guard_depth;
    LIST_EACH(directive, paste.file->directives) {
        if (bundler->settles_in_branches)
            follow_branches(bundler, directive, depth);
        depth += directive->depth_change;
        text_add_bytes(bundler->out, copied, directive->token.text - copied);
        copied = directive->token.text + directive->token.length;
        TRY(add_directive(bundler, &paste, directive, paste.conditional || depth > 0, err));
    }
    text_add(bundler->out, copied);
    return 0;
}

static int add_source(struct bundler bundler, const char *filename, const char *source,
                      struct error *err)
{
    AUTO(header_free) struct local_header *file = header_new(filename, source);
    int status = add_paste(&bundler, (struct paste){file}, err);
    header_set_clear(&bundler.headers);
    free(bundler.settled.items);
    return status;
}

int source_bundle(const char *filename, const char *source, struct header_finder finder,
                  size_t limit_bytes, struct text *bundle, struct error *err)
{
    if (strlen(source) > limit_bytes) { /* its tokens would take many times that */
        text_add(bundle, source);
        return 0;
    }
    size_t start = bundle->length;
    struct bundler bundler = {{finder}, bundle, limit_bytes};
    int status = add_source(bundler, filename, source, err);
    if (bundle->length <= limit_bytes)
        return status;
    bundle->data[bundle->length = start] = '\0';
    bundler.settles_in_branches = true;
    return add_source(bundler, filename, source, err);
}

static int read_in(const struct header_folders *folders, const char *folder, const char *path,
                   struct text *saved, struct error *err)
{
    struct stat status;
    AUTO(free) char *full = xasprintf("%s%s", folder, path);
    string_list_add_once(folders->tried, full);
    if (stat(full, &status) < 0 || !S_ISREG(status.st_mode))
        return error_set(err, ERROR_NOT_FOUND, "%s does not exist", full);
    return file_read(full, BUNDLE_LIMIT_BYTES, saved, err);
}

int header_read_from_folders(void *context, const char *path, bool search, struct text *saved,
                             struct error *err)
{
    const struct header_folders *folders = context;
    const char *source = folders->source_path;
    AUTO(free) char *own = xstrndup(source, path_name(source) - source);
    int status = search ? error_set(err, ERROR_NOT_FOUND, "there is no header %s", path)
                        : read_in(folders, own, path, saved, err);
    /* A header that was found in a search folder has its neighbours there. */
    for (size_t i = 0; folders->search && i < folders->search->count; i++) {
        AUTO(free) char *folder = xasprintf("%s/", folders->search->items[i]);
        if (status < 0 && err->kind == ERROR_NOT_FOUND)
            status = read_in(folders, folder, path, saved, err);
    }
    return status;
}
