#include "builder/inputs.h"

#include "base/file.h"

#include <ctype.h>
#include <sys/stat.h>

enum { RULE_LIMIT_BYTES = 16 << 20 };

static bool is_within(const char *path, const char *folder)
{
    return folder && string_starts(path, folder) && path[strlen(folder)] == '/';
}

static bool changed_since(const char *path, struct timespec start)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (status.st_ctim.tv_sec != start.tv_sec ? status.st_ctim.tv_sec > start.tv_sec
                                                  : status.st_ctim.tv_nsec >= start.tv_nsec);
}

static void stamp(const struct build_inputs *inputs, const char *path)
{
    AUTO(free) char *stamped = file_stamp(path);
    string_map_set(&inputs->product->inputs, path, stamped);
}

/* A file that was saved during the build may have been read either way. */
static void add_input(const struct build_inputs *inputs, const char *path)
{
    struct build_product *product = inputs->product;
    product->has_unknown_inputs |= string_starts(path, "..");
    if (*path != '/' || is_within(path, inputs->folder))
        return;
    stamp(inputs, path);
    product->has_unknown_inputs |= changed_since(path, inputs->start);
    AUTO(free) char *real = realpath(path, NULL);
    product->has_users_inputs |=
        !real || !(is_within(real, "/usr/include") || is_within(real, "/usr/lib") ||
                   is_within(real, "/lib") || is_within(real, inputs->toolkit));
}

void inputs_begin(struct build_inputs *inputs, struct build_product *product, const char *folder,
                  const char *toolkit, const char *compiler)
{
    *inputs =
        (struct build_inputs){product, folder, string_equal(toolkit, "/usr") ? NULL : toolkit};
    clock_gettime(CLOCK_REALTIME_COARSE, &inputs->start); /* which is the clock of files */
    stamp(inputs, compiler);
}

/* In a rule, a backslash joins lines or keeps a space in a name. It ends with its first blank line. */
void inputs_add_listed(const struct build_inputs *inputs, const char *rule_file)
{
    SCOPED(text_clear) struct text rule = {0}, name = {0};
    struct error ignored;
    inputs->product->has_unknown_inputs |=
        file_read(rule_file, RULE_LIMIT_BYTES, &rule, &ignored) < 0;
    text_add(&rule, "\n\n");
    const char *end = strstr(rule.data, "\n\n");
    for (const char *c = strchr(rule.data, ':') ?: end; c <= end; c++) {
        if (!isspace((unsigned char)*c) || (*c == ' ' && c[-1] == '\\')) {
            text_add_bytes(&name, c, *c != '\\');
            continue;
        }
        add_input(inputs, text_string(&name));
        text_clear(&name);
    }
}

void inputs_add_folders(const struct build_inputs *inputs, const string_list *options)
{
    LIST_EACH(option, *options) {
        const char *path = strchr(*option, '/');
        struct stat status;
        if (path && (stat(path, &status) < 0 || S_ISDIR(status.st_mode)))
            stamp(inputs, path);
    }
}
