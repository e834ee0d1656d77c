/* One search: of one variant's parameters, at one size.
 *
 * Where constraints leave few of ten million combinations, finding the next valid one can take minutes. So that work
 * looks up now and then, and is halted by a cancellation, a pause or the end of the search's time. */
#include "base/clock.h"
#include "queue/supervise/look_ahead.h"
#include "queue/supervise/tune.h"
#include "search/search.h"

#include <math.h>
#include <poll.h>

enum { QUESTIONS_BETWEEN_LOOKS = 1024 };

/* A point is plainly slow if it takes this many times as long as the best so far. */
static const double plainly_slow = 1.25;

struct chosen_point {
    struct point point; /* owns its parameters, and borrows the rest */
    uint64_t combination;
    bool is_in_space; /* the defaults need not be */
};

struct variant_search {
    struct tune *tune;
    const struct point *start;
    const char *tuned[SEARCH_DIMENSION_LIMIT]; /* each dimension's name */
    struct search_space space;
    param_list fixed,
        names; /* the start's, with any one value that was given; and those with the device's facts */
    struct search *search;

    LIST(struct chosen_point *) proposals;
    size_t sent, reported;
    size_t tried_before; /* by other searches */
    int64_t left;        /* evaluations that may still be proposed */
    int64_t deadline_ns;
    double best_ns;
    size_t questions; /* combinations that were held to the constraints */
    bool is_halted;   /* no more combinations are allowed */
};

static void variant_search_clear(struct variant_search *state)
{
    LIST_EACH(proposal, state->proposals) {
        params_clear(&(*proposal)->point.params);
        free(*proposal);
    }
    free(state->proposals.items);
    params_clear(&state->fixed);
    params_clear(&state->names);
    search_free(state->search);
}

static void set_values(const struct variant_search *state, uint64_t combination, param_list *params)
{
    size_t indices[SEARCH_DIMENSION_LIMIT];
    search_space_split(&state->space, combination, indices);
    for (size_t i = 0; i < state->space.dimension_count; i++)
        params_set(params, state->tuned[i], state->space.dimensions[i].values[indices[i]]);
}

static bool find_combination(const struct variant_search *state, const param_list *params,
                             uint64_t *combination)
{
    SCOPED(params_clear) param_list found = {0};
    size_t indices[SEARCH_DIMENSION_LIMIT] = {0};
    for (size_t i = 0; i < state->space.dimension_count; i++) {
        const struct search_dimension *dimension = &state->space.dimensions[i];
        const struct param *param = params_find(params, state->tuned[i]);
        while (param && indices[i] + 1 < dimension->count &&
               dimension->values[indices[i]] != param->value)
            indices[i]++;
    }
    *combination = search_space_join(&state->space, indices);
    params_set_all(&found, &state->fixed);
    set_values(state, *combination, &found);
    return params_equal(&found, params);
}

static bool is_woken(const struct tune *tune)
{
    return poll(&(struct pollfd){tune->slot->wake_fd, POLLIN}, 1, 0) > 0;
}

/* However short the time, one point is tried. */
static bool is_late(const struct variant_search *state)
{
    return state->tune->tried.count > state->tried_before && clock_now_ns() > state->deadline_ns;
}

static bool must_halt(const struct variant_search *state)
{
    return is_woken(state->tune) || tune_pauses(state->tune) || is_late(state) ||
           (state->proposals.count && clock_now_ns() > state->deadline_ns);
}

static bool allows(void *context, uint64_t combination)
{
    struct variant_search *state = context;
    if (!state->is_halted && ++state->questions % QUESTIONS_BETWEEN_LOOKS == 0)
        state->is_halted = must_halt(state);
    if (state->is_halted)
        return false;
    set_values(state, combination, &state->names);
    return tune_allows(state->tune, state->start, &state->names);
}

