#include "catalog/plugin.h"

#include "base/file.h"
#include "model/argument.h"
#include "source/python_modules.h"
#include "source/tokens.h"

#include <elf.h>

const char *const plugin_origin_names[] = {"builtin", "library", "folder", "upload", NULL};

void plugin_free(struct plugin *plugin)
{
    if (!plugin)
        return;
    free(plugin->filename);
    free(plugin->manifest_text);
    manifest_free(plugin->manifest);
    free(plugin->proposer);
    free(plugin->rejected);
    free(plugin);
}

void plugin_list_clear(plugin_list *plugins)
{
    LIST_EACH(plugin, *plugins)
        plugin_free(*plugin);
    free(plugins->items);
    *plugins = (plugin_list){0};
}

static bool has_directive(const char *source, const char *directive)
{
    for (const char *at = source; (at = strstr(at, directive)); at++)
        if (at == source || strchr(" \t\n", at[-1]))
            return true;
    return false;
}

/* The format that the contents are in, or -1. Text that is not PTX is taken for CUDA. */
static int sniff_format(const struct text *contents)
{
    Elf64_Ehdr header;
    if (contents->length >= sizeof(header) && memcmp(contents->data, ELFMAG, SELFMAG) == 0) {
        memcpy(&header, contents->data, sizeof(header));
        return header.e_machine == EM_CUDA ? FORMAT_CUBIN
               : header.e_type == ET_DYN   ? FORMAT_SO
                                           : -1;
    }
    if (contents->length >= 16 && memcmp(contents->data, "\x50\xed\x55\xba", 4) == 0)
        return FORMAT_FATBIN;
    const char *text = text_string(contents);
    if (strlen(text) != contents->length)
        return -1;
    /* A source may quote PTX, or set a member named `version`, but it cannot start with this. */
    return string_starts(tokens_first(text).text, ".version") ? FORMAT_PTX : FORMAT_CU;
}

static bool is_binary(const struct text *contents)
{
    int format = sniff_format(contents);
    return format >= 0 && !plugin_formats[format].is_text;
}

static int check_contents(enum plugin_format format, const struct text *contents, struct error *err)
{
    const char *text = text_string(contents);
    if (strspn(text, " \t\n") == contents->length)
        return error_set(err, ERROR_INVALID, "the file is empty");
    int found = sniff_format(contents);
    if (found == (int)format || (found == FORMAT_CU && format_is_source(format)) ||
        (format == FORMAT_PTX && found == FORMAT_CU && has_directive(text, ".version")))
        return 0;
    if (found < 0 || found == FORMAT_CU)
        return error_set(err, ERROR_INVALID, "the name ends in .%s, but the contents are not %s",
                         plugin_format_names[format], plugin_formats[format].contents);
    return error_set(
        err, ERROR_INVALID, "the name ends in .%s, but the contents are %s; name it .%s",
        plugin_format_names[format], plugin_formats[found].contents, plugin_format_names[found]);
}

static int check_step_suits(const struct step *step, enum plugin_format format, struct error *err)
{
    const struct format_traits *traits = &plugin_formats[format];
    const char *extension = plugin_format_names[format];
    if ((step->launch || step->symbol) && !traits->has_kernels)
        return error_set(
            err, ERROR_INVALID,
            "a .%s takes \"call\" steps; \"%s\" is for a .cu, .cuh, .ptx, .cubin or .fatbin",
            extension, step->launch ? "launch" : "symbol");
    if (step->call && !traits->has_host_code)
        return error_set(err, ERROR_INVALID,
                         "a .%s takes \"launch\" steps; \"call\" is for a source file or a .so",
                         extension);
    if (traits->is_python ? step->returns.status : step->returns.buffers.count)
        return error_set(
            err, ERROR_INVALID,
            "returns: a Python function returns a list of outputs, and any other a \"status\"");
    LIST_EACH(argument, step->args)
        if (step->call && !format_is_source(format) && argument_has_bytes(argument))
            return error_set(
                err, ERROR_INVALID,
                "args[%td]: C passes a value by its type, so a .so cannot take \"bytes\"",
                argument - step->args.items);
    LIST_EACH(argument, step->args)
        if (step->call && !format_is_source(format) && argument->kind == ARGUMENT_SCALAR &&
            dtype_is_float(argument->type) && dtype_size(argument->type) < sizeof(float))
            return error_set(err, ERROR_INVALID,
                             "args[%td]: C has no portable way to pass a %s; pass an f32",
                             argument - step->args.items, dtype_names[argument->type]);
    return 0;
}

