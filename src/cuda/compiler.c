#include "cuda/compiler.h"

#include "base/asset.h"
#include "base/folder.h"
#include "cuda/library.h"
#include "source/bundle.h"
#include "source/device_code.h"

#include <dlfcn.h>
#include <libgen.h>
#include <nvrtc.h>
#include <unistd.h>

#define NVRTC_CALLS(X)           \
    X(nvrtcVersion)              \
    X(nvrtcGetErrorString)       \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcCreateProgram)        \
    X(nvrtcDestroyProgram)       \
    X(nvrtcAddNameExpression)    \
    X(nvrtcGetLoweredName)       \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)             \
    X(nvrtcGetPTXSize)           \
    X(nvrtcGetPTX)

#define AS_MEMBER(name) typeof(name) *name;
static struct nvrtc {
    NVRTC_CALLS(AS_MEMBER)
    int major;
    bool open;
} nvrtc;

struct compilation {
    const struct build_order *order;
    const char *source;
    struct build_product *product;
    int ptx_architecture; /* 0 unless the GPU is newer than NVRTC */
    char *header_folder;  /* of the stand-ins for C++ headers, if those are files */
};

#define LIBRARY_HEADER "kgauge_standard_library.cuh"

/* NVRTC has none of the host's headers. One stand-in serves all of these but the last. */
static const char *const standard_headers[] = {"assert.h",
                                               "cassert",
                                               "float.h",
                                               "cfloat",
                                               "limits.h",
                                               "climits",
                                               "math.h",
                                               "cmath",
                                               "stddef.h",
                                               "cstddef",
                                               "stdint.h",
                                               "cstdint",
                                               "stdio.h",
                                               "cstdio",
                                               "stdlib.h",
                                               "cstdlib",
                                               "string.h",
                                               "cstring",
                                               "stdbool.h",
                                               "cuda.h",
                                               "cuda_runtime.h",
                                               "cuda_runtime_api.h",
                                               "device_launch_parameters.h",
                                               LIBRARY_HEADER};

/* How the names of the toolkit's headers for device code start. */
static const char *const device_headers[] = {"cuda_fp",
                                             "cuda_bf",
                                             "cuda_pipeline",
                                             "cuda_awbarrier",
                                             "cuda/",
                                             "cub/",
                                             "cooperative_groups",
                                             "mma.h",
                                             "curand_kernel.h",
                                             "cuComplex.h",
                                             "math_constants.h",
                                             "vector_types.h",
                                             "nv/"};

/* NVRTC opens its built-ins by their bare name, which fails if it is off the loader's path. */
static void load_builtins(int major, int minor)
{
    Dl_info info;
    if (!dladdr(nvrtc.nvrtcVersion, &info))
        return;
    AUTO(free) char *library = xstrdup(info.dli_fname);
    AUTO(free)
    char *path = xasprintf("%s/libnvrtc-builtins.so.%d.%d", dirname(library), major, minor);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

int compiler_open(int driver_version, char **version, struct error *err)
{
#define AS_SYMBOL(name) {#name, offsetof(struct nvrtc, name), true},
    static const struct library_symbol symbols[] = {NVRTC_CALLS(AS_SYMBOL)};
    void *library;
    int major = 0, minor = 0;
    TRY(toolkit_open("nvrtc", driver_version, &library, err));
    TRY(library_bind(library, symbols, ARRAY_SIZE(symbols), &nvrtc, err));
    nvrtc.nvrtcVersion(&major, &minor);
    load_builtins(major, minor);
    nvrtc.major = major;
    nvrtc.open = true;
    *version = xasprintf("%d.%d", major, minor);
    return 0;
}

static int check(nvrtcResult result, struct error *err)
{
    if (result == NVRTC_SUCCESS)
        return 0;
    return error_set(err, ERROR_INTERNAL, "NVRTC: %s", nvrtc.nvrtcGetErrorString(result));
}

static void program_destroy(nvrtcProgram *program)
{
    if (*program)
        nvrtc.nvrtcDestroyProgram(program);
}

static int fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                 nvrtcResult (*get)(nvrtcProgram, char *), struct text *out, struct error *err)
{
    size_t size;
    TRY(check(get_size(program, &size), err));
    AUTO(free) char *bytes = xcalloc(size + 1, 1);
    TRY(check(get(program, bytes), err));
    text_clear(out);
    text_add_bytes(out, bytes, size);
    return 0;
}

