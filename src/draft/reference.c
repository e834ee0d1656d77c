#include "draft/reference.h"

#include "draft/body.h"
#include "draft/entries.h"

#include <strings.h>

bool reference_is_named_so(const struct signature *function)
{
    return name_has(function->name, "cpu gold reference _ref ref_ host serial") &&
           entry_is_callable(function) && !entry_runs_on_gpu(function);
}

/* As x, for d_x and h_x. */
static const char *without_place(const char *name)
{
    return name + (strchr("dhg", *name) && name[1] == '_' ? 2 : 0);
}

static const struct parameter *pointer_named(const struct signature *function, const char *name)
{
    LIST_EACH(parameter, function->parameters)
        if (parameter->is_pointer &&
            strcasecmp(without_place(parameter->name), without_place(name)) == 0)
            return parameter;
    return NULL;
}

/* The pointers that `other` has no name for. Sets `found` to the one at `place` among them. */
static size_t count_unnamed(const struct signature *function, const struct parameter *end,
                            const struct signature *other, size_t place,
                            const struct parameter **found)
{
    size_t count = 0;
    LIST_EACH(parameter, function->parameters) {
        if (parameter == end)
            break;
        if (parameter->is_pointer && !pointer_named(other, parameter->name) && count++ == place)
            *found = parameter;
    }
    return count;
}

/* Pointers are paired by name. Those that are left are paired in order, if each side has as many. */
const struct parameter *reference_counterpart(const struct signature *reference,
                                              const struct parameter *pointer,
                                              const struct signature *entry)
{
    const struct parameter *found = pointer_named(entry, pointer->name), *unused;
    if (found)
        return found;
    size_t place = count_unnamed(reference, pointer, entry, 0, &unused);
    return count_unnamed(entry, NULL, reference, place, &found) ==
                   count_unnamed(reference, NULL, entry, 0, &unused)
               ? found
               : NULL;
}

static bool takes_buffers_of(const struct signature *reference, const struct signature *entry)
{
    bool has_output = false;
    LIST_EACH(pointer, reference->parameters) {
        if (!pointer->is_pointer)
            continue;
        const struct parameter *own = reference_counterpart(reference, pointer, entry);
        struct usage usage = body_usage(reference, pointer);
        if (!own || !own->is_known || (own->is_const && usage.writes))
            return false;
        bool is_wider = dtype_is_float(own->type) && dtype_is_float(pointer->type) &&
                        dtype_size(pointer->type) > dtype_size(own->type);
        if (own->type != pointer->type && !is_wider)
            return false;
        has_output |= !own->is_const && (usage.writes || usage.escapes);
    }
    return has_output;
}

static int count_underscores(const char *name)
{
    int count = 0;
    while ((name = strchr(name, '_')))
        name++, count++;
    return count;
}

/* Of two that are as like the entry, the one with fewer other words wins: blur_cpu over blur_fill_host. */
const struct signature *reference_find(const signature_list *references,
                                       const struct signature *entry, bool is_all)
{
    const struct signature *best = NULL;
    int most = is_all ? -1 : 0;
    LIST_EACH(reference, *references) {
        int like = entries_likeness(*reference, entry);
        bool is_plainer = best && like && like == most &&
                          count_underscores((*reference)->name) < count_underscores(best->name);
        if (*reference != entry && (like > most || is_plainer) &&
            takes_buffers_of(*reference, entry)) {
            best = *reference;
            most = like;
        }
    }
    return best;
}
