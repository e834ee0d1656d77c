#include "client/plugin_file.h"

#include "base/file.h"
#include "source/units.h"

#include <unistd.h>

static const char *extension_of(const char *path)
{
    return strrchr(path_name(path), '.') ?: strchr(path, '\0');
}

char *manifest_path_beside(const char *path)
{
    return xasprintf("%.*s.json", (int)(extension_of(path) - path), path);
}

char *path_stem(const char *path)
{
    return xstrndup(path_name(path), extension_of(path) - path_name(path));
}

bool names_plugin_file(const char *operand)
{
    int format = plugin_format_of(operand);
    bool may_be_kernel =
        format >= 0 && plugin_formats[format].is_often_a_part && strchr(operand, '/');
    return (format >= 0 && !may_be_kernel) ||
           (*extension_of(operand) && access(operand, F_OK) == 0);
}

void plugin_file_clear(struct plugin_file *file)
{
    text_clear(&file->contents);
    text_clear(&file->manifest);
    string_list_clear(&file->inputs);
}

static int read_input(struct plugin_file *file, const char *path, size_t limit_bytes, bool is_text,
                      struct text *contents, struct error *err)
{
    *LIST_ADD(file->inputs) = xstrdup(path);
    return (is_text ? file_read_text : file_read)(path, limit_bytes, contents, err);
}

/* Checked here so that the error names the right file. The daemon knows only the plugin's name. */
static int check_syntax(const char *path, const struct text *manifest, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *json = NULL;
    if (json_parse(text_string(manifest), manifest->length, &json, err) < 0)
        return error_prefix(err, "%s", path);
    return 0;
}

static int read_manifest_at(struct plugin_file *file, const char *path, struct error *err)
{
    TRY(read_input(file, path, MANIFEST_LIMIT_BYTES, true, &file->manifest, err));
    return check_syntax(path, &file->manifest, err);
}

static int read_manifest(struct plugin_file *file, const char *source, struct error *err)
{
    if (file->manifest_path)
        return read_manifest_at(file, file->manifest_path, err);
    AUTO(free) char *lower = manifest_path_beside(file->path);
    AUTO(free) char *upper = xasprintf("%.*sJSON", (int)(strlen(lower) - strlen("json")), lower);
    if (read_manifest_at(file, access(upper, F_OK) == 0 ? upper : lower, err) == 0)
        return 0;
    if (err->kind != ERROR_NOT_FOUND)
        return -1;
    bool commented =
        plugin_formats[file->format].is_text && manifest_from_comment(source, &file->manifest);
    return commented ? check_syntax(file->path, &file->manifest, err) : 0;
}

static int check_contents(const struct plugin_file *file, struct error *err)
{
    if (!file->contents.length)
        return error_set(err, ERROR_INVALID, "%s is empty", file->path);
    if (plugin_formats[file->format].is_compiled &&
        strlen(file->contents.data) != file->contents.length)
        return error_set(err, ERROR_INVALID,
                         "%s holds a NUL byte, so it is not source; save it as UTF-8, or if it is "
                         "compiled, name it .cubin, .fatbin or .so",
                         file->path);
    return 0;
}

/* Whatever else is wrong with the manifest is for the daemon to say. */
static int add_sources(struct plugin_file *file, struct header_finder finder, struct error *err)
{
    SCOPED(string_list_clear) string_list names = {0};
    AUTO(cJSON_Delete) cJSON *json = NULL;
    struct error ignored;
    json_parse(text_string(&file->manifest), file->manifest.length, &json, &ignored);
    JSON_EACH(name, json_get(json, "sources"))
        string_list_add_once(&names, cJSON_GetStringValue(name));
    for (size_t i = 0; file->further_sources && i < file->further_sources->count; i++)
        string_list_add_once(&names, file->further_sources->items[i]);
    return units_add(&names, finder, &file->contents, err) < 0 ? error_prefix(err, "%s", file->path)
                                                               : 0;
}

int plugin_file_read(struct plugin_file *file, struct error *err)
{
    file->format = plugin_format_of(file->path);
    if (file->format < 0)
        return error_set(err, ERROR_INVALID,
                         "%s is not a plugin: the name must end in " PLUGIN_EXTENSIONS, file->path);
    TRY(read_input(file, file->path, PLUGIN_LIMIT_BYTES, plugin_formats[file->format].is_text,
                   &file->contents, err));
    TRY(check_contents(file, err));
    if (!file->ignore_manifest)
        TRY(read_manifest(file, text_string(&file->contents), err));
    if (!plugin_formats[file->format].is_compiled)
        return 0;
    AUTO(free) char *source = text_take(&file->contents);
    struct header_folders folders = {file->path, file->include_folders, &file->inputs};
    struct header_finder finder = {header_read_from_folders, &folders};
    TRY(source_bundle(path_name(file->path), source, finder, &file->contents, err));
    return add_sources(file, finder, err);
}

int plugin_file_check_manifest(const struct plugin_file *file, struct error *err)
{
    if (!file->manifest.length)
        return error_set(err, ERROR_INVALID,
                         "%s has no manifest; draft one with kgauge init, or enter a known problem "
                         "with --problem",
                         file->path);
    return 0;
}

int plugin_file_upload(struct client *client, const struct plugin_file *file, cJSON **plugin,
                       struct error *err)
{
    TRY(plugin_file_check_manifest(file, err));
    const struct form_part parts[] = {
        {"file", path_name(file->path), {text_string(&file->contents), file->contents.length}},
        {"manifest", NULL, {file->manifest.data, file->manifest.length}},
        {0},
    };
    return client_ask(client, &(struct client_request){"POST", "/plugins", .parts = parts}, plugin,
                      err);
}
