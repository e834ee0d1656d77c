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

/* The scheduler stalls a call now and then too, but not one in fifty. */
double noted_host_call_ns(const struct sample_notes *notes)
{
    const sample_list *calls = &notes->host_calls;
    double usual_ns = noted_ns(calls, 0), total_ns = 0;
    size_t stalls = 0;
    LIST_EACH(call, *calls) {
        total_ns += (double)*call;
        stalls += (double)*call > 2 * usual_ns + 500e3;
    }
    return stalls >= 3 && 50 * stalls >= calls->count ? total_ns / (double)calls->count : usual_ns;
}
