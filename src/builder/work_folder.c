#include "builder/work_folder.h"

#include "base/file.h"
#include "source/device_code.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>

/* For a variant on the cpu, in a run with no GPU. */
enum { USUAL_ARCHITECTURE = 80 };

static void note_input(struct work_folder *work, const char *path)
{
    AUTO(free) char *stamp = file_stamp(path);
    string_map_set(&work->product->inputs, path, stamp);
}

static enum compiler choose_compiler(const struct work_folder *work)
{
    bool all_c = true;
    LIST_EACH(unit, work->units)
        all_c &= plugin_format_of(unit->name) == FORMAT_C;
    return work->order->uses_cuda ? COMPILER_NVCC : all_c ? COMPILER_C : COMPILER_CXX;
}

int work_folder_open(struct work_folder *work, const char *path, const char *file,
                     struct error *err)
{
    units_split(work->order->filename, file, &work->units);
    LIST_EACH(unit, work->units) {
        char *plain = source_without_bindings(unit->text);
        if (plain)
            string_replace(&unit->text, plain);
        work->has_device_launches |= source_launches_from_device(unit->text);
    }
    TRY(tool_find(choose_compiler(work), &work->compiler, err));
    note_input(work, work->compiler);
    AUTO(free) char *real = work->order->uses_cuda ? realpath(work->compiler, NULL) : NULL;
    work->toolkit = real ? xstrdup(dirname(dirname(real))) : NULL;
    if (chdir(path) < 0)
        return error_errno(err, "cannot build in %s", path);
    setenv("TMPDIR", path, true);
    setenv("LC_ALL", "C", true);
    return 0;
}

void work_folder_clear(struct work_folder *work)
{
    string_replace(&work->product->log, text_take(&work->log));
    units_clear(&work->units);
    free(work->compiler);
    free(work->toolkit);
}

/* The file's own name is a user's text, so only its plain letters go into a command. They show in the
 * linker's messages, and #line gives the compiler's the true name. */
int work_folder_write(const struct work_folder *work, size_t unit, const char *ending, char **name,
                      struct error *err)
{
    const struct source_unit *source = &work->units.items[unit];
    const char *own = path_name(source->name);
    int format = MAX(plugin_format_of(own), 0);
    SCOPED(text_clear) struct text text = {0}, stem = {0};
    for (const char *c = own; *c && *c != '.' && stem.length < 64; c++)
        text_add_bytes(&stem, isalnum((unsigned char)*c) ? c : "_", 1);
    *name = xasprintf("%s_%zu.%s", text_string(&stem), unit,
                      plugin_formats[format].is_cuda_source ? "cu" : plugin_format_names[format]);
    source_add_line_mark(&text, 1, source->name);
    text_printf(&text, "\n%s\n\n%s", source->text, ending);
    SCOPED(fd_close) int fd = open(*name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || fd_write_all(fd, text.data, text.length) < 0)
        return error_errno(err, "cannot save the source for its compiler");
    return 0;
}

void command_add(string_list *command, const char *const *words)
{
    for (; *words; words++)
        *LIST_ADD(*command) = xstrdup(*words);
}

/* From Hopper on, the `a` target adds the chip's own instructions, such as wgmma. */
void work_folder_start_command(const struct work_folder *work, string_list *command)
{
    int architecture = (int)work->order->architecture ?: USUAL_ARCHITECTURE;
    const char *own = architecture >= 90 ? "a" : "";
    *LIST_ADD(*command) = xstrdup(work->compiler);
    if (!work->toolkit)
        return;
    *LIST_ADD(*command) =
        xasprintf("-gencode=arch=compute_%d%s,code=sm_%d%s", architecture, own, architecture, own);
    command_add(command,
                (const char *[]){"-forward-unknown-to-host-compiler", "-Wno-deprecated-gpu-targets",
                                 work->has_device_launches ? "-rdc=true" : NULL, NULL});
}

/* nvcc starts its own helpers through a shell, and does not quote all that it passes on. */
int work_folder_add_options(const struct work_folder *work, const char *field,
                            const string_list *options, string_list *command, struct error *err)
{
    LIST_EACH(option, *options) {
        const char *odd = *option;
        while (isalnum((unsigned char)*odd) || (*odd && strchr("_=+,./:@%-", *odd)))
            odd++;
        if (*odd && work->toolkit)
            return error_set(
                err, ERROR_INVALID,
                "%s: \"%.200s\" has a character that nvcc would pass to a shell; give each word "
                "as an option of its own, and define such a macro in the source",
                field, *option);
        *LIST_ADD(*command) = xstrdup(*option);
    }
    return 0;
}

int work_folder_run(struct work_folder *work, const string_list *command, const char *what,
                    struct error *err)
{
    size_t before = work->log.length;
    if (tool_run(command, &work->log, err) == 0)
        return 0;
    if (err->kind != ERROR_INVALID || work->log.length == before)
        return error_prefix(err, "%s", what);
    AUTO(free) char *complaint = build_log_complaint(work->log.data + before);
    return error_set(err, ERROR_INVALID, "%s: %s", what, complaint);
}

/* The file is a rule for make, in which a backslash joins lines or keeps a space in a name. */
static void note_headers(struct work_folder *work, const char *rule_file)
{
    SCOPED(text_clear) struct text rule = {0}, name = {0};
    struct error ignored;
    work->product->has_unknown_inputs |= file_read(rule_file, 16 << 20, &rule, &ignored) < 0;
    text_add(&rule, "\n");
    for (const char *c = strchr(rule.data, ':') ?: ""; *c; c++) {
        if (!isspace((unsigned char)*c) || (*c == ' ' && c[-1] == '\\')) {
            text_add_bytes(&name, c, *c != '\\');
            continue;
        }
        AUTO(free)
        char *path =
            name.length && (*name.data == '/' || *name.data == '.') ? realpath(name.data, NULL)
                                                                    : NULL;
        if (path && !(work->toolkit && string_starts(path, work->toolkit)))
            note_input(work, path);
        text_clear(&name);
    }
}

static bool has_option(const string_list *options, const char *short_form, const char *long_form)
{
    LIST_EACH(option, *options)
        if (string_starts(*option, short_form) || string_starts(*option, long_form))
            return true;
    return false;
}

int work_folder_compile(struct work_folder *work, const char *name, const char *const *words,
                        struct error *err)
{
    SCOPED(string_list_clear) string_list command = {0};
    const string_list *options = &work->order->options;
    bool is_c = plugin_format_of(name) == FORMAT_C;
    work_folder_start_command(work, &command);
    command_add(&command, (const char *[]){"-MMD", "-MF", "headers.d", NULL});
    if (!has_option(options, "-O", "--optimize"))
        *LIST_ADD(command) = xstrdup("-O3");
    if (!is_c && !has_option(options, "-std", "--std"))
        *LIST_ADD(command) = xstrdup("-std=c++17");
    if (is_c && !work->toolkit)
        command_add(&command, (const char *[]){"-x", "c", NULL});
    TRY(work_folder_add_options(work, "compile_options", options, &command, err));
    command_add(&command, words);
    *LIST_ADD(command) = xstrdup(name);
    TRY(work_folder_run(work, &command, "the source does not compile", err));
    note_headers(work, "headers.d");
    return 0;
}
