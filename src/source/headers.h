/* The local headers that a source reaches, each read once, and which of them count as the same. */
#pragma once

#include "base/digest.h"
#include "source/bundle.h"
#include "source/tokens.h"

/* A line that starts with #. A header may be pasted very often, so each is read only once. */
struct directive {
    struct token token;
    int depth_change; /* 1 for an #if of any kind, and -1 for an #endif */
    bool turns;       /* it ends one branch and starts the next */
    bool ends_branch; /* #else, #elif or #endif */
    bool is_pragma_once;
    bool is_looked_up;
    struct local_header *header; /* see headers_find() */
    char *answered; /* NULL, or its text with 1 for each __has_include of a local header */
};

struct local_header {
    char *path;
    bool searched; /* as the finder's `search` */
    char *text;    /* plain UTF-8; NULL if there is no such header */
    LIST(struct directive) directives;
    char digest[DIGEST_HEX_SIZE];
    bool has_once, has_guard; /* #pragma once; an #ifndef around the whole of it */
    bool guard_follows_once;
    struct local_header *original; /* see headers_original() */

    /* The bundler's, and kept in the original. */
    char key[DIGEST_HEX_SIZE]; /* its digest, unless another original has that */
    bool is_open, is_settled;
    size_t pastes;
};

typedef LIST(struct local_header *) header_list;

/* Start with just the finder. It owns every header that it gives. */
struct header_set {
    struct header_finder finder;
    void *by_path; /* a tsearch() tree */
    header_list originals;
};

void header_set_clear(struct header_set *set);

/* A file that is in no set, such as the source that includes the headers. `text` is plain UTF-8. */
struct local_header *header_new(const char *path, const char *text);
void header_free(struct local_header *header);
DEFINE_AUTO(struct local_header, header_free)

/* Sets the `header` and `answered` of one of `from`'s directives. They stay NULL unless the directive names a
 * header that the finder has. */
int headers_find(struct header_set *set, const struct local_header *from,
                 struct directive *directive, struct error *err);

/* The first header that this one counts as, which may be itself. */
struct local_header *headers_original(struct header_set *set, struct local_header *header);
