#include "source/files.h"

enum { FILE_LIMIT = 4096 };

struct rebuilt_file {
    char *name;
    struct text text;
    long next_line;
    bool is_wrapped; /* in a guard of the bundler's, for its #pragma once */
};

typedef LIST(struct rebuilt_file) rebuilt_list;

/* Reads what source_add_line_mark() writes. */
static char *read_mark(const char *line, long *number)
{
    char *end;
    struct text name = {0};
    if (!string_starts(line, "#line "))
        return NULL;
    *number = strtol(line + strlen("#line "), &end, 10);
    if (!string_starts(end, " \""))
        return NULL;
    for (end += 2; *end && *end != '"'; end++)
        text_add_bytes(&name, end += *end == '\\' && end[1], 1);
    return text_take(&name);
}

static size_t find_or_add(rebuilt_list *files, const char *name)
{
    LIST_EACH(file, *files)
        if (string_equal(file->name, name))
            return file - files->items;
    *LIST_ADD(*files) = (struct rebuilt_file){xstrdup(name), .next_line = 1};
    return files->count - 1;
}

/* A header that is pasted twice is read only once. */
static void add_line(struct rebuilt_file *file, long number, const char *text)
{
    if (number < file->next_line)
        return;
    file->next_line = number + 1;
    text_printf(&file->text, "%s\n", text);
}

/* The bundler's marks skip at most the line that they replace, and never go back in the file that is being read, which
 * has reached line `reached`. Any other is the author's, and stays. */
static bool is_bundler_mark(const rebuilt_list *files, size_t at, long reached, const char *name,
                            long number)
{
    if (string_equal(files->items[at].name, name) && number < reached)
        return false;
    LIST_EACH(file, *files)
        if (string_equal(file->name, name))
            return number >= 1 && number <= file->next_line + 1;
    return number == 1 && files->count < FILE_LIMIT;
}

/* The first of the two lines that the bundler puts before a header with #pragma once. */
static bool starts_guard(const char *line, const char *rest)
{
    if (!rest || !string_starts(line, "#ifndef KGAUGE_ONCE_"))
        return false;
    AUTO(free) char *next = xasprintf("#define %s\n#line 1 \"", line + strlen("#ifndef "));
    return string_starts(rest, next);
}

static void read_unit(const struct source_unit *unit, rebuilt_list *files)
{
    AUTO(free) char *copy = xstrdup(unit->text);
    size_t at = find_or_add(files, unit->name);
    long number = 1, marked;
    bool follows_guard = false;
    for (char *rest = copy, *line; (line = strsep(&rest, "\n")) && (*line || rest);) {
        AUTO(free) char *name = read_mark(line, &marked);
        if (name && is_bundler_mark(files, at, number, name, marked)) {
            size_t next = find_or_add(files, name);
            AUTO(free)
            char *include = marked == 1 && next != at ? xasprintf("#include \"%s\"", name) : NULL;
            if (include)
                add_line(&files->items[at], number, include);
            add_line(&files->items[at = next], marked - 1, "");
            files->items[at].is_wrapped |= follows_guard;
            number = marked;
            follows_guard = false;
        } else if (starts_guard(line, rest)) {
            strsep(&rest, "\n");
            follows_guard = true;
        } else {
            add_line(&files->items[at], number++, line);
        }
    }
}

/* Takes off what the bundler put after a header. */
static char *finish(struct rebuilt_file *file)
{
    size_t length = file->text.length;
    length -= file->is_wrapped ? MIN(length, strlen("#endif\n")) : 0;
    while (length > 1 && string_starts(file->text.data + length - 2, "\n\n"))
        length--;
    AUTO(free) char *whole = text_take(&file->text);
    return xstrndup(whole, length);
}

void source_list_files(const char *name, const char *file, bool is_bundled, unit_list *files)
{
    SCOPED(units_clear) unit_list units = {0};
    rebuilt_list rebuilt = {0};
    units_split(name, file, is_bundled ? &units : files);
    LIST_EACH(unit, units)
        read_unit(unit, &rebuilt);
    LIST_EACH(each, rebuilt)
        *LIST_ADD(*files) = (struct source_unit){each->name, finish(each)};
    free(rebuilt.items);
}

const struct source_unit *files_find(const unit_list *files, const char *name)
{
    LIST_EACH(file, *files)
        if (string_equal(file->name, name))
            return file;
    return NULL;
}

char *files_line(const unit_list *files, const char *name, int64_t line)
{
    const struct source_unit *file = files_find(files, name);
    const char *at = file && line > 0 ? file->text : NULL;
    while (at && --line > 0 && (at = strchr(at, '\n')))
        at++;
    if (!at)
        return NULL;
    at += strspn(at, " \t");
    return xstrndup(at, strcspn(at, "\n"));
}