/* No space within the limit of combinations has too many dimensions. */
static void lay_out_space(struct variant_search *state)
{
    state->space = (struct search_space){.allows = allows, .context = state};
    params_set_all(&state->fixed, &state->start->params);
    LIST_EACH(sweep, state->tune->job->tune->values) {
        if (!params_find(&state->fixed, sweep->name))
            continue;
        params_set(&state->fixed, sweep->name, sweep->values.items[0]);
        if (sweep->values.count == 1)
            continue;
        state->tuned[state->space.dimension_count] = sweep->name;
        state->space.dimensions[state->space.dimension_count++] =
            (struct search_dimension){sweep->values.items, sweep->values.count};
    }
    params_set_all(&state->names, &state->fixed);
}

/* If the point that gives the truth has failed, every other would fail in the same way, and perhaps as slowly. */
static bool gives_truth(const struct point *start, const param_list *params)
{
    const struct variant_ref *reference = start->references.items;
    return start->references.count == 1 && string_equal(reference->plugin, start->plugin) &&
           string_equal(reference->variant, start->variant) && params_equal(params, &start->params);
}

/* The estimate from a few samples is their plain mean, so one delay could keep a point out of the finals. Those go
 * by estimates, since a delay that comes again and again is the point's own. */
static double rough_time_of(const struct result *result)
{
    const struct timing *timing = result_timing(result);
    if (timing && timing->summary.count < SAMPLES_TO_TRIM_ONE && !result_host_work(result))
        return fmax(timing->summary.p50_ns, 1);
    return tune_time_of(result);
}

/* The best so far is stored with each result, so that a cancelled run keeps it. */
static void note_tried(struct variant_search *state, const param_list *params, double time_ns)
{
    struct tried_point *tried = LIST_ADD(state->tune->tried);
    struct tuned_size *size = tune_size(state->tune, state->start);
    struct setting **best = &state->tune->observer->run->best;
    *tried = (struct tried_point){state->start, .time_ns = time_ns};
    params_set_all(&tried->params, params);
    state->best_ns = fmin(state->best_ns, time_ns);
    if (isnan(time_ns) && gives_truth(state->start, params))
        state->deadline_ns = 0;
    if (!(time_ns < (size->leaders.count ? size->leaders.items->estimate_ns : INFINITY)))
        return;
    codec_clear(&settings_codec, &size->leaders);
    tune_describe(state->tune, state->start, params, LIST_ADD(size->leaders));
    size->leaders.items->estimate_ns = time_ns;
    codec_clear(POINTER_TO(&setting_codec), best);
    codec_copy(&setting_codec, *best = NEW(struct setting), size->leaders.items);
}

static bool is_of_search(const struct variant_search *state, const struct result *result)
{
    if (!string_equal(result->plugin, state->start->plugin) ||
        !string_equal(strchr(result->kernel, '/') + 1, state->start->variant))
        return false;
    LIST_EACH(size, tune_size(state->tune, state->start)->params)
        if (params_find(&result->params, size->name)->value != size->value)
            return false;
    return true;
}

/* Takes in what was tried before a pause. Returns whether there was any. */
static bool recall(struct variant_search *state)
{
    LIST_EACH(result, state->tune->observer->run->results) {
        uint64_t combination;
        if (!is_of_search(state, result))
            continue;
        double time_ns = rough_time_of(result);
        if (find_combination(state, &result->params, &combination))
            search_recall(state->search, combination, time_ns);
        note_tried(state, &result->params, time_ns);
        state->left--;
        state->deadline_ns -= result->elapsed_s > 0 ? (int64_t)(result->elapsed_s * 1e9) : 0;
    }
    return state->tune->tried.count > state->tried_before;
}

static struct chosen_point *add_proposal(struct variant_search *state, const param_list *params)
{
    struct chosen_point *proposal = *LIST_ADD(state->proposals) = NEW(struct chosen_point);
    proposal->point = *state->start;
    proposal->point.params = (param_list){0};
    params_set_all(&proposal->point.params, params);
    state->left--;
    return proposal;
}

