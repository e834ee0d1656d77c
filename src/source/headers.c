/* One header can be reached by several paths, and a finder cannot say which are one file. So two count
 * as the same when they have the same text, and so in turn have all the headers that they include. */
#include "source/headers.h"

#include <search.h>

/* Only links that lead round in a circle give so many pairs of headers to compare. */
enum { PAIR_LIMIT = 1024 };

void header_free(struct local_header *header)
{
    if (!header)
        return;
    free(header->path);
    free(header->text);
    LIST_EACH(directive, header->directives)
        free(directive->answered);
    free(header->directives.items);
    free(header);
}

static void free_tree_item(void *header)
{
    header_free(header);
}

void header_set_clear(struct header_set *set)
{
    tdestroy(set->by_path, free_tree_item);
    free(set->originals.items);
}

/* The path of `name` as seen from the file at `from`, with . and .. resolved where they can be. */
static char *header_path(const char *from, const char *name)
{
    const char *slash = strrchr(from, '/');
    AUTO(free) char *joined = xasprintf("%.*s/%s", slash ? (int)(slash - from) : 0, from, name);
    SCOPED(string_list_clear) string_list parts = {0};
    for (char *rest = joined, *part; (part = strsep(&rest, "/\\"));) {
        if (string_equal(part, "..") && parts.count &&
            !string_equal(parts.items[parts.count - 1], ".."))
            free(parts.items[--parts.count]);
        else if (*part && !string_equal(part, "."))
            *LIST_ADD(parts) = xstrdup(part);
    }
    struct text path = {0};
    LIST_EACH(part, parts)
        text_printf(&path, "%s%s", path.length ? "/" : "", *part);
    return text_take(&path);
}

static bool directive_is_pragma_once(const struct token *token)
{
    if (!directive_is(token, "pragma"))
        return false;
    SCOPED(tokens_clear) struct tokens words = tokens_of_directive(token);
    return token_is(words.first + 1, "once");
}

static int depth_change(const struct token *token)
{
    return directive_is(token, "if ifdef ifndef") - directive_is(token, "endif");
}

static bool is_guarded(struct range range)
{
    if (!directive_is(range.first, "ifndef") || !directive_is(range.first + 1, "define"))
        return false;
    int depth = 0;
    TOKEN_EACH(token, range) {
        depth += depth_change(token);
        if (depth == 0 || (depth == 1 && directive_is(token, "else elif")))
            return token + 1 == range.end;
    }
    return false;
}

static void read_directives(struct local_header *header, struct range range)
{
    TOKEN_EACH(token, range) {
        if (token->kind != TOKEN_DIRECTIVE)
            continue;
        struct directive directive = {
            .token = *token,
            .depth_change = depth_change(token),
            .turns = directive_is(token, "else elif elifdef elifndef"),
            .ends_branch = directive_is(token, "else elif endif"),
            .is_pragma_once = directive_is_pragma_once(token),
        };
        header->has_once |= directive.is_pragma_once;
        *LIST_ADD(header->directives) = directive;
    }
}

struct local_header *header_new(const char *path, const char *text)
{
    struct local_header *header = NEW(struct local_header);
    header->path = xstrdup(path);
    if (!text)
        return header;
    digest_hex(text, strlen(text), header->digest);
    header->text = source_with_plain_spaces(text);
    SCOPED(tokens_clear) struct tokens tokens = tokens_read(header->text);
    read_directives(header, (struct range){tokens.first, tokens.end});
    header->has_guard = is_guarded((struct range){tokens.first, tokens.end});
    header->guard_follows_once = directive_is_pragma_once(tokens.first) &&
                                 is_guarded((struct range){tokens.first + 1, tokens.end});
    return header;
}

static int compare_paths(const void *left, const void *right)
{
    const struct local_header *a = left, *b = right;
    return a->searched - b->searched ?: strcmp(a->path, b->path);
}

static int read_once(struct header_set *set, const char *path, bool search,
                     struct local_header **header, struct error *err)
{
    SCOPED(text_clear) struct text saved = {0};
    struct local_header **known =
        tfind(&(struct local_header){(char *)path, search}, &set->by_path, compare_paths);
    if (known) {
        *header = *known;
        return 0;
    }
    bool found = set->finder.read(set->finder.context, path, search, &saved, err) == 0;
    if (!found && err->kind != ERROR_NOT_FOUND)
        return -1;
    SCOPED(text_clear) struct text plain = {0};
    text_add_saved(&plain, text_string(&saved), saved.length);
    *header = header_new(path, found ? text_string(&plain) : NULL);
    (*header)->searched = search;
    tsearch(*header, &set->by_path, compare_paths);
    return 0;
}