static int check_variant_suits(const struct variant *variant, enum plugin_format format,
                               struct error *err)
{
    const struct format_traits *traits = &plugin_formats[format];
    const char *extension = plugin_format_names[format];
    if (variant->defines.count && !traits->is_compiled)
        return error_set(err, ERROR_INVALID,
                         "\"defines\" needs a .cu or another source to compile, and this is a .%s",
                         extension);
    if (variant->runs_on == RUNS_ON_CPU && !traits->has_host_code)
        return error_set(err, ERROR_INVALID,
                         "only a source file or a .so can run on the cpu, and this is a .%s",
                         extension);
    if (variant->arrays && !traits->is_python)
        return error_set(err, ERROR_INVALID, "\"arrays\" is for a .py, and this is a .%s",
                         extension);
    if (variant->setup)
        TRY(check_step_suits(variant->setup, format, err));
    if (variant->teardown)
        TRY(check_step_suits(variant->teardown, format, err));
    LIST_EACH(step, variant->steps)
        TRY(check_step_suits(step, format, err));
    return 0;
}

static int check_manifest_suits(const struct plugin *plugin, struct error *err)
{
    const struct manifest *manifest = plugin->manifest;
    bool is_python = plugin_formats[plugin->format].is_python;
    const char *for_source = manifest->compile_options.count         ? "compile_options"
                             : manifest->link_options.count          ? "link_options"
                             : manifest->sources.count && !is_python ? "sources"
                                                                     : NULL;
    if (for_source && !plugin_formats[plugin->format].is_compiled)
        return error_set(err, ERROR_INVALID,
                         "\"%s\" needs a .cu or another source to compile, and this is a .%s",
                         for_source, plugin_format_names[plugin->format]);
    LIST_EACH(name, manifest->sources) {
        int format = plugin_format_of(*name);
        if (is_python && !path_stays_inside(*name))
            return error_set(err, ERROR_INVALID,
                             "sources: \"%.200s\" must be in the plugin's folder or below it",
                             *name);
        if (!is_python && (format < 0 || !plugin_formats[format].is_compiled || **name == '/'))
            return error_set(
                err, ERROR_INVALID,
                "sources: \"%.200s\" must be a .cu, .cuh, .c, .cc or .cpp, by its path "
                "from the plugin's folder",
                *name);
    }
    LIST_EACH(problem, manifest->problems)
        if (problem->kernelbench && !is_python)
            return error_set(err, ERROR_INVALID, "problem \"%s\": \"kernelbench\" is for a .py",
                             problem->name);
    LIST_EACH(variant, plugin->manifest->variants)
        if (check_variant_suits(variant, plugin->format, err) < 0)
            return error_prefix(err, "variant \"%s/%s\"", variant->problem, variant->name);
    return 0;
}

static int find_manifest(const struct plugin_source *source, enum plugin_format format,
                         struct text *manifest, struct error *err)
{
    if (source->manifest.data) {
        text_add_saved(manifest, source->manifest.data, source->manifest.length);
        return 0;
    }
    if (!source->commented.data && !plugin_formats[format].is_text)
        return error_set(err, ERROR_INVALID, "a .%s needs a manifest beside it",
                         plugin_format_names[format]);
    const struct bytes *saved = source->commented.data ? &source->commented : &source->file;
    SCOPED(text_clear) struct text plain = {0};
    text_add_saved(&plain, saved->data, saved->length);
    if (!manifest_from_comment(format, text_string(&plain), manifest))
        return error_set(err, ERROR_INVALID,
                         "there is no manifest; give one beside the file, or in a comment that "
                         "opens with the word kgauge");
    return 0;
}

/* The text that is kept and hashed is compact, so that the manifest's layout does not count. */
static int read_manifest(const struct plugin_source *source, struct plugin *plugin,
                         struct error *err)
{
    SCOPED(text_clear) struct text text = {0};
    AUTO(cJSON_Delete) cJSON *json = NULL;
    TRY(find_manifest(source, plugin->format, &text, err));
    /* The limit is on the text as it was given. The kept form can be longer, as \t becomes \u0009. */
    if (text.length > MANIFEST_LIMIT_BYTES)
        return error_set(err, ERROR_TOO_LARGE,
                         "manifest: the manifest is over the limit of %d bytes",
                         MANIFEST_LIMIT_BYTES);
    if (manifest_parse(text_string(&text), text.length, &plugin->manifest, err) < 0 ||
        check_manifest_suits(plugin, err) < 0 ||
        json_parse(text_string(&text), text.length, &json, err) < 0)
        return error_prefix(err, "manifest");
    plugin->manifest_text = json_to_string(json);
    return 0;
}

