/* The manifest may lie in a comment, and the same name may stand in several variants. So each place that looks right is
 * edited in turn, and the manifest is read again to see whether that was the one. */
#include "client/defaults.h"

#include "base/file.h"
#include "catalog/plugin.h"
#include "terminal/terminal.h"

#include <inttypes.h>
#include <sys/stat.h>

struct manifest_holder {
    const struct plugin_file *file;
    const struct setting *setting;
    bool is_comment;
    struct text bytes;
};

static void manifest_holder_clear(struct manifest_holder *holder)
{
    text_clear(&holder->bytes);
}

static bool has_value(const struct manifest_holder *holder, const struct text *bytes,
                      const struct param *wanted)
{
    SCOPED(text_clear) struct text plain = {0}, comment = {0};
    AUTO(manifest_free) struct manifest *manifest = NULL;
    const char *kernel = holder->setting->kernel, *slash = strchr(kernel, '/');
    AUTO(free) char *problem = xstrndup(kernel, slash ? slash - kernel : 0);
    struct error ignored;
    text_add_saved(&plain, text_string(bytes), bytes->length);
    if (holder->is_comment)
        manifest_from_comment(holder->file->format, text_string(&plain), &comment);
    const struct text *json = holder->is_comment ? &comment : &plain;
    if (!slash || manifest_parse(text_string(json), json->length, &manifest, &ignored) < 0)
        return false;
    const struct variant *variant = manifest_variant(manifest, problem, slash + 1);
    const struct param *found = variant ? params_find(&variant->params, wanted->name) : NULL;
    return found && found->value == wanted->value;
}

static bool set_value(struct manifest_holder *holder, const struct param *wanted)
{
    AUTO(free) char *key = xasprintf("\"%s\"", wanted->name);
    const char *start = text_string(&holder->bytes);
    for (const char *at = start; (at = strstr(at, key)); at++) {
        /* The manifest may be in a comment, whose next line starts with its mark. */
        const char *number = at + strlen(key) + strspn(at + strlen(key), " \t\r\n:#/*");
        size_t length = strspn(number, "0123456789+-.eE");
        if (!length)
            continue;
        SCOPED(text_clear) struct text edited = {0};
        text_printf(&edited, "%.*s%" PRId64 "%s", (int)(number - start), start, wanted->value,
                    number + length);
        if (has_value(holder, &edited, wanted)) {
            text_clear(&holder->bytes);
            text_add(&holder->bytes, edited.data);
            return true;
        }
    }
    return false;
}

static const char *manifest_path(const struct plugin_file *file)
{
    return file->manifest_read_from ?: file->code_path;
}

static int read_editable(const char *path, struct text *bytes, struct error *err)
{
    TRY(file_read(path, PLUGIN_LIMIT_BYTES, bytes, err));
    if (strlen(text_string(bytes)) != bytes->length)
        return error_set(err, ERROR_INVALID,
                         "%s is not UTF-8; save it so, or set the values by hand", path);
    return 0;
}

int defaults_check_file(const struct plugin_file *file, struct error *err)
{
    SCOPED(text_clear) struct text bytes = {0};
    return read_editable(manifest_path(file), &bytes, err);
}

int defaults_write(const struct plugin_file *file, const struct setting *setting, struct error *err)
{
    SCOPED(manifest_holder_clear)
    struct manifest_holder holder = {file, setting, !file->manifest_read_from};
    const char *path = manifest_path(file);
    AUTO(free) char *target = realpath(path, NULL); /* a link stays a link */
    struct stat status;
    size_t changed = 0;
    if (!target || stat(target, &status) < 0)
        return error_errno(err, "cannot open %s", path);
    TRY(read_editable(path, &holder.bytes, err));
    LIST_EACH(param, setting->variant_params) {
        if (has_value(&holder, &holder.bytes, param))
            continue;
        if (!set_value(&holder, param))
            return error_set(err, ERROR_INVALID, "%s gives %s no default for \"%s\"", path,
                             setting->kernel, param->name);
        changed++;
    }
    if (changed)
        TRY(file_replace(target, holder.bytes.data, holder.bytes.length, status.st_mode & 07777,
                         err));
    terminal_note(changed ? "wrote the winner to %s" : "%s has the winner already", path);
    return 0;
}
