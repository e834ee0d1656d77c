#include "base/demangle.h"

#include "base/text.h"

#include <dlfcn.h>
#include <pthread.h>

/* The demangler of the C++ runtime, which is opened only when it is needed. */
static char *(*runtime_demangle)(const char *, char *, size_t *, int *);

static void open_runtime(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
    if (library)
        runtime_demangle = dlsym(library, "__cxa_demangle");
}

char *demangle(const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *readable = NULL;
    int status;
    if (string_starts(symbol, "_Z") && pthread_once(&once, open_runtime) == 0 && runtime_demangle)
        readable = runtime_demangle(symbol, NULL, NULL, &status);
    return readable ? readable : xstrndup(symbol, strlen(symbol));
}
