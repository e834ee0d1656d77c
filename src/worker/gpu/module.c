/* Loads a plugin's module, compiling it if it is source, and finds its kernels. */
#include "base/demangle.h"
#include "cuda/compiler.h"
#include "cuda/entry.h"
#include "cuda/fatbin.h"
#include "cuda/instrument.h"
#include "cuda/variables.h"
#include "model/expr.h"
#include "worker/gpu/gpu.h"
#include "worker/program/channel.h"

#include <inttypes.h>

enum { LOG_LIMIT_BYTES = 16384 };

/* A .cu has one for each set of defines and kernel names; any other plugin has one. A failure is
 * kept too, so that a sweep does not compile a broken source at every point. */
struct module {
    char *key;
    CUmodule handle, instrumented;
    entry_list entries;
    struct compilation compilation;
    char *log;
    struct error failure;
};

static int load_image(const void *image, CUmodule *module, char **log, struct error *err)
{
    char errors[LOG_LIMIT_BYTES] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers
    void *values[] = {errors, (void *)(sizeof(errors) - 1)};
    CUresult result =
        driver.cuModuleLoadDataEx(module, image, ARRAY_SIZE(options), options, values);
    if (driver_check(result, "the module does not load", err) == 0)
        return 0;
    if (*errors)
        string_replace(log, xstrdup(errors));
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return error_suffix(err,
                            "; the PTX is newer than the driver, so upload the .cu or a .cubin");
    if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
        return error_suffix(err, "; build it for this GPU's architecture");
    return *errors ? error_suffix(err, ": %.*s", (int)strcspn(errors, "\n"), errors) : -1;
}

int gpu_load_image(const void *image, CUmodule *module, struct error *err)
{
    AUTO(free) char *log = NULL;
    return load_image(image, module, &log, err);
}

static int describe_function(CUfunction function, entry_list *entries, struct error *err)
{
    const char *symbol;
    size_t offset, size;
    CU(cuFuncLoad, function);
    CU(cuFuncGetName, &symbol, function);
    struct kernel_entry *entry = entries_add(entries, symbol, strlen(symbol));
    while (driver.cuFuncGetParamInfo(function, entry->parameters.count, &offset, &size) ==
           CUDA_SUCCESS)
        LIST_ADD(entry->parameters)->size = size;
    return 0;
}

static int list_from_driver(struct module *module, struct error *err)
{
    unsigned count;
    if (!driver.cuFuncGetParamInfo || !driver.cuModuleEnumerateFunctions)
        return error_set(
            err, ERROR_UNAVAILABLE,
            "a driver before CUDA 12.4 cannot list the kernels of a compressed fatbin, "
            "so their arguments cannot be checked; build it with -Xfatbin=-compress=false, or "
            "upload the .cubin or .ptx");
    CU(cuModuleGetFunctionCount, &count, module->handle);
    AUTO(free) CUfunction *functions = xcalloc(count, sizeof(CUfunction));
    if (count)
        CU(cuModuleEnumerateFunctions, functions, count, module->handle);
    for (unsigned i = 0; i < count; i++)
        TRY(describe_function(functions[i], &module->entries, err));
    return 0;
}

static int load_binary(struct program *program, struct module *module, struct error *err)
{
    const struct text *image = &program->plugin->image;
    TRY(load_image(image->data, &module->handle, &module->log, err));
    entries_from_binary(image->data, image->length, &module->entries);
    return module->entries.count ? 0 : list_from_driver(module, err);
}

int gpu_open_compiler(struct device_info *info, struct error *err)
{
    static const char remedy[] = "install the CUDA toolkit's NVRTC, or set KGAUGE_NVRTC to the "
                                 "library's path; or upload a .ptx, .cubin or .so instead of a .cu";
    AUTO(free) char *version = NULL;
    if (compiler_open(driver.version, &version, err) < 0) {
        feature_set(&info->features, "nvrtc", err->message, remedy);
        return error_suffix(err, "; %s", remedy);
    }
    feature_set(&info->features, "nvrtc", NULL, NULL);
    string_map_set(&info->versions, "nvrtc", version);
    return 0;
}

