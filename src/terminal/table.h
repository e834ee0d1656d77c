/* Aligned columns on standard output. A column in which every cell is empty is left out. */
#pragma once

#include "terminal/terminal.h"

struct table_cell {
    char *text;
    enum style style;
};

/* Start with {.headings = "name|>count"}, where > aligns a column to the right. Cells fill the rows
 * in order. */
struct table {
    const char *headings;
    LIST(struct table_cell) cells;
};

/* NULL is an empty cell. */
void table_add(struct table *table, enum style style, const char *text);
/* The same for text that it takes over. */
void table_take(struct table *table, enum style style, char *text);

void table_print(const struct table *table, int indent);
/* With no rows, it says `otherwise` on standard error. */
void table_print_or(const struct table *table, const char *otherwise);
void table_clear(struct table *table);
