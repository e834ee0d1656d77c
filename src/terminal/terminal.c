#include "terminal/terminal.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool progress_shown;

static bool is_capable(int fd)
{
    return isatty(fd) && !string_equal(getenv("TERM"), "dumb");
}

static bool has_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && is_capable(STDOUT_FILENO);
}

static PRINTF(2, 0) char *format_printable(const char *kept, const char *format, va_list arguments)
{
    AUTO(free) char *raw = NULL;
    struct text text = {0};
    if (vasprintf(&raw, format, arguments) < 0)
        abort();
    text_add_printable(&text, raw, kept);
    return text_take(&text);
}

#define FORMATTED(kept, format)                                      \
    ({                                                               \
        va_list arguments;                                           \
        va_start(arguments, format);                                 \
        char *formatted = format_printable(kept, format, arguments); \
        va_end(arguments);                                           \
        formatted;                                                   \
    })

void terminal_print(enum style style, const char *format, ...)
{
    static const char *const codes[] = {"", "1", "2", "32", "31", "33"};
    AUTO(free) char *text = FORMATTED("\n\t", format);
    if (style != STYLE_PLAIN && has_colour())
        printf("\033[%sm%s\033[0m", codes[style], text);
    else
        fputs(text, stdout);
}

void terminal_print_block(int indent, const char *text)
{
    while (text && *text) {
        int length = (int)strcspn(text, "\n");
        if (length)
            terminal_print(STYLE_PLAIN, "%*s%.*s\n", indent, "", length, text);
        text += length + (text[length] != '\0');
    }
}

void terminal_note(const char *format, ...)
{
    AUTO(free) char *text = FORMATTED("", format);
    terminal_end_progress();
    fflush(stdout);
    fprintf(stderr, "kgauge: %s\n", text);
}

bool terminal_shows_progress(void)
{
    return is_capable(STDERR_FILENO);
}

void terminal_progress(const char *format, ...)
{
    if (!terminal_shows_progress())
        return;
    AUTO(free) char *text = FORMATTED("", format);
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    /* A line that wraps could not be replaced. */
    int shown = (int)utf8_cut(text, strlen(text), (size.ws_col ?: 80) - 1);
    fprintf(stderr, "\r%.*s\033[K", shown, text);
    progress_shown = true;
}

void terminal_end_progress(void)
{
    if (progress_shown)
        fputs("\r\033[K", stderr);
    progress_shown = false;
}
