#include "terminal/table.h"

struct column {
    struct table_cell heading;
    bool right;
    int width; /* 0 if it is left out */
};

typedef LIST(struct column) column_list;

void table_add(struct table *table, enum style style, const char *text)
{
    struct text printable = {0};
    text_add_plain(&printable, text);
    *LIST_ADD(table->cells) = (struct table_cell){text_take(&printable), style};
}

void table_take(struct table *table, enum style style, char *text)
{
    table_add(table, style, text);
    free(text);
}

void table_clear(struct table *table)
{
    LIST_EACH(cell, table->cells)
        free(cell->text);
    free(table->cells.items);
}

static void measure(const struct table *table, column_list *columns)
{
    for (size_t i = 0; columns->count && i < table->cells.count; i++) {
        struct column *column = &columns->items[i % columns->count];
        int width = utf8_width(table->cells.items[i].text);
        if (width)
            column->width = MAX(MAX(width, column->width), utf8_width(column->heading.text));
    }
}

/* Spaces are counted in `owed`, and printed only before more text, so no line ends in spaces. */
static void print_row(const column_list *columns, const struct table_cell *cells, int owed)
{
    LIST_EACH(column, *columns) {
        const struct table_cell *cell = cells ? cells++ : &column->heading;
        if (!column->width)
            continue;
        int padding = column->width - utf8_width(cell->text);
        owed += column->right ? padding : 0;
        if (*cell->text) {
            terminal_print(STYLE_PLAIN, "%*s", owed, "");
            terminal_print(cell->style, "%s", cell->text);
            owed = 0;
        }
        owed += 2 + (column->right ? 0 : padding);
    }
    terminal_print(STYLE_PLAIN, "\n");
}

void table_print(const struct table *table, int indent)
{
    AUTO(free) char *headings = xstrdup(table->headings);
    column_list columns = {0};
    for (char *rest = headings, *heading; (heading = strsep(&rest, "|"));)
        *LIST_ADD(columns) =
            (struct column){{heading + (*heading == '>'), STYLE_DIM}, *heading == '>'};
    measure(table, &columns);
    if (table->cells.count)
        print_row(&columns, NULL, indent);
    for (size_t at = 0; columns.count && at + columns.count <= table->cells.count;
         at += columns.count)
        print_row(&columns, &table->cells.items[at], indent);
    free(columns.items);
}

void table_print_or(const struct table *table, const char *otherwise)
{
    if (table->cells.count)
        table_print(table, 0);
    else
        terminal_note("%s", otherwise);
}