static int find_named(struct header_set *set, const struct local_header *from, const char *name,
                      bool quoted, struct local_header **header, struct error *err)
{
    for (int search = !quoted; name && *name != '/' && search <= 1 && !*header; search++) {
        AUTO(free) char *path = header_path(search ? "" : from->path, name);
        struct local_header *tried = NULL;
        TRY(read_once(set, path, search, &tried, err));
        *header = tried->text ? tried : NULL;
    }
    return 0;
}

/* The daemon's compiler has no local header as a file, so its own answer to __has_include would be no. */
static int answer_has_include(struct header_set *set, const struct local_header *from,
                              struct directive *directive, struct error *err)
{
    SCOPED(tokens_clear) struct tokens words = tokens_of_directive(&directive->token);
    SCOPED(text_clear) struct text answered = {0};
    const char *copied = directive->token.text;
    TOKEN_EACH(word, words) {
        if (!token_is(word, "__has_include") || !token_is(word + 1, "(") || word[1].span < 2)
            continue;
        struct local_header *header = NULL;
        const char *start = word[2].text, *close = word[1 + word[1].span].text;
        AUTO(free) char *name = xstrndup(start + 1, strcspn(start + 1, "\">)\n"));
        TRY(find_named(set, from, strchr("\"<", *start) ? name : NULL, *start == '"', &header,
                       err));
        if (header) {
            text_printf(&answered, "%.*s 1 ", (int)(word->text - copied), copied);
            copied = close + 1;
        }
        word += 1 + word[1].span;
    }
    if (!answered.length)
        return 0;
    text_add_bytes(&answered, copied, directive->token.text + directive->token.length - copied);
    directive->answered = text_take(&answered);
    return 0;
}

int headers_find(struct header_set *set, const struct local_header *from,
                 struct directive *directive, struct error *err)
{
    if (directive->is_looked_up)
        return 0;
    bool quoted = false;
    AUTO(free) char *name = directive_header(&directive->token, &quoted);
    TRY(name ? find_named(set, from, name, quoted, &directive->header, err)
             : answer_has_include(set, from, directive, err));
    directive->is_looked_up = true;
    return 0;
}

/* `pairs` has those that are being compared or were found the same, two by two. */
static bool are_same(struct header_set *set, struct local_header *a, struct local_header *b,
                     header_list *pairs)
{
    if (!a || !b || !string_equal(a->digest, b->digest))
        return a == b;
    /* A compiler skips the second of two with one #ifndef, whatever that would include. */
    if (string_equal(a->path, b->path) || a->has_guard || a->guard_follows_once ||
        pairs->count / 2 >= PAIR_LIMIT)
        return true;
    for (size_t i = 0; i < pairs->count; i += 2)
        if (pairs->items[i] == a && pairs->items[i + 1] == b)
            return true;
    *LIST_ADD(*pairs) = a;
    *LIST_ADD(*pairs) = b;
    for (size_t i = 0; i < a->directives.count; i++) {
        struct directive *in_a = &a->directives.items[i], *in_b = &b->directives.items[i];
        struct error ignored; /* it comes again when the header is pasted */
        if (headers_find(set, a, in_a, &ignored) < 0 || headers_find(set, b, in_b, &ignored) < 0 ||
            !are_same(set, in_a->header, in_b->header, pairs))
            return false;
    }
    return true;
}

struct local_header *headers_original(struct header_set *set, struct local_header *header)
{
    size_t same_texts = 0;
    for (size_t i = 0; i < set->originals.count && !header->original; i++) {
        struct local_header *other = set->originals.items[i];
        header_list pairs = {0};
        same_texts += string_equal(other->digest, header->digest);
        header->original = are_same(set, other, header, &pairs) ? other : NULL;
        free(pairs.items);
    }
    if (header->original)
        return header->original;
    AUTO(free) char *numbered = xasprintf("%s %zu", header->digest, same_texts);
    memcpy(header->key, header->digest, DIGEST_HEX_SIZE);
    if (same_texts)
        digest_hex(numbered, strlen(numbered), header->key);
    return header->original = *LIST_ADD(set->originals) = header;
}
