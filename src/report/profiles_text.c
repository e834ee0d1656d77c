/* Two profiles as plain text, for a terminal 100 columns wide. */
#include "report/profiles.h"

#include <inttypes.h>
#include <math.h>

enum { LABEL_WIDTH = 60, VALUE_WIDTH = 13, LINES_SHOWN = 12 };

static void add_value(struct text *out, double value)
{
    if (isnan(value))
        text_printf(out, " %*s", VALUE_WIDTH, "-");
    else
        text_printf(out, " %*.*f", VALUE_WIDTH, fabs(value) >= 1000 || value == rint(value) ? 0 : 2,
                    value);
}

static void add_row(const struct profile_row *row, struct text *out)
{
    AUTO(free) char *label = xasprintf("  %s%s%s", row->label, *row->unit ? ", " : "", row->unit);
    text_add_plain(out, label);
    text_printf(out, "%*s", MAX(LABEL_WIDTH - (int)strlen(label), 0), "");
    add_value(out, row->a);
    add_value(out, row->b);
    if (!isnan(row->ratio))
        text_printf(out, " %8.2f", row->ratio);
    text_add(out, "\n");
}

static void add_rows(const profile_rows *rows, struct text *out)
{
    LIST_EACH(row, *rows)
        add_row(row, out);
}

static void add_line(struct text *out, const char *start, const char *rest)
{
    text_add(out, start);
    text_add_plain(out, rest);
    text_add(out, "\n");
}

static void add_side(const char *name, const struct profile_side *side, struct text *out)
{
    const struct result *result = side->result;
    AUTO(free) char *label = params_label(result->kernel, &result->params);
    text_printf(out, "%s: run %" PRId64 ", %s\n", name, side->run.id, label);
    LIST_EACH(remark, result->profile->diagnosis)
        add_line(out, "   ", remark->message);
}

static void add_lines(const struct profile_comparison *comparison, struct text *out)
{
    if (comparison->lines.count)
        text_add(out, "\nThe time that each line caused, with the largest change first\n");
    for (size_t i = 0; i < MIN(comparison->lines.count, LINES_SHOWN); i++) {
        const struct compared_line *line = &comparison->lines.items[i];
        bool has_moved = line->a && line->b && !string_equal(line->a, line->b);
        AUTO(free)
        char *label = has_moved ? xasprintf("%s, now %s", line->a, line->b)
                                : xasprintf("%s%s", line->a ?: line->b,
                                            !line->a   ? ", only in b"
                                            : !line->b ? ", only in a"
                                                       : "");
        struct profile_row row = {NULL,
                                  label,
                                  "us",
                                  line->a_ns / 1e3,
                                  line->b_ns / 1e3,
                                  line->a_ns > 0 && line->b ? line->b_ns / line->a_ns : NAN};
        add_row(&row, out);
        if (line->text)
            add_line(out, "      ", line->text);
    }
}

/* The other changes are in the sides' titles and the launches' rows. */
static void add_instructions(const difference_list *changes, struct text *out)
{
    const char *heading = "\nThe machine code, where a kind of instruction has another count\n";
    LIST_EACH(change, *changes) {
        if (!strstr(change->field, ".instructions."))
            continue;
        text_add(out, heading);
        heading = "";
        add_row(&(struct profile_row){NULL, change->field, "",
                                      cJSON_GetNumberValue(change->baseline),
                                      cJSON_GetNumberValue(change->candidate), NAN},
                out);
    }
}

void profile_comparison_print(const struct profile_comparison *comparison, struct text *out)
{
    add_side("a", comparison->a, out);
    add_side("b", comparison->b, out);
    LIST_EACH(difference, comparison->differences)
        add_line(out, "Not alike: ", *difference);
    if (comparison->message)
        add_line(out, "Note: ", comparison->message);
    text_printf(out, "\n%*s %*s %*s %8s\n", LABEL_WIDTH, "", VALUE_WIDTH, "a", VALUE_WIDTH, "b",
                "b / a");
    add_rows(&comparison->rows, out);
    add_lines(comparison, out);
    add_instructions(&comparison->changes, out);
    LIST_EACH(pair, comparison->launches) {
        add_line(out, "\na: ", pair->a ?: "-");
        add_line(out, "b: ", pair->b ?: "-");
        add_rows(&pair->rows, out);
    }
}
