#include "worker/program/timing_plan.h"

void trace_notes_clear(struct trace_notes *notes)
{
    LIST_EACH(launch, notes->launches)
        free(launch->durations.items);
    free(notes->launches.items);
    free(notes->busy.items);
    free(notes->overhead.items);
    free(notes->idle.items);
    free(notes->unseen.items);
    *notes = (struct trace_notes){0};
}

void sample_notes_clear(struct sample_notes *notes)
{
    free(notes->host_calls.items);
    trace_notes_clear(&notes->trace);
    *notes = (struct sample_notes){0};
}

double noted_ns(const sample_list *values, double tick_ns)
{
    return values->count ? trimmed_mean(values->items, values->count, tick_ns) : 0;
}
