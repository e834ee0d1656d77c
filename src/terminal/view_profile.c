#include "terminal/table.h"
#include "terminal/view.h"

#include <inttypes.h>
#include <math.h>

static char *format_count(double value)
{
    return value == trunc(value) ? xasprintf("%.0f", value) : format_number(value);
}

static char *format_shape(const int64_t *sizes, size_t count)
{
    struct text text = {0};
    for (size_t i = 0; i < count; i++)
        text_printf(&text, "%s%" PRId64, i ? "x" : "", sizes[i]);
    return text_take(&text);
}

static void print_launch_title(const struct launch *launch)
{
    const struct occupancy *occupancy = launch->occupancy;
    AUTO(free) char *time = format_time(launch->duration_ns);
    AUTO(free) char *grid = format_shape(launch->grid.items, launch->grid.count);
    AUTO(free) char *block = format_shape(launch->block.items, launch->block.count);
    terminal_print(STYLE_PLAIN, "  %s%s%s\n", launch->name, time ? ", " : "", time ?: "");
    if (*grid)
        terminal_print(STYLE_PLAIN,
                       "    grid %s, block %s, %" PRId64 " registers, %" PRId64
                       " bytes shared, %" PRId64 " local\n",
                       grid, block, MAX(launch->registers, 0), MAX(launch->shared_bytes, 0),
                       MAX(launch->local_bytes, 0));
    if (occupancy)
        terminal_print(STYLE_PLAIN, "    occupancy at most %.0f%%, limited by %s; %.2f waves\n",
                       occupancy->theoretical_percent,
                       enum_name(occupancy_limiter_names, occupancy->limiter), occupancy->waves);
}

/* A figure that the legend lacks goes by its name. */
static struct legend_entry describe_figure(const struct profile *profile, char *name)
{
    LIST_EACH(entry, profile->legend)
        if (string_equal(entry->name, name))
            return *entry;
    return (struct legend_entry){.label = name};
}

/* The figures of the set, and then the metrics that the request named. */
static void print_counters(const struct launch *launch, const struct profile *profile,
                           const string_list *named)
{
    SCOPED(table_clear) struct table table = {"counter|>value|"};
    LIST_EACH(figure, launch->figures) {
        struct legend_entry entry = describe_figure(profile, figure->name);
        table_take(&table, STYLE_PLAIN,
                   xasprintf("%s%s", entry.label, entry.proxy ? " (a proxy)" : ""));
        table_take(&table, STYLE_BOLD, format_count(figure->value));
        table_add(&table, STYLE_PLAIN, entry.unit);
    }
    LIST_EACH(counter, launch->counters) {
        if (!string_list_has(named, counter->name))
            continue;
        table_add(&table, STYLE_PLAIN, counter->name);
        table_take(&table, STYLE_BOLD, format_count(counter->value));
        table_add(&table, STYLE_PLAIN, NULL);
    }
    table_print(&table, 4);
}

enum { LINES_SHOWN = 10, BAR_CELLS = 12, TEXT_BYTES = 64 };

static char *format_bar(double percent)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    struct text bar = {0};
    long length = lround(percent / 100 * 8 * BAR_CELLS);
    for (; length >= 8; length -= 8)
        text_add(&bar, "█");
    text_add(&bar, eighths[length]);
    return text_take(&bar);
}

static void print_lines(const struct result *result, struct line_reader reader)
{
    SCOPED(table_clear) struct table table = {"line|>caused||>waited|mostly for|source"};
    const line_list *lines = &result->profile->lines;
    size_t shown = 0;
    LIST_EACH(line, *lines) {
        const struct waiting *waiting = &line->waiting;
        if (fmax(waiting->caused_percent, waiting->samples_percent) <
            (shown < LINES_SHOWN ? 1 : 10))
            continue;
        struct profiled_line named = *line;
        const struct named_number *stall = number_map_largest(&waiting->stalls);
        AUTO(free) char *text = line->file ? reader.read(reader.context, result, line) : NULL;
        named.file = line->file && *line->file == '/' ? strrchr(line->file, '/') + 1 : line->file;
        shown++;
        table_take(&table, STYLE_PLAIN, line_title(&named));
        table_take(&table, STYLE_BOLD, xasprintf("%.1f%%", waiting->caused_percent));
        table_take(&table, STYLE_WARNING, format_bar(waiting->caused_percent));
        table_take(&table, STYLE_PLAIN, xasprintf("%.1f%%", waiting->samples_percent));
        table_add(&table, STYLE_DIM, stall ? stall->name : NULL);
        table_take(&table, STYLE_PLAIN,
                   !text ? NULL
                         : xasprintf("%.*s%s", (int)utf8_cut(text, strlen(text), TEXT_BYTES), text,
                                     strlen(text) > TEXT_BYTES ? "…" : ""));
    }
    table_print(&table, 2);
}

static void print_profile(const struct result *result, const string_list *named,
                          struct line_reader reader)
{
    if (!result->launches.count && !result->profile->lines.count &&
        !result->profile->diagnosis.count)
        return;
    AUTO(free) char *label = result_label(result);
    AUTO(free) char *sizes = result_sizes(result);
    terminal_print(STYLE_BOLD, "%s %s\n", label, sizes ?: "");
    LIST_EACH(launch, result->launches) {
        print_launch_title(launch);
        print_counters(launch, result->profile, named);
    }
    print_lines(result, reader);
    LIST_EACH(remark, result->profile->diagnosis) {
        terminal_print(remark->fault ? STYLE_WARNING : STYLE_PLAIN, "  %s\n", remark->message);
        if (remark->remedy)
            terminal_print(STYLE_DIM, "    fix: %s\n", remark->remedy);
    }
    terminal_print(STYLE_PLAIN, "\n");
}

void view_profiles(const struct run *run, struct line_reader reader)
{
    SCOPED(string_list_clear) string_list named = {0};
    struct error ignored; /* most requests name no metrics, which leaves the list empty */
    codec_read_leniently(&metric_names_codec, json_get(run->request, "metrics"), &named, &ignored);
    LIST_EACH(result, run->results)
        if (result->profile)
            print_profile(result, &named, reader);
    if (run->report)
        terminal_print(STYLE_PLAIN, "Fetch %s with: kgauge report %" PRId64 "\n", run->report->name,
                       run->id);
}
