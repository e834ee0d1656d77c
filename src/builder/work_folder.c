#include "builder/work_folder.h"

#include "base/file.h"
#include "source/device_code.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

/* For a variant on the cpu, in a run with no GPU. */
enum { USUAL_ARCHITECTURE = 80 };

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
    work->toolkit = work->order->uses_cuda ? toolkit_of(work->compiler) : NULL;
    if (work->toolkit && !options_choose_architecture(&work->order->options))
        work->ptx_architecture =
            nvcc_ptx_architecture(work->compiler, (int)work->order->architecture);
    inputs_begin(&work->inputs, work->product, path, work->toolkit, work->compiler);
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

void work_folder_start_command(const struct work_folder *work, string_list *command)
{
    int architecture = (int)work->order->architecture ?: USUAL_ARCHITECTURE;
    const char *own = architecture_suffix(architecture);
    *LIST_ADD(*command) = xstrdup(work->compiler);
    if (!work->toolkit)
        return;
    if (work->ptx_architecture)
        *LIST_ADD(*command) = xasprintf("-arch=compute_%d", work->ptx_architecture);
    else if (!options_choose_architecture(&work->order->options))
        *LIST_ADD(*command) = xasprintf("-gencode=arch=compute_%d%s,code=sm_%d%s", architecture,
                                        own, architecture, own);
    if (build_order_needs_line_info(work->order))
        *LIST_ADD(*command) = xstrdup("-lineinfo");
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
        char *word = *LIST_ADD(*command) = xstrdup(*option), *standard = strstr(word, "++11");
        if (standard && work->order->is_library &&
            strstr(word, "-std=")) /* describe.cuh needs C++14 */
            standard[strlen("++1")] = '4';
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

int work_folder_compile(struct work_folder *work, const char *name, const char *const *words,
                        struct error *err)
{
    SCOPED(string_list_clear) string_list command = {0};
    const string_list *options = &work->order->options;
    bool is_c = plugin_format_of(name) == FORMAT_C;
    work_folder_start_command(work, &command);
    command_add(&command, (const char *[]){"-MD", "-MF", "headers.d", NULL});
    if (!options_have(options, "-O", "--optimize"))
        *LIST_ADD(command) = xstrdup("-O3");
    if (!is_c && !options_have(options, "-std", "--std"))
        *LIST_ADD(command) = xstrdup("-std=c++17");
    if (plugin_format_of(name) == FORMAT_CU) /* as NVRTC does */
        command_add(&command, (const char *[]){"--pre-include", "stdint.h", NULL});
    if (is_c && !work->toolkit)
        command_add(&command, (const char *[]){"-x", "c", NULL});
    TRY(work_folder_add_options(work, "compile_options", options, &command, err));
    if (!is_c && work->order->is_library)
        *LIST_ADD(command) = xstrdup(work->toolkit ? "-Xcompiler=-frtti" : "-frtti");
    command_add(&command, words);
    *LIST_ADD(command) = xstrdup(name);
    TRY(work_folder_run(work, &command, "the source does not compile", err));
    inputs_add_listed(&work->inputs, "headers.d");
    inputs_add_folders(&work->inputs, options);
    return 0;
}
