#include "dataset/cells.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool starts_with(const char *at, const char *end, const char *word)
{
    return (size_t)(end - at) >= strlen(word) && strncasecmp(at, word, strlen(word)) == 0;
}

/* Brackets count as space, so that a list from JSON, Python or C can be pasted. */
static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '[' || c == ']' || c == '{' || c == '}';
}

/* A spreadsheet's errors begin like a comment, and stand for a value. */
static bool is_spreadsheet_error(const char *at, const char *end)
{
    if (*at != '#')
        return false;
    const char *c = at + 1;
    while (c < end && (isupper((unsigned char)*c) || *c == '/' || *c == '0'))
        c++;
    return starts_with(at, end, "#N/A") || (c - at == 3 && starts_with(at, end, "#NV")) ||
           (c > at + 1 && c < end && is_one_of(*c, "!?"));
}

static size_t count_hashes(const char *at, const char *end)
{
    const char *c = at;
    while (c < end && *c == '#')
        c++;
    return c - at;
}

bool cell_is_hashes(struct cell cell)
{
    return cell.length >= 3 && count_hashes(cell.text, cell.text + cell.length) == cell.length;
}

/* Whether the #### at `at` is a cell in a row that has others, and so opens no comment.
 * `rest_is_numbers` remembers that for the later ones of its line. */
static bool is_hidden_number(const char *start, const char *at, const char *end,
                             bool *rest_is_numbers)
{
    const char *rest = at + count_hashes(at, end);
    if (rest - at < 3 || (rest < end && *rest != ' '))
        return rest - at >= 3 && is_one_of(*rest, ",;|\t");
    if (*rest_is_numbers)
        return true;
    bool beside_numbers = at > start + strspn(start, " \t");
    for (const char *c = rest; c < end; c++) {
        if (!is_one_of(*c, "0123456789+-.,;|eE# \t"))
            return false;
        beside_numbers |= isdigit((unsigned char)*c);
    }
    return *rest_is_numbers = beside_numbers;
}

static const char *before_comment(const char *start, const char *end)
{
    bool quoted = false, rest_is_numbers = false;
    if (starts_with(start, end, "```")) /* the fence of a block pasted from Markdown */
        return start;
    for (const char *c = start; c < end; c++) {
        quoted ^= *c == '"';
        bool opens = *c == '#' || (*c == '/' && c[1] == '/') || (*c == '%' && c == start);
        if (opens && !quoted && (c == start || is_blank(c[-1])) && !is_spreadsheet_error(c, end) &&
            !is_hidden_number(start, c, end, &rest_is_numbers))
            return c;
    }
    return end;
}

/* A lone "" is how a missing value is written in a single column, so it does not count as blank. */
static bool is_empty_row(const char *at, const char *end)
{
    bool quotes = false, separators = false;
    for (; at < end; at++) {
        quotes |= *at == '"';
        separators |= is_one_of(*at, ",;|\t");
        if (!is_blank(*at) && !is_one_of(*at, ",;|\"\f\x1a"))
            return false;
    }
    return separators || !quotes;
}

/* The quote that ends a quoted cell, in which "" stands for one; or NULL. */
static const char *closing_quote(const char *opening)
{
    const char *quote = strchr(opening + 1, '"');
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    return quote;
}

/* A line break in a quoted cell does not end the row. A stray quote, as in 5" pipe, opens none. */
static const char *row_end(const char *start)
{
    const char *end = strchrnul(start, '\n'), *c = memchr(start, '"', end - start);
    const char *comment = c ? before_comment(start, end) : end;
    while (c && c < comment && (c == start || is_one_of(c[-1], ",;|\t "))) {
        c = closing_quote(c);
        if (!c || (c[1] && !is_one_of(c[1], ",;|\t \n")))
            break;
        if (c > end) {
            end = strchrnul(c, '\n');
            comment = before_comment(c + 1, end);
        }
        c = memchr(c + 1, '"', end - c - 1);
    }
    return end;
}

