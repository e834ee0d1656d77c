#include "terminal/earlier.h"

/* Whether `other` was timed, and differs from `result` in no more than its tuning. */
static bool is_counterpart(const struct result *other, const struct result *result)
{
    return string_equal(other->kernel, result->kernel) && result_timing(other) &&
           result_same_sizes(other, result);
}

static size_t count_counterparts(const result_list *others, const struct result *result)
{
    size_t count = 0;
    LIST_EACH(other, *others)
        count += is_counterpart(other, result);
    return count;
}

static void move_result(result_list *to, struct result *result)
{
    *LIST_ADD(*to) = *result;
    result_init(result);
}

void earlier_update(result_list *earlier, struct run *run)
{
    result_list updated = {0};
    LIST_EACH(result, *earlier)
        if (!count_counterparts(&run->results, result))
            move_result(&updated, result);
    LIST_EACH(result, run->results)
        if (result_timing(result))
            move_result(&updated, result);
    earlier_clear(earlier);
    *earlier = updated;
}

void earlier_clear(result_list *earlier)
{
    codec_clear(LIST_OF(&result_codec), earlier);
}

/* In a sweep of tunings, the parameters must match. With one result on each side they need not,
 * since a new block size may be the very edit that is being tried. */
const struct result *earlier_find(const result_list *earlier, const struct run *run,
                                  const struct result *result)
{
    bool lone =
        count_counterparts(earlier, result) == 1 && count_counterparts(&run->results, result) == 1;
    LIST_EACH(other, *earlier)
        if (is_counterpart(other, result) && other->clock == result->clock &&
            result_timing(result) && !result_timed_unlike(other, result) &&
            (lone || params_equal(&other->params, &result->params)))
            return other;
    return NULL;
}
