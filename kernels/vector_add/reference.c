/* The truth for vector_add: one CPU thread, one element at a time. */
#include <stdint.h>

#include "common/parallel.h"

enum { GRAIN = 1 << 20 };

void vector_add_reference(const float *a, const float *b, float *c, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        c[i] = a[i] + b[i];
}

struct addition {
    const float *a, *b;
    float *c;
};

static void add_part(void *context, int part, int64_t begin, int64_t end)
{
    const struct addition *job = context;
    vector_add_reference(job->a + begin, job->b + begin, job->c + begin, end - begin);
}

/* The same on every core, for when only the answer is wanted. */
void vector_add_reference_untimed(const float *a, const float *b, float *c, int64_t n)
{
    parallel_for(n, parallel_parts(n, GRAIN), add_part, &(struct addition){a, b, c});
}