static struct cell trim(const char *start, const char *end)
{
    while (start < end && (is_blank(*start) || starts_with(start, end, "\u00a0")))
        start += is_blank(*start) ? 1 : 2;
    while (start < end && (is_blank(end[-1]) || (end - start > 1 && !memcmp(end - 2, "\u00a0", 2))))
        end -= is_blank(end[-1]) ? 1 : 2;
    return (struct cell){start, end - start};
}

bool cursor_next_line(struct cursor *cursor)
{
    bool commented = false;
    cursor->empty_lines = cursor->hashes_line = 0;
    while (*cursor->next) {
        const char *start = cursor->next, *end = row_end(start);
        cursor->next = end + (*end != '\0');
        cursor->line += 1 + cursor->breaks;
        cursor->breaks = 0;
        for (const char *c = start; (c = memchr(c, '\n', end - c)); c++)
            cursor->breaks++;
        cursor->at = start;
        cursor->end = before_comment(start, end);
        if (!is_empty_row(start, cursor->end))
            return true;
        cursor->empty_lines += cursor->end == end;
        struct cell row = trim(start, end);
        bool is_hashes = starts_with(row.text, end, "###") && strspn(row.text, "# ") >= row.length;
        commented |= cursor->end != end && !is_hashes;
        cursor->hashes_line = commented ? 0 : cursor->hashes_line ?: is_hashes ? cursor->line : 0;
    }
    return false;
}

bool cursor_next_cell(struct cursor *cursor, char separator, struct cell *cell)
{
    const char *start = cursor->at;
    while (start && separator == ' ' && start < cursor->end && is_blank(*start))
        start++;
    if (!start || (separator == ' ' && start == cursor->end))
        return false;
    const char *end = start;
    for (bool quoted = false;
         end < cursor->end && (quoted || !(separator == ' ' ? is_blank(*end) : *end == separator));
         end++)
        quoted ^= *end == '"';
    cursor->at = end < cursor->end ? end + 1 : NULL;
    *cell = trim(start, end);
    cell->length -= cell->length > 1 && cell->text[cell->length - 1] == ','; /* "1,\t2" */
    if (cell->length > 1 && cell->text[0] == '"' && cell->text[cell->length - 1] == '"')
        *cell = trim(cell->text + 1, cell->text + cell->length - 1);
    return true;
}

bool cursor_has(const struct cursor *cursor, char character)
{
    bool quoted = false;
    for (const char *c = cursor->at; c && c < cursor->end; c++) {
        quoted ^= *c == '"';
        if (*c == character && !quoted)
            return true;
    }
    return false;
}

int cell_shown_length(struct cell cell)
{
    return (int)utf8_cut(cell.text, cell.length, 60);
}

bool cell_is_data(struct cell cell)
{
    static const char *const signs[] = {"+",      "-",      ".",      ",",      "(",
                                        "$",      "'",      "<",      ">",      "~",
                                        "\u2212", "\u2013", "\u20ac", "\u00a3", "\uff0d"};
    static const char *const words[] = {"",    "?",    "nan",  "inf",  "infinity", "na",
                                        "n/a", "null", "none", "true", "false"};
    const char *at = cell.text, *end = at + cell.length;
    for (int round = 0; round < 2; round++)
        for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
            at += starts_with(at, end, signs[i]) ? strlen(signs[i]) : 0;
    for (size_t i = 0; i < ARRAY_SIZE(words); i++)
        if ((size_t)(end - at) == strlen(words[i]) && starts_with(at, end, words[i]))
            return true;
    bool full_width_digit =
        end - at >= 3 && memcmp(at, "\uff10", 3) >= 0 && memcmp(at, "\uff19", 3) <= 0;
    return isdigit((unsigned char)*at) || full_width_digit || is_spreadsheet_error(at, end) ||
           cell_is_hashes(cell);
}
