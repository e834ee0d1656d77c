#include "builder/libraries.h"

#include "base/file.h"

static const struct {
    const char *header, *library;
} toolkit_libraries[] = {
    {"cublas_v2.h", "cublas"},    {"cublas.h", "cublas"}, {"cublasLt.h", "cublasLt"},
    {"curand.h", "curand"},       {"cufft.h", "cufft"},   {"cusparse.h", "cusparse"},
    {"cusolverDn.h", "cusolver"}, {"cuda.h", "cuda"},     {"nvrtc.h", "nvrtc"},
};

/* Adds a library if the toolkit has it, with its folder for the loader. The driver's is only a stub there. */
static void add_library(const char *toolkit, const char *library, string_list *command)
{
    AUTO(free)
    char *pattern = xasprintf("%s/{lib64,lib,lib/*-linux-gnu,targets/*/lib}/{,stubs/}lib%s.so",
                              toolkit, library);
    AUTO(free) char *option = xasprintf("-l%s", library);
    SCOPED(string_list_clear) string_list found = {0};
    if (!string_list_has(command, option))
        paths_add_matches(&found, pattern);
    if (!found.count)
        return;
    const char *path = found.items[0];
    *LIST_ADD(*command) = STEAL(option);
    if (!strstr(path, "/stubs/"))
        *LIST_ADD(*command) =
            xasprintf("-Xlinker=-rpath=%.*s", (int)(path_name(path) - path), path);
}

void libraries_add(const char *toolkit, const char *header, string_list *command)
{
    for (size_t i = 0; i < ARRAY_SIZE(toolkit_libraries); i++)
        if (!header || string_equal(header, toolkit_libraries[i].header))
            add_library(toolkit, toolkit_libraries[i].library, command);
}
