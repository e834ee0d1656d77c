/* Text for a person. Colour and progress appear only on a terminal, and control characters in what
 * is printed are blanked, since much of it comes from plugins and other users. */
#pragma once

#include "base/text.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_GOOD, STYLE_BAD, STYLE_WARNING };

/* To standard output. Newlines and tabs are kept. */
void terminal_print(enum style style, const char *format, ...) PRINTF(2, 3);
/* Each line of `text`, indented. */
void terminal_print_block(int indent, const char *text);

/* One line on standard error, after "kgauge: ". */
void terminal_note(const char *format, ...) PRINTF(1, 2);

/* A line on standard error that the next one replaces. */
bool terminal_shows_progress(void);
void terminal_progress(const char *format, ...) PRINTF(1, 2);
void terminal_end_progress(void);
