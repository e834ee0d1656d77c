#include "base/system.h"

#include "base/file.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static const char *root(void)
{
    return getenv("KGAUGE_SYSTEM_ROOT") ?: "";
}

PRINTF(1, 0) static char *read_formatted(const char *format, va_list args)
{
    char path[PATH_MAX];
    vsnprintf(path, sizeof(path), format, args);
    AUTO(free) char *full = xasprintf("%s%s", root(), path);
    return file_read_line(full);
}

#define READ_FORMATTED(format)                          \
    ({                                                  \
        va_list args;                                   \
        va_start(args, format);                         \
        char *formatted = read_formatted(format, args); \
        va_end(args);                                   \
        formatted;                                      \
    })

static double parse_number(const char *text)
{
    char *end = NULL;
    double value = text ? strtod(text, &end) : NAN;
    return end != text && isfinite(value) ? value : NAN;
}

char *system_read(const char *format, ...)
{
    return READ_FORMATTED(format);
}

double system_number(const char *format, ...)
{
    AUTO(free) char *contents = READ_FORMATTED(format);
    return parse_number(contents);
}

double system_field(const char *key, const char *format, ...)
{
    AUTO(free) char *contents = READ_FORMATTED(format);
    for (char *rest = contents, *line; (line = strsep(&rest, "\n"));)
        if (string_starts(line, key))
            return parse_number(line + strlen(key));
    return NAN;
}

void system_glob(const char *pattern, string_list *paths)
{
    SCOPED(text_clear) struct text full = {0};
    SCOPED(string_list_clear) string_list found = {0};
    for (const char *c = root(); *c; c++)
        text_printf(&full, strchr("*?[{\\", *c) ? "\\%c" : "%c", *c);
    text_add(&full, pattern);
    paths_add_matches(&found, full.data);
    LIST_EACH(path, found)
        *LIST_ADD(*paths) = xstrdup(*path + strlen(root()));
}

const char *system_nsight_tool(void)
{
    return getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") ? "Nsight Compute"
           : getenv("NSYS_PROFILING_SESSION_ID")       ? "Nsight Systems"
                                                       : NULL;
}
