/* The truth for relu: one CPU thread, one element at a time. */
#include <stdint.h>

#include "common/parallel.h"

enum { GRAIN = 1 << 20 };

void relu_reference(const float *x, float *y, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        y[i] = x[i] < 0 ? 0 : x[i];
}

struct rectification {
    const float *x;
    float *y;
};

static void rectify_part(void *context, int part, int64_t begin, int64_t end)
{
    const struct rectification *job = context;
    relu_reference(job->x + begin, job->y + begin, end - begin);
}

/* The same on every core, for when only the answer is wanted. */
void relu_reference_untimed(const float *x, float *y, int64_t n)
{
    parallel_for(n, parallel_parts(n, GRAIN), rectify_part, &(struct rectification){x, y});
}
