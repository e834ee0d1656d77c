/* The points that a search tries are no fair sample. Nearly all of them have the best value of the
 * parameter that matters most, so among them it hardly varies, and seems not to matter. So the
 * points are used only to fit a model, and the model is questioned at the pool's fair sample of
 * valid points. Each of those takes one parameter's value from another, and the squared changes in
 * the prediction are summed. This is Jansen's estimate of Sobol's total effects, which credits an
 * interaction to all the parameters in it. The effects are then scaled to sum to 1. */
#include "search/importance.h"

#include "search/surrogate.h"

#include <math.h>

enum { LEARNING_STEPS = 25, DONOR_LIMIT = 4 };
/* Points are timed to within 1%, so times that are all closer than this show only noise. */
static const double least_spread = 1.02;

static void fit(struct surrogate *model, const uint64_t *points, const double *times_ns,
                size_t count)
{
    double targets[IMPORTANCE_POINT_LIMIT];
    for (size_t i = 0; i < count; i++)
        targets[i] = log(MAX(times_ns[i], 1));
    surrogate_fit(model, points, count, targets, count);
    for (int step = 0; step < LEARNING_STEPS; step++) {
        surrogate_learn(model);
        surrogate_fit(model, points, count, targets, count);
    }
}

/* Adds what each of the donor's values, alone, does to the prediction at a point. */
static void add_effects(struct surrogate *model, const struct search_space *space, uint64_t point,
                        uint64_t donor, double *effects)
{
    size_t indices[SEARCH_DIMENSION_LIMIT], donated[SEARCH_DIMENSION_LIMIT];
    search_space_split(space, point, indices);
    search_space_split(space, donor, donated);
    double before = surrogate_predict(model, indices);
    for (size_t d = 0; d < space->dimension_count; d++) {
        size_t own = indices[d];
        if (donated[d] == own)
            continue;
        indices[d] = donated[d];
        double change = surrogate_predict(model, indices) - before;
        effects[d] += change * change;
        indices[d] = own;
    }
}

bool importance_find(const struct search_pool *pool, const uint64_t *points, const double *times_ns,
                     size_t count, double *shares)
{
    const struct search_space *space = pool->space;
    double effects[SEARCH_DIMENSION_LIMIT] = {0};
    if (count > 0 && least_spread * times_ns[0] < times_ns[count - 1]) {
        AUTO(surrogate_free) struct surrogate *model = surrogate_new(space);
        fit(model, points, times_ns, count);
        const combination_list *sample = &pool->sample;
        for (size_t i = 0; i < sample->count; i++)
            for (size_t away = 1; away <= DONOR_LIMIT; away++)
                add_effects(model, space, sample->items[i],
                            sample->items[(i + away) % sample->count], effects);
    }

    double total = 0;
    for (size_t d = 0; d < space->dimension_count; d++)
        total += effects[d];
    for (size_t d = 0; d < space->dimension_count; d++)
        shares[d] = total > 0 ? effects[d] / total : 1.0 / space->dimension_count;
    return total > 0;
}