static int compile(struct program *program, struct module *module, struct error *err)
{
    struct compilation *compilation = &module->compilation;
    compilation->source = program->plugin->image.data;
    compilation->filename = program->plugin->source->filename ?: "plugin.cu";
    compilation->architecture = (int)params_find(&program->names, "compute_capability")->value;
    channel_stage("compiling");
    TRY(gpu_open_compiler(&program->device->info, err));
    int status = compiler_run(compilation, err);
    module->log = xstrndup(text_string(&compilation->log), LOG_LIMIT_BYTES);
    /* A name that NVRTC does not know may be a typo, or short for one in a namespace. Without the
     * names, the source's own errors or its list of kernels will tell. */
    if (status < 0 && compilation->names.count) {
        string_list_clear(&compilation->names);
        status = compiler_run(compilation, err);
        if (status < 0)
            string_replace(&module->log, xstrndup(text_string(&compilation->log), LOG_LIMIT_BYTES));
    }
    TRY(status);
    TRY(entries_from_ptx(compilation->ptx.data, &module->entries, err));
    return load_image(compilation->cubin.data, &module->handle, &module->log, err);
}

static int load_ptx(struct program *program, struct module *module, struct error *err)
{
    const char *ptx = program->plugin->image.data;
    TRY(load_image(ptx, &module->handle, &module->log, err));
    return entries_from_ptx(ptx, &module->entries, err);
}

static int compiled_ptx(const struct program *program, const struct module *module, char **ptx,
                        struct error *err)
{
    *ptx = xstrdup(text_string(&module->compilation.ptx));
    return 0;
}

static int own_ptx(const struct program *program, const struct module *module, char **ptx,
                   struct error *err)
{
    *ptx = xstrdup(text_string(&program->plugin->image));
    return 0;
}

static int carried_ptx(const struct program *program, const struct module *module, char **ptx,
                       struct error *err)
{
    const struct text *image = &program->plugin->image;
    int capability = (int)params_find(&program->names, "compute_capability")->value;
    return fatbin_ptx(image->data, image->length, capability, ptx, err);
}

/* One for each format that has kernels. */
static const struct module_loader {
    /* Sets the module's handle and entries. */
    int (*load)(struct program *, struct module *, struct error *);
    /* The loaded module's PTX, which the caller frees. */
    int (*ptx)(const struct program *, const struct module *, char **ptx, struct error *);
} loaders[] = {
    [FORMAT_CU] = {compile, compiled_ptx},
    [FORMAT_PTX] = {load_ptx, own_ptx},
    [FORMAT_CUBIN] = {load_binary, carried_ptx},
    [FORMAT_FATBIN] = {load_binary, carried_ptx},
};

static const struct module_loader *loader_of(const struct program *program)
{
    return &loaders[program->plugin->source->format];
}

void gpu_unload(struct loaded_plugin *plugin)
{
    LIST_EACH(item, plugin->modules) {
        struct module *module = *item;
        if (module->handle)
            driver.cuModuleUnload(module->handle);
        if (module->instrumented)
            driver.cuModuleUnload(module->instrumented);
        entries_clear(&module->entries);
        compilation_clear(&module->compilation);
        free(module->key);
        free(module->log);
        free(module);
    }
    plugin->modules.count = 0;
}

static int describe_compilation(const struct program *program, struct compilation *compilation,
                                struct text *key, struct error *err)
{
    LIST_EACH(option, program->plugin->manifest->compile_options)
        *LIST_ADD(compilation->options) = xstrdup(*option);
    LIST_EACH(define, program->variant->defines) {
        int64_t value;
        TRY(expr_evaluate(define->value, &program->names, &value, err));
        *LIST_ADD(compilation->options) = xasprintf("-D%s=%" PRId64, define->name, value);
        text_printf(key, "%s=%" PRId64 "\n", define->name, value);
    }
    LIST_EACH(action, program->actions) {
        const char *name = (*action)->step->launch;
        if (!name || string_starts(name, "_Z") || string_list_has(&compilation->names, name))
            continue;
        *LIST_ADD(compilation->names) = xstrdup(name);
        text_printf(key, "%s\n", name);
    }
    return 0;
}