/* Where nothing can be compiled ahead, the search does better to hear of each point before it proposes the next. */
static void propose_more(struct variant_search *state)
{
    size_t outstanding = look_ahead_suits(state->tune->job, state->start) ? SEARCH_OUTSTANDING : 1;
    uint64_t combination;
    while (state->left > 0 && state->proposals.count - state->reported < outstanding &&
           !is_late(state) && search_propose(state->search, &combination)) {
        struct chosen_point *proposal = add_proposal(state, &state->fixed);
        proposal->combination = combination;
        proposal->is_in_space = true;
        set_values(state, combination, &proposal->point.params);
        look_ahead_to(state->tune->slot, state->tune->job, &proposal->point);
    }
}

static const struct point *next_proposed(void *context, bool *last)
{
    struct variant_search *state = context;
    if (state->sent == state->proposals.count || state->tune->paused || is_late(state))
        return NULL;
    if (state->sent && tune_pauses(state->tune))
        return NULL;
    struct point *point = &state->proposals.items[state->sent++]->point;
    point->give_up_ns = fmin(plainly_slow * state->best_ns, 1e18);
    return point;
}

static void pass_on_stage(void *context, const struct point *point, const char *stage)
{
    const struct observer *observer = ((struct variant_search *)context)->tune->observer;
    observer->stage(observer->context, point, stage);
}

static int take_result(void *context, const struct result *result, const struct samples *samples,
                       struct error *err)
{
    struct variant_search *state = context;
    const struct chosen_point *proposal = state->proposals.items[state->reported++];
    if (result->status == STATUS_OK && result->verification.status == VERIFICATION_UNVERIFIED)
        return error_set(err, ERROR_INVALID,
                         "%s cannot be checked, so a wrong point might win; give the problem a "
                         "reference that can run at this size, or the variant defaults that can",
                         result->kernel);
    double time_ns = rough_time_of(result);
    if (proposal->is_in_space)
        search_report(state->search, proposal->combination, time_ns);
    note_tried(state, &proposal->point.params, time_ns);
    TRY(state->tune->observer->result(state->tune->observer->context, result, samples, err));
    propose_more(state);
    return 0;
}

static void note_importance(const struct variant_search *state)
{
    struct tuned_size *size = tune_size(state->tune, state->start);
    double shares[SEARCH_DIMENSION_LIMIT];
    if (!size->leaders.count || size->leaders.items->estimate_ns != state->best_ns)
        return;
    number_map_clear(&size->importance);
    if (!search_importance(state->search, shares))
        return;
    for (size_t i = 0; i < state->space.dimension_count; i++)
        number_map_add(&size->importance, state->tuned[i], round(1000 * shares[i]) / 1000);
}

int tune_search(struct tune *tune, const struct point *start, struct error *err)
{
    const struct job *job = tune->job;
    double share_s = job->tune->limits.search_s / (double)job->points.count;
    SCOPED(variant_search_clear)
    struct variant_search state = {
        tune,
        start,
        .tried_before = tune->tried.count,
        .left = job->tune->limits.evaluations,
        .best_ns = INFINITY,
        .deadline_ns = share_s > 0 ? clock_now_ns() + (int64_t)(share_s * 1e9) : INT64_MAX};
    uint64_t defaults;
    if (tune->paused)
        return 0;
    job_point_names(job, start, &state.names);
    bool allows_defaults = tune_allows(tune, start, &state.names);
    lay_out_space(&state);
    bool has_defaults = find_combination(&state, &start->params, &defaults);
    state.search =
        search_new(&state.space, (uint64_t)job->options.seed, has_defaults ? &defaults : NULL);
    if (!recall(&state) && allows_defaults && !has_defaults)
        look_ahead_to(tune->slot, job, &add_proposal(&state, &start->params)->point);
    propose_more(&state);
    TRY(supervise_points(tune->slot, job, (struct point_source){&state, next_proposed},
                         &(struct observer){&state, pass_on_stage, take_result}, err));
    if (state.is_halted && is_woken(tune))
        return error_set(err, ERROR_CONFLICT, "the job was interrupted");
    note_importance(&state);
    return 0;
}
