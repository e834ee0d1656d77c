/* The best of many noisy times is partly luck. So each size's leaders are measured again, in turns, with the defaults
 * and the settings that may be the best for all sizes. Only those measurements decide. After a pause, they all begin again. */
#include "analysis/leaders.h"
#include "queue/supervise/tune.h"

#include <math.h>

/* A size has between these numbers of leaders of its own, and lends a few to the others. */
enum { FEWEST_LEADERS = 3, MOST_LEADERS = 6, LENT_LEADERS = 2 };
/* Past the fewest, a leader takes at most this many times as long as the best. */
static const double close_behind = 1.05;

struct size_finals {
    struct tune *tune;
    contender_list *contenders;
    LIST(struct point) points; /* one for each; it owns its parameters, and borrows the rest */
    size_t round;
    size_t sent;    /* points, in this round */
    size_t present; /* the contender that is being measured */
    bool is_waiting;
};

static void size_finals_clear(struct size_finals *finals)
{
    LIST_EACH(point, finals->points)
        params_clear(&point->params);
    free(finals->points.items);
}

static int fastest_first(const void *left, const void *right)
{
    double a = fmin(((const struct tried_point *)left)->time_ns, INFINITY),
           b = fmin(((const struct tried_point *)right)->time_ns, INFINITY);
    return (a > b) - (a < b);
}

static bool same_variant(const struct point *a, const struct point *b)
{
    return string_equal(a->variant, b->variant) && string_equal(a->plugin, b->plugin);
}

/* `from` has the variant's values, and perhaps another size. */
static void move_to_size(const struct tune *tune, const struct point *start, const param_list *from,
                         struct point *point)
{
    *point = *start;
    point->params = (param_list){0};
    params_set_all(&point->params, from);
    params_set_all(&point->params, &tune_size(tune, start)->params);
}

/* It is infinite if the point failed or is excluded, and NaN if it was not tried. After a pause, a
 * point that passed the search and failed among the leaders is listed twice, and the failure decides. */
static double searched_time_ns(const struct tune *tune, const struct point *start,
                               const struct point *point)
{
    SCOPED(params_clear) param_list names = {0};
    double time_ns = NAN;
    LIST_EACH(tried, tune->tried)
        if (tried->start == start && params_equal(&tried->params, &point->params))
            time_ns = fmax(time_ns, fmin(tried->time_ns, INFINITY));
    if (!isnan(time_ns))
        return time_ns;
    job_point_names(tune->job, point, &names);
    return tune_allows(tune, start, &names) ? NAN : INFINITY;
}

/* The sum of the logarithms of a setting's times at all sizes, with the same two special values. */
static double cost_at_all_sizes(const struct tune *tune, const struct tried_point *tried)
{
    double cost = 0;
    LIST_EACH(start, tune->job->points) {
        struct point point;
        if (!same_variant(start, tried->start))
            continue;
        move_to_size(tune, start, &tried->params, &point);
        double time_ns = searched_time_ns(tune, start, &point);
        params_clear(&point.params);
        if (isinf(time_ns))
            return INFINITY;
        cost += log1p(time_ns);
    }
    return cost;
}

/* Each size lends its first few that may run at every size. A setting can also be the best for all sizes and lead
 * at none, so the best few of those that were tried at every size are lent too. The tried points are sorted. */
static void choose_lent(struct tune *tune)
{
    size_t places[SEARCH_LIMIT] = {0};
    AUTO(free) double *costs = xcalloc(tune->tried.count, sizeof(*costs));
    for (size_t i = 0; i < tune->tried.count; i++) {
        struct tried_point *tried = &tune->tried.items[i];
        size_t size = tune->size_of[tried->start - tune->job->points.items];
        double cost = cost_at_all_sizes(tune, tried);
        tried->is_lent = !isinf(cost) && places[size]++ < LENT_LEADERS;
        costs[i] = size == 0 ? cost : NAN; /* so that a setting counts once */
    }
    for (size_t i = 0; i < tune->tried.count; i++) {
        size_t better = 0;
        for (size_t other = 0; other < tune->tried.count; other++)
            better += costs[other] < costs[i] || (costs[other] == costs[i] && other < i);
        tune->tried.items[i].is_lent |= isfinite(costs[i]) && better < LENT_LEADERS;
    }
}

static void enter(struct size_finals *finals, const struct point *start, const param_list *from)
{
    const struct tune *tune = finals->tune;
    struct point point;
    move_to_size(tune, start, from, &point);
    bool is_wanted = !isinf(searched_time_ns(tune, start, &point));
    LIST_EACH(other, finals->points)
        is_wanted &=
            other->variant != start->variant || !params_equal(&other->params, &point.params);
    if (!is_wanted) {
        params_clear(&point.params);
        return;
    }
    *LIST_ADD(finals->points) = point;
    tune_describe(tune, start, &point.params, &LIST_ADD(*finals->contenders)->setting);
}

