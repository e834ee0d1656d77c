/* "1,000,000" and "1 000,5" can be read as several numbers each. What gives them away is a group
 * that begins with a zero, since a table's cells are seldom padded so. */
#include "dataset/layout.h"
#include "dataset/numeral.h"

static bool is_one_number(struct cell row, char separator)
{
    struct numeral numeral;
    AUTO(free) char *grouped = xstrndup(row.text, row.length);
    for (char *c = grouped; (c = strchr(c, separator));)
        *c = '\'';
    return numeral_read(grouped, row.length, '.', &numeral) ||
           numeral_read(grouped, row.length, ',', &numeral);
}

static bool is_settled(const struct layout *layout, const struct dataset_settings *settings)
{
    if (layout->column_count)
        return true;
    if (layout->separator == ',')
        return settings->decimal || cursor_has(&layout->header, ',');
    return layout->separator != ' ';
}

int layout_check_thousands(const struct layout *layout, const struct dataset_settings *settings,
                           struct error *err)
{
    struct cursor line = layout->body;
    struct cell row, padded = {0};
    size_t padded_line = 0;
    if (is_settled(layout, settings))
        return 0;
    do {
        if (cursor_has(&line, '[') || cursor_has(&line, '{') ||
            !cursor_next_cell(&line, '\n', &row) || !is_one_number(row, layout->separator))
            return 0;
        if (!padded_line && memmem(row.text, row.length, (char[]){layout->separator, '0'}, 2)) {
            padded = row;
            padded_line = line.line;
        }
    } while (cursor_next_line(&line));
    if (!padded_line)
        return 0;
    return error_set(err, ERROR_INVALID,
                     "line %zu: \"%.*s\" may be one number with its thousands marked; remove the "
                     "marks, or give columns if they separate numbers",
                     padded_line, CELL(padded));
}