/* The newest architecture that NVRTC knows below this one; or 0, if it knows this one or none below. */
static int find_ptx_architecture(int wanted)
{
    int count = 0, newest = 0;
    nvrtc.nvrtcGetNumSupportedArchs(&count);
    AUTO(free) int *known = xcalloc(count + 1, sizeof(*known));
    nvrtc.nvrtcGetSupportedArchs(known);
    for (int i = 0; i < count; i++)
        newest = known[i] <= wanted ? MAX(newest, known[i]) : newest;
    return newest == wanted ? 0 : newest;
}

static char *architecture_option(const struct compilation *compilation)
{
    int architecture = (int)compilation->order->architecture;
    if (compilation->ptx_architecture)
        return xasprintf("--gpu-architecture=compute_%d", compilation->ptx_architecture);
    return xasprintf("--gpu-architecture=sm_%d%s", architecture, architecture_suffix(architecture));
}

static bool is_cxx_header(const char *name)
{
    return !strchr(name, '.');
}

/* A header that NVRTC is handed in memory hides every file of its name, and CUDA 12.2's libcu++ includes
 * its own parts as "climits" and the like. So for CUDA 12 those stand-ins are files, in the last folder
 * of the include path. */
static int save_cxx_headers(struct compilation *compilation, const char *folder, struct error *err)
{
    const char *contents = asset_find("cuda/standard_headers.cuh")->data;
    compilation->header_folder = xasprintf("%s/standard", folder);
    for (size_t i = 0; i < ARRAY_SIZE(standard_headers); i++) {
        AUTO(free) char *path = xasprintf("%s/%s", compilation->header_folder, standard_headers[i]);
        if (is_cxx_header(standard_headers[i]))
            TRY(file_write(path, contents, strlen(contents), err));
    }
    return 0;
}

static void compilation_clear(struct compilation *compilation)
{
    if (compilation->header_folder)
        folder_remove(compilation->header_folder);
    free(compilation->header_folder);
}

static void list_options(const struct compilation *compilation, string_list *options)
{
    SCOPED(string_list_clear) string_list folders = {0};
    bool has_standard = false;
    LIST_EACH(option, compilation->order->options) {
        *LIST_ADD(*options) = xstrdup(*option);
        has_standard |= string_starts(*option, "-std") || string_starts(*option, "--std");
    }
    if (build_order_needs_line_info(compilation->order))
        *LIST_ADD(*options) = xstrdup("-lineinfo");
    if (!has_standard)
        *LIST_ADD(*options) = xstrdup("--std=c++17");
    *LIST_ADD(*options) = architecture_option(compilation);
    *LIST_ADD(*options) = xstrdup("--device-as-default-execution-space");
    *LIST_ADD(*options) = xstrdup("--pre-include=stdint.h");
    toolkit_include_folders(nvrtc.nvrtcVersion, &folders);
    LIST_EACH(folder, folders)
        *LIST_ADD(*options) = xasprintf("--include-path=%s", *folder);
    if (compilation->header_folder)
        *LIST_ADD(*options) = xasprintf("--include-path=%s", compilation->header_folder);
}

/* Whether the first complaint is of a name that is missing, as one that was left out would be. */
static bool complains_of_missing_name(const struct compilation *compilation)
{
    AUTO(free) char *complaint = build_log_complaint(compilation->product->log);
    return strstr(complaint, " is undefined") || strstr(complaint, "has no member") ||
           strstr(complaint, "must be a");
}

static int report_failure(const struct compilation *compilation, struct error *err)
{
    AUTO(free) char *complaint = build_log_complaint(compilation->product->log);
    return error_set(err, ERROR_INVALID, "the source does not compile: %s", complaint);
}

static int create(const struct compilation *compilation, const char *source, nvrtcProgram *program,
                  struct error *err)
{
    const char *names[ARRAY_SIZE(standard_headers)], *contents[ARRAY_SIZE(standard_headers)];
    int count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(standard_headers); i++)
        if (!compilation->header_folder || !is_cxx_header(standard_headers[i])) {
            names[count] = standard_headers[i];
            contents[count++] = asset_find("cuda/standard_headers.cuh")->data;
        }
    contents[count - 1] = asset_find("cuda/standard_library.cuh")->data;
    TRY(check(nvrtc.nvrtcCreateProgram(program, source, compilation->order->filename, count,
                                       contents, names),
              err));
    LIST_EACH(name, compilation->order->names)
        TRY(check(nvrtc.nvrtcAddNameExpression(*program, *name), err));
    return 0;
}