static int get_module(struct program *program, struct module **out, struct error *err)
{
    SCOPED(compilation_clear) struct compilation compilation = {0};
    SCOPED(text_clear) struct text key = {0};
    if (plugin_formats[program->plugin->source->format].is_compiled)
        TRY(describe_compilation(program, &compilation, &key, err));
    LIST_EACH(known, program->plugin->modules)
        if (string_equal((*known)->key, text_string(&key))) {
            *out = *known;
            return 0;
        }
    struct module *module = *out = *LIST_ADD(program->plugin->modules) = NEW(struct module);
    *module = (struct module){text_take(&key), .compilation = compilation};
    compilation = (struct compilation){0};
    if (loader_of(program)->load(program, module, &module->failure) < 0 && module->handle)
        driver.cuModuleUnload(STEAL(module->handle));
    return 0;
}

static const char *lowered_name(const struct compilation *compilation, const char *name)
{
    for (size_t i = 0; i < compilation->symbols.count; i++)
        if (string_equal(compilation->names.items[i], name))
            return compilation->symbols.items[i];
    return name;
}

/* Once the last kernel is found, since one step may set a variable for another. */
static void find_unset_variables(struct program *program, const struct module *module)
{
    SCOPED(string_list_clear) string_list entries = {0};
    SCOPED(string_list_clear) string_list symbols = {0};
    AUTO(free) char *ptx = NULL;
    struct error no_ptx;
    LIST_EACH(action, program->actions) {
        if ((*action)->step->launch && !(*action)->symbol)
            return;
        string_list_add_once(&entries, (*action)->symbol);
    }
    if (loader_of(program)->ptx(program, module, &ptx, &no_ptx) == 0)
        ptx_unset_variables(ptx, &entries, &symbols);
    else
        cubin_unset_constants(program->plugin->image.data, program->plugin->image.length, &symbols);
    LIST_EACH(symbol, symbols)
        *LIST_ADD(program->unset_variables) = demangle(*symbol);
}

int gpu_find_kernel(struct program *program, struct action *action, struct error *err)
{
    struct module *module;
    const struct kernel_entry *entry = NULL;
    CUfunction function;
    TRY(get_module(program, &module, err));
    program->compile_log = module->log;
    if (!module->handle)
        return error_set(err, module->failure.kind, "%s", module->failure.message);
    TRY(entries_find(&module->entries, lowered_name(&module->compilation, action->step->launch),
                     &entry, err));
    TRY(entry_check_arguments(entry, action->step, err));
    CU(cuModuleGetFunction, &function, module->handle, entry->symbol);
    if (module->compilation.names.count == 0 && module->compilation.cubin.length)
        program->compile_log = module->compilation.log.data; /* not the names' failed attempt */
    action->kernel = function;
    action->symbol = entry->symbol;
    find_unset_variables(program, module);
    return 0;
}

static int instrument(const struct program *program, struct module *module, struct error *err)
{
    AUTO(free) char *ptx = NULL;
    SCOPED(text_clear) struct text copy = {0};
    TRY(loader_of(program)->ptx(program, module, &ptx, err));
    TRY(ptx_instrument(ptx, driver.version, &copy, err));
    return gpu_load_image(copy.data, &module->instrumented, err);
}

int gpu_load_instrumented(struct program *program, CUmodule *copy, struct error *err)
{
    struct module *module;
    TRY(get_module(program, &module, err));
    if (!module->instrumented)
        TRY(instrument(program, module, err));
    *copy = module->instrumented;
    return 0;
}
