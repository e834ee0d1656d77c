/* A placement run as plain text, for a terminal 100 columns wide. */
#include "report/export.h"

#include <inttypes.h>

enum { COLUMNS = 3, BAR_WIDTH = 11, SLICES = 10, SLICE_WIDTH = 40 };

/* Any value above zero gets at least one cell of the bar. */
static void add_bar(struct text *out, int64_t value, int64_t most, int width)
{
    double filled = value > 0 ? MAX(1, (double)value / (double)most * width) : 0;
    for (int i = 1; i <= width; i++)
        text_add(out, i <= filled ? "#" : ".");
}

static char *format_xyz(const int_list *xyz, const char *between, int64_t unsaid)
{
    struct text text = {0};
    size_t count = xyz->count;
    while (count > 1 && xyz->items[count - 1] == unsaid)
        count--;
    for (size_t axis = 0; axis < count; axis++)
        text_printf(&text, "%s%" PRId64, axis ? between : "", xyz->items[axis]);
    return text_take(&text);
}

static void add_spread(const struct spread *spread, struct text *out)
{
    size_t count = spread->threads_per_sm.count, rows = howmany(count, COLUMNS);
    int64_t most = 0;
    LIST_EACH(threads, spread->threads_per_sm)
        most = MAX(most, *threads);
    for (size_t column = 0; column < MIN(COLUMNS, howmany(count, MAX(rows, 1))); column++)
        text_printf(out, " %4s %*s %6s", "SM", BAR_WIDTH + 9, "threads", "blocks");
    for (size_t row = 0; row < rows; row++) {
        text_add(out, "\n");
        for (size_t sm = row; sm < count; sm += rows) {
            text_printf(out, " %4zu ", sm);
            add_bar(out, spread->threads_per_sm.items[sm], most, BAR_WIDTH);
            text_printf(out, " %8" PRId64 " %6" PRId64, spread->threads_per_sm.items[sm],
                        spread->blocks_per_sm.items[sm]);
        }
    }
    text_add(out, "\n");
}

/* A slice is a whole number of the timer's steps. Otherwise some slices would hold more steps than
 * others, and show gaps and waves that the launch did not have. */
static uint64_t slice_length_ns(const struct mapped_launch *launch)
{
    uint64_t last_ns = MAX(launch->last_start_ns, 0), step_ns = last_ns;
    LIST_EACH(start_ns, launch->starts.start_ns)
        for (uint64_t other = MAX(*start_ns, 0); other;) {
            uint64_t rest = step_ns % other;
            step_ns = other;
            other = rest;
        }
    return step_ns ? (last_ns / step_ns / SLICES + 1) * step_ns : 1;
}

static void add_starts(const struct mapped_launch *launch, struct text *out)
{
    int64_t counts[SLICES] = {0}, most = 0;
    uint64_t slice_ns = slice_length_ns(launch);
    LIST_EACH(start_ns, launch->starts.start_ns) {
        int64_t count = ++counts[MIN(MAX(*start_ns, 0) / slice_ns, SLICES - 1)];
        most = MAX(most, count);
    }
    text_add(out, "\n  Block starts in the instrumented copy");
    if (launch->starts.every > 1)
        text_printf(out, ", of one block in %" PRId64, launch->starts.every);
    text_add(out, "; these are not the kernel's times\n");
    for (uint64_t slice = 0; slice <= MAX(launch->last_start_ns, 0) / slice_ns; slice++) {
        text_printf(out, "  from %10.3f us ", (double)(slice * slice_ns) / 1e3);
        add_bar(out, counts[slice], most, SLICE_WIDTH);
        text_printf(out, " %" PRId64 "\n", counts[slice]);
    }
}

static void add_launch(const struct sm_map *map, const struct mapped_launch *launch,
                       struct text *out)
{
    AUTO(free) char *grid = format_xyz(&launch->grid, " x ", 1);
    AUTO(free) char *block = format_xyz(&launch->block, " x ", 1);
    text_printf(out, "\nLaunch %td: ", launch - map->launches.items);
    text_add_plain(out, launch->name);
    text_printf(out,
                "\n  grid %s, block %s: %" PRId64 " threads on %" PRId64 " of %" PRId64
                " SMs\n  imbalance %.3f; %.2f waves of %" PRId64 " blocks an SM\n\n",
                grid, block, launch->spread.threads, launch->spread.sms_used, map->sm_count,
                launch->spread.imbalance, launch->waves, launch->resident_blocks_per_sm);
    add_spread(&launch->spread, out);
    add_starts(launch, out);
}

static void add_thread(const struct traced_thread *thread, struct text *out)
{
    AUTO(free) char *block = format_xyz(&thread->block, ",", 0);
    AUTO(free) char *place = format_xyz(&thread->thread, ",", 0);
    text_printf(out, "  %5" PRId64 " %4" PRId64 " %9s %9s", thread->index, thread->sm, block,
                place);
    LIST_EACH(value, thread->values) {
        const char *before = string_map_get(&thread->before, value->name);
        AUTO(free)
        char *cell =
            xasprintf("  %s=%s%s%s", value->name, before ?: "", before ? "->" : "", value->value);
        text_add_plain(out, cell);
    }
    text_add(out, "\n");
}

static void add_map(const struct sm_map *map, struct text *out)
{
    if (map->launches.count > 1)
        text_printf(
            out,
            "%zu launches: %" PRId64 " threads on %" PRId64 " of %" PRId64 " SMs, imbalance %.3f\n",
            map->launches.count, map->threads, map->sms_used, map->sm_count, map->imbalance);
    LIST_EACH(launch, map->launches)
        add_launch(map, launch, out);
    if (map->trace.threads.count)
        text_printf(out, "\nThe first threads of launch %" PRId64 "\n  %5s %4s %9s %9s  %s\n",
                    map->trace.launch, "index", "SM", "block", "thread", "values at the index");
    LIST_EACH(thread, map->trace.threads)
        add_thread(thread, out);
}

static void add_line(struct text *out, const char *label, const char *message)
{
    text_printf(out, "%s: ", label);
    text_add_plain(out, message);
    text_add(out, "\n");
}

static void add_result(const struct result *result, struct text *out)
{
    text_add(out, "\n== ");
    text_add_plain(out, result->kernel);
    LIST_EACH(param, result->params) {
        text_add(out, " ");
        text_add_plain(out, param->name);
        text_printf(out, "=%" PRId64, param->value);
    }
    text_add(out, "\n");
    if (result->status != STATUS_OK)
        add_line(out, result_status_names[result->status], result->message);
    LIST_EACH(warning, result->warnings)
        add_line(out, "warning", warning->message);
    if (result->placement)
        add_map(result->placement, out);
}

void export_map(const struct run *run, struct text *out)
{
    text_printf(out, "Run %" PRId64 ", %s\n", run->id, run_state_names[run->state]);
    if (!run_kinds[run->kind].has_maps) {
        text_printf(out, "A %s has no SM map; ask for a run with \"kind\": \"placement\".\n",
                    run_kind_names[run->kind]);
        return;
    }
    LIST_EACH(result, run->results)
        add_result(result, out);
}