static void enter_with_defaults(struct size_finals *finals, const struct tuned_size *size,
                                const struct tried_point *tried)
{
    LIST_EACH(start, finals->tune->job->points)
        if (tune_size(finals->tune, start) == size && same_variant(start, tried->start)) {
            enter(finals, start, &tried->params);
            enter(finals, start, &start->params);
        }
}

/* The tried points are sorted. */
static void choose_contenders(struct size_finals *finals, const struct tuned_size *size)
{
    const struct tune *tune = finals->tune;
    size_t places[SEARCH_LIMIT] = {0};
    LIST_EACH(tried, tune->tried) {
        size_t place = places[tune->size_of[tried->start - tune->job->points.items]]++;
        if (isnan(tried->time_ns))
            return;
        if (tried->is_lent || (tune_size(tune, tried->start) == size && place < MOST_LEADERS &&
                               (place < FEWEST_LEADERS ||
                                tried->time_ns <= close_behind * size->leaders.items->estimate_ns)))
            enter_with_defaults(finals, size, tried);
    }
}

/* Each round starts further on, and every other one runs backwards, so that no contender always follows the same one. */
static const struct point *next_turn(void *context, bool *last)
{
    struct size_finals *finals = context;
    size_t count = finals->points.count;
    while (!finals->is_waiting && count) {
        finals->round += finals->sent / count;
        finals->sent %= count;
        if (finals->round == LEADER_ROUNDS || tune_pauses(finals->tune))
            break;
        size_t step = finals->round % 2 ? count - 1 - finals->sent : finals->sent;
        finals->sent++;
        finals->present = (step + finals->round * count / LEADER_ROUNDS) % count;
        finals->is_waiting = !isnan(finals->contenders->items[finals->present].times_ns[0]);
        if (finals->is_waiting)
            return &finals->points.items[finals->present];
    }
    return NULL;
}

static void name_stage(void *context, const struct point *point, const char *stage)
{
    const struct size_finals *finals = context;
    AUTO(free)
    char *words =
        xasprintf("measuring the leaders again, round %zu of %d", finals->round + 1, LEADER_ROUNDS);
    finals->tune->observer->stage(finals->tune->observer->context, point, words);
}

/* One failure puts a contender out, and is kept as a result so that it can be read. */
static int take_result(void *context, const struct result *result, const struct samples *samples,
                       struct error *err)
{
    struct size_finals *finals = context;
    const struct observer *observer = finals->tune->observer;
    double time_ns = tune_time_of(result);
    finals->contenders->items[finals->present].times_ns[isnan(time_ns) ? 0 : finals->round] =
        time_ns;
    finals->is_waiting = false;
    return isnan(time_ns) ? observer->result(observer->context, result, samples, err) : 0;
}

static int hold_finals(struct tune *tune, const struct tuned_size *size, contender_list *contenders,
                       struct error *err)
{
    SCOPED(size_finals_clear) struct size_finals finals = {tune, contenders};
    choose_contenders(&finals, size);
    TRY(supervise_points(tune->slot, tune->job, (struct point_source){&finals, next_turn},
                         &(struct observer){&finals, name_stage, take_result}, err));
    for (size_t i = contenders->count; i--;)
        if (isnan(contenders->items[i].times_ns[0])) {
            codec_clear(&setting_codec, &contenders->items[i].setting);
            LIST_REMOVE(*contenders, &contenders->items[i]);
        }
    return 0;
}

static void conclude(const struct tune *tune, const contender_list *contenders)
{
    SCOPED(contenders_clear) contender_list common = {0};
    struct run *run = tune->observer->run;
    double precision = tune->job->options.precision;
    setting_list overall = {0};
    LIST_EACH(size, run->tuning->sizes) {
        codec_clear(&settings_codec, &size->leaders);
        leaders_rank(&contenders[size - run->tuning->sizes.items], precision, &size->leaders);
    }
    leaders_combine(contenders, run->tuning->sizes.count, &common);
    leaders_rank(&common, precision, &overall);
    codec_clear(POINTER_TO(&setting_codec), &run->best);
    if (overall.count)
        codec_copy(&setting_codec, run->best = NEW(struct setting), overall.items);
    codec_clear(&settings_codec, &overall);
    run->tuning->confirmed = true;
}

int tune_finals(struct tune *tune, struct error *err)
{
    const struct tuning *tuning = tune->observer->run->tuning;
    contender_list contenders[SEARCH_LIMIT] = {0};
    int status = 0;
    if (tune->tried.count)
        qsort(tune->tried.items, tune->tried.count, sizeof(*tune->tried.items), fastest_first);
    choose_lent(tune);
    for (size_t i = 0; i < tuning->sizes.count && status == 0 && !tune->paused; i++)
        status = hold_finals(tune, &tuning->sizes.items[i], &contenders[i], err);
    if (status == 0 && !tune->paused)
        conclude(tune, contenders);
    for (size_t i = 0; i < tuning->sizes.count; i++)
        contenders_clear(&contenders[i]);
    return status;
}