/* `code` is NULL for the source as it is. */
static int compile(struct compilation *compilation, const struct device_code *code,
                   struct error *err)
{
    SCOPED(program_destroy) nvrtcProgram program = NULL;
    SCOPED(string_list_clear) string_list options = {0};
    TRY(create(compilation, code ? code->source : compilation->source, &program, err));
    list_options(compilation, &options);
    if (code)
        *LIST_ADD(options) = xstrdup("--pre-include=" LIBRARY_HEADER);
    if (code && code->uses_traits)
        *LIST_ADD(options) = xstrdup("-DKGAUGE_TRAITS");
    nvrtcResult result =
        nvrtc.nvrtcCompileProgram(program, (int)options.count, (const char **)options.items);
    SCOPED(text_clear) struct text log = {0};
    TRY(fetch(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog, &log, err));
    string_replace(&compilation->product->log, text_take(&log));
    if (result != NVRTC_SUCCESS)
        return *compilation->product->log ? report_failure(compilation, err) : check(result, err);
    LIST_EACH(name, compilation->order->names) {
        const char *symbol;
        TRY(check(nvrtc.nvrtcGetLoweredName(program, *name, &symbol), err));
        string_map_set(&compilation->product->symbols, *name, symbol);
    }
    TRY(fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX, &compilation->product->ptx, err));
    if (compilation->ptx_architecture)
        return fetch(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX,
                     &compilation->product->image, err);
    return fetch(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN,
                 &compilation->product->image, err);
}

static bool has_header(const void *context, const char *name)
{
    const struct compilation *compilation = context;
    for (size_t i = 0; i < ARRAY_SIZE(standard_headers); i++)
        if (string_equal(name, standard_headers[i]))
            return true;
    for (size_t i = 0; i < ARRAY_SIZE(device_headers); i++)
        if (string_starts(name, device_headers[i]))
            return !string_starts(name, "cub/device/");
    LIST_EACH(option, compilation->order->options) {
        AUTO(free) char *path = xasprintf("%s/%s", strchr(*option, '/') ?: "", name);
        bool is_folder = string_starts(*option, "-I") || string_starts(*option, "--include-path");
        if (is_folder && access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static char *words_from_outside(const struct compilation *compilation)
{
    struct text words = {0};
    LIST_EACH(name, compilation->order->names)
        text_add_item(&words, *name);
    LIST_EACH(option, compilation->order->options)
        text_add_item(&words, *option);
    return text_take(&words);
}

/* NVRTC does not say which files it has read. The toolkit's headers change only with the library. */
static void note_inputs(const struct compilation *compilation)
{
    struct build_product *product = compilation->product;
    Dl_info library;
    if (dladdr(nvrtc.nvrtcVersion, &library)) {
        AUTO(free) char *stamp = file_stamp(library.dli_fname);
        string_map_set(&product->inputs, library.dli_fname, stamp);
    }
    LIST_EACH(option, compilation->order->options)
        product->has_unknown_inputs |= string_starts(*option, "-I") || strstr(*option, "-include");
    for (const char *at = compilation->source; (at = strstr(at, "include"));) {
        at += strlen("include");
        at += strspn(at, " \t");
        AUTO(free)
        char *name = *at == '"' || *at == '<' ? xstrndup(at + 1, strcspn(at + 1, "\">\n")) : NULL;
        product->has_unknown_inputs |=
            name && (access(name, F_OK) == 0 || string_starts(name, ".."));
    }
}

/* The source is first compiled as it is. Only if that fails is its host code left out. */
static int compile_either_way(struct compilation *compilation, struct error *err)
{
    if (compile(compilation, NULL, err) == 0)
        return 0;
    if (err->kind != ERROR_INVALID || strlen(compilation->source) > BUNDLE_LIMIT_BYTES)
        return -1;
    AUTO(free) char *words = words_from_outside(compilation);
    SCOPED(device_code_clear) struct device_code code = {words, has_header, compilation};
    device_code_extract(compilation->source, &code);
    if (!code.had_host_code)
        return -1;
    if (compile(compilation, &code, err) == 0)
        return 0;
    if (err->kind != ERROR_INVALID || !complains_of_missing_name(compilation))
        return -1;
    return error_suffix(err,
                        ". Host code was left out%s%.400s; if the kernels need any of that, send "
                        "the header along",
                        code.dropped.length ? ", and so were " : "", text_string(&code.dropped));
}

int compiler_run(const struct build_order *order, const char *source, const char *folder,
                 struct build_product *product, struct error *err)
{
    SCOPED(compilation_clear) struct compilation compilation = {order, source, product};
    if (!nvrtc.open)
        return error_set(err, ERROR_UNAVAILABLE, "NVRTC is not open");
    compilation.ptx_architecture = find_ptx_architecture((int)order->architecture);
    if (nvrtc.major == 12)
        TRY(save_cxx_headers(&compilation, folder, err));
    note_inputs(&compilation);
    return compile_either_way(&compilation, err);
}
