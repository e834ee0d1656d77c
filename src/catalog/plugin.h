/* One file and its manifest, checked and given an id. */
#pragma once

#include "model/job.h"
#include "source/bundle.h"

enum plugin_origin { ORIGIN_BUILTIN, ORIGIN_LIBRARY, ORIGIN_FOLDER, ORIGIN_UPLOAD };
extern const char *const plugin_origin_names[];

struct plugin {
    char id[DIGEST_HEX_SIZE];
    enum plugin_format format;
    char *filename;
    int64_t size_bytes;
    char *manifest_text; /* compact JSON */
    struct manifest *manifest;

    enum plugin_origin origin;
    int64_t added_ms; /* of two versions, the one added later is current */
    char *proposer;   /* the token that uploaded it, if no admin has; it is then never current */
    char *rejected;   /* why it may not run, when its file in a folder has turned bad */
};

typedef LIST(struct plugin *) plugin_list;

struct plugin_source {
    const char *filename; /* its extension gives the format; any folders are dropped */
    struct bytes file;
    struct bytes manifest;        /* if absent, it is in a comment of `commented` */
    struct bytes commented;       /* the source that a binary was built from; if absent, `file` */
    struct header_finder headers; /* of a .cu; all zeros if it has none */
};

/* Checks all that can be checked without other plugins. `contents` gets the file as it is to be
 * stored: a source becomes plain UTF-8, however it was saved, and takes in its headers. */
int plugin_read(const struct plugin_source *source, struct plugin **plugin, struct text *contents,
                struct error *err);

void plugin_free(struct plugin *plugin);
DEFINE_AUTO(struct plugin, plugin_free)
void plugin_list_clear(plugin_list *plugins);

/* Refuses a shared object that was built for another processor than this program's. */
int plugin_check_processor(const struct plugin *plugin, const struct text *contents,
                           struct error *err);

/* Adds the manifest in a source's `kgauge` comment to `manifest`, with all before it blanked so that
 * lines and columns stay true. Returns false if there is no such comment. */
bool manifest_from_comment(enum plugin_format format, const char *source, struct text *manifest);

/* Fails with the reason if it was rejected. */
int plugin_check_not_rejected(const struct plugin *plugin, struct error *err);

/* Fails unless one baseline could hold both. */
int plugin_check_names_differ(const struct plugin *a, const struct plugin *b, struct error *err);
