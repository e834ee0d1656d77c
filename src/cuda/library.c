#include "cuda/library.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>
#include <dlfcn.h>
#include <libgen.h>

enum { OLDEST_MAJOR = 12 };

static void add_matches(string_list *paths, const char *root, const char *pattern)
{
    AUTO(free) char *full = xasprintf("%s/%s", root, pattern);
    paths_add_matches(paths, full);
}

static void add_toolkit_matches(string_list *paths, const char *pattern)
{
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), KGAUGE_CUDA_ROOT,
                           "/usr/local/cuda",   "/usr/local/cuda-*", "/opt/cuda"};
    for (size_t i = 0; i < ARRAY_SIZE(roots); i++)
        if (roots[i] && *roots[i])
            add_matches(paths, roots[i], pattern);
}

void toolkit_folders(string_list *folders)
{
    add_toolkit_matches(folders, ".");
}

static void *open_major(const char *name, int major)
{
    SCOPED(string_list_clear) string_list paths = {0};
    *LIST_ADD(paths) = xasprintf("lib%s.so.%d", name, major);
    AUTO(free)
    char *pattern = xasprintf("{lib64,lib,extras/CUPTI/lib64,targets/*/lib}/%s", paths.items[0]);
    add_toolkit_matches(&paths, pattern);
    LIST_EACH(path, paths) {
        void *library = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
        if (library)
            return library;
    }
    return NULL;
}

int toolkit_open(const char *name, int driver_version, void **library, struct error *err)
{
    AUTO(free) char *variable = xasprintf("KGAUGE_%s", name);
    for (char *c = variable; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    const char *path = getenv(variable);
    if (path && *path) {
        *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        return *library ? 0 : error_set(err, ERROR_UNAVAILABLE, "%s: %s", variable, dlerror());
    }
    int newest = MAX(driver_version / 1000, OLDEST_MAJOR);
    for (int major = newest; major >= OLDEST_MAJOR; major--) {
        *library = open_major(name, major);
        if (*library)
            return 0;
    }
    return error_set(err, ERROR_UNAVAILABLE,
                     "lib%s.so.%d is not on the loader's path or in a CUDA toolkit", name, newest);
}

char *toolkit_program(const char *name)
{
    SCOPED(string_list_clear) string_list found = {0};
    AUTO(free) char *pattern = xasprintf("bin/%s", name);
    add_toolkit_matches(&found, pattern);
    return found.count ? xstrdup(found.items[0]) : NULL;
}

void toolkit_include_folders(const void *symbol_in_library, string_list *folders)
{
    static const char header[] = "include/cuda_fp16.h";
    SCOPED(string_list_clear) string_list found = {0};
    Dl_info info;
    /* The library's own toolkit comes first, since headers must suit the compiler. */
    if (dladdr(symbol_in_library, &info)) {
        AUTO(free) char *library = xstrdup(info.dli_fname);
        AUTO(free) char *root = xasprintf("%s/..", dirname(library));
        add_matches(&found, root, header);
    }
    add_toolkit_matches(&found, header);
    add_matches(&found, "/usr", header);
    if (found.count == 0)
        return;
    const char *folder = dirname(found.items[0]);
    *LIST_ADD(*folders) = xstrdup(folder);
    add_matches(folders, folder, "cccl"); /* where CUDA 13 keeps CUB and libcu++ */
}

int library_bind(void *library, const struct library_symbol *symbols, size_t count, void *table,
                 struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function && symbols[i].required)
            return error_set(err, ERROR_UNAVAILABLE, "the library has no %s", symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof(function));
    }
    return 0;
}
