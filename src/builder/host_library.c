/* The library exports only its entry points, and the linker drops whatever those do not reach. So a main()
 * may stay, with all that it calls in files that were not sent. */
#include "builder/host_library.h"

#include "base/file.h"
#include "builder/entry_points.h"
#include "builder/libraries.h"
#include "source/tokens.h"

static const char exports[] = "{ global: kgauge_*; local: *; };\n";

static void add_toolkit_libraries(const struct work_folder *work, string_list *command)
{
    LIST_EACH(unit, work->units) {
        SCOPED(tokens_clear) struct tokens tokens = tokens_read(unit->text);
        TOKEN_EACH(token, tokens) {
            bool quoted;
            AUTO(free) char *header = directive_header(token, &quoted);
            if (header)
                libraries_add(work->toolkit, header, command);
        }
    }
}

static int compile_unit(struct work_folder *work, size_t unit, const char *entry_points,
                        string_list *objects, struct error *err)
{
    AUTO(free) char *name = NULL;
    TRY(work_folder_write(work, unit, entry_points, &name, err));
    const char *object = *LIST_ADD(*objects) = xasprintf("%s.o", name);
    /* The entry points are GNU C, which a source's own -pedantic -Werror would refuse. */
    const char *lenient = work->toolkit ? NULL : "-Wno-error";
    return work_folder_compile(work, name,
                               (const char *[]){"-c", "-fPIC", "-ffunction-sections",
                                                "-fdata-sections", "-o", object, lenient, NULL},
                               err);
}

/* A library must be found again when the product is loaded. */
static void add_load_paths(const struct work_folder *work, const string_list *options,
                           string_list *command)
{
    LIST_EACH(option, *options)
        if (string_starts(*option, "-L/"))
            *LIST_ADD(*command) = xasprintf("%s-rpath=%s", work->toolkit ? "-Xlinker=" : "-Wl,",
                                            *option + strlen("-L"));
}

/* A C function's parameters are read from its definition, which must be the one that is compiled. */
static int preprocess_c(struct work_folder *work, unit_list *units, struct error *err)
{
    LIST_EACH(unit, work->units) {
        SCOPED(text_clear) struct text plain = {0};
        AUTO(free) char *name = NULL;
        if (plugin_format_of(unit->name) == FORMAT_C) {
            size_t logged = work->log.length;
            TRY(work_folder_write(work, unit - work->units.items, "", &name, err));
            TRY(work_folder_compile(work, name, (const char *[]){"-E", "-P", "-o", "plain.i", NULL},
                                    err));
            if (file_read("plain.i", BUILD_LIMIT_BYTES / 4, &plain, err) < 0)
                return error_prefix(err, "%s, with its headers and macros expanded", unit->name);
            if (work->log.data) /* compiling repeats its warnings */
                work->log.data[work->log.length = logged] = '\0';
        }
        *LIST_ADD(*units) =
            (struct source_unit){xstrdup(unit->name), xstrdup(plain.data ?: unit->text)};
    }
    return 0;
}

/* Options such as -fopenmp and -rdc=true are for the linker as well as the compiler. */
static int link_objects(struct work_folder *work, const string_list *objects, struct error *err)
{
    SCOPED(string_list_clear) string_list command = {0};
    const struct build_order *order = work->order;
    TRY(file_replace("exports.map", exports, strlen(exports), 0600, err));
    work_folder_start_command(work, &command);
    command_add(&command, (const char *[]){"-shared", "-o", "plugin.so", NULL});
    *LIST_ADD(command) =
        xasprintf("%s--gc-sections,--as-needed,--no-undefined,--version-script=exports.map,"
                  "--dependency-file=libraries.d",
                  work->toolkit ? "-Xlinker=" : "-Wl,");
    TRY(work_folder_add_options(work, "compile_options", &order->options, &command, err));
    LIST_EACH(object, *objects)
        *LIST_ADD(command) = xstrdup(*object);
    TRY(work_folder_add_options(work, "link_options", &order->link_options, &command, err));
    if (work->toolkit)
        add_toolkit_libraries(work, &command);
    command_add(&command, (const char *[]){"-lm", "-lpthread", NULL});
    add_load_paths(work, &order->options, &command);
    add_load_paths(work, &order->link_options, &command);
    if (work_folder_run(work, &command, "the source does not link", err) < 0)
        return error_suffix(
            err,
            "; list the files that it needs in \"sources\", and the libraries in \"link_options\"");
    inputs_add_listed(&work->inputs, "libraries.d");
    inputs_add_folders(&work->inputs, &order->link_options);
    return 0;
}

int host_library_build(struct work_folder *work, struct error *err)
{
    SCOPED(string_list_clear) string_list endings = {0}, objects = {0};
    SCOPED(units_clear) unit_list readable = {0};
    TRY(preprocess_c(work, &readable, err));
    TRY(entry_points_write(work->order, &readable, &endings, &work->product->symbols, err));
    for (size_t unit = 0; unit < work->units.count; unit++)
        TRY(compile_unit(work, unit, endings.items[unit], &objects, err));
    TRY(link_objects(work, &objects, err));
    return file_read("plugin.so", PLUGIN_LIMIT_BYTES, &work->product->image, err);
}