static int read_plugin(const struct plugin_source *source, struct plugin *plugin,
                       struct text *contents, struct error *err)
{
    int format = plugin_format_of(plugin->filename);
    if (format < 0)
        return error_set(err, ERROR_INVALID, "the name must end in " PLUGIN_EXTENSIONS);
    if (strlen(plugin->filename) > 255)
        return error_set(err, ERROR_INVALID, "the name is over the limit of 255 bytes");
    if (source->file.length > PLUGIN_LIMIT_BYTES)
        return error_set(err, ERROR_TOO_LARGE, "the file is over the limit of %d bytes",
                         PLUGIN_LIMIT_BYTES);
    plugin->format = format;
    text_add_bytes(contents, source->file.data, source->file.length);
    if (plugin_formats[format].is_text && !is_binary(contents)) {
        contents->length = 0;
        text_add_saved(contents, source->file.data, source->file.length);
        /* Tools that dump PTX from memory keep the string's terminator. */
        while (contents->length && !contents->data[contents->length - 1])
            contents->length--;
    }
    TRY(check_contents(format, contents, err));
    TRY(read_manifest(source, plugin, err));
    if (plugin_formats[format].is_compiled && source->headers.read) {
        AUTO(free) char *alone = text_take(contents);
        TRY(source_bundle(plugin->filename, alone, source->headers, BUNDLE_LIMIT_BYTES, contents,
                          err));
        TRY(units_add(&plugin->manifest->sources, source->headers, contents, err));
    }
    if (plugin_formats[format].is_python && source->headers.read)
        TRY(python_modules_add(&plugin->manifest->sources, source->headers, contents, err));
    plugin->size_bytes = (int64_t)contents->length;
    plugin_id(contents, plugin->manifest_text, plugin->id);
    return 0;
}

static const char *processor_name(unsigned machine)
{
    return machine == EM_X86_64    ? "x86-64"
           : machine == EM_AARCH64 ? "aarch64"
           : machine == EM_386     ? "32-bit x86"
           : machine == EM_ARM     ? "32-bit Arm"
           : machine == EM_PPC64   ? "64-bit PowerPC"
           : machine == EM_RISCV   ? "RISC-V"
                                   : "another processor";
}

int plugin_check_processor(const struct plugin *plugin, const struct text *contents,
                           struct error *err)
{
    extern const Elf64_Ehdr own_header __asm__("__ehdr_start");
    Elf64_Ehdr header;
    if (plugin->format != FORMAT_SO)
        return 0;
    memcpy(&header, contents->data, sizeof(header));
    if (header.e_machine == own_header.e_machine)
        return 0;
    return error_set(
        err, ERROR_INVALID,
        "%s is built for %s, and the daemon's machine is %s; upload the source, which is "
        "built there, or build it for %s",
        plugin->filename, processor_name(header.e_machine), processor_name(own_header.e_machine),
        processor_name(own_header.e_machine));
}

int plugin_read(const struct plugin_source *source, struct plugin **out, struct text *contents,
                struct error *err)
{
    AUTO(plugin_free) struct plugin *plugin = NEW(struct plugin);
    const char *name = source->filename;
    for (const char *separator; (separator = strpbrk(name, "/\\"));)
        name = separator + 1;
    plugin->filename = xstrdup(name);
    if (read_plugin(source, plugin, contents, err) < 0)
        return error_prefix(err, "%.255s", name);
    *out = STEAL(plugin);
    return 0;
}

int plugin_check_not_rejected(const struct plugin *plugin, struct error *err)
{
    if (plugin->rejected)
        return error_set(err, ERROR_INVALID, "the plugin %s was rejected: %s",
                         plugin->manifest->name, plugin->rejected);
    return 0;
}

int plugin_check_names_differ(const struct plugin *a, const struct plugin *b, struct error *err)
{
    if (!string_equal(a->manifest->name, b->manifest->name))
        return 0;
    return error_set(err, ERROR_INVALID,
                     "a baseline takes one version of %s, not two; %s (%.12s) and %s (%.12s) both "
                     "have that name",
                     a->manifest->name, a->filename, a->id, b->filename, b->id);
}
