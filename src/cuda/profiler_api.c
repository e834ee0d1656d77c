/* The state and the helpers that profiler.c and both of its back ends share. */
#include "cuda/profiler_api.h"

struct profiler_state profiler;

static enum error_kind kind_of(CUptiResult result)
{
    switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return ERROR_FORBIDDEN;
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return ERROR_BUSY;
    default:
        return ERROR_UNAVAILABLE;
    }
}

int profiler_check(CUptiResult result, const char *call, struct error *err)
{
    const char *name = NULL;
    if (result == CUPTI_SUCCESS)
        return 0;
    profiler.name_result(result, &name);
    enum error_kind kind = kind_of(result);
    return error_set(err, kind, "%s (%s answered %s)",
                     kind == ERROR_FORBIDDEN ? "this user may not read the GPU's counters"
                     : kind == ERROR_BUSY    ? "something else holds the GPU's counters"
                                             : "CUPTI failed",
                     call, name ? name : "an unknown error");
}

uint8_t *image_resize(struct text *image, size_t size)
{
    text_clear(image);
    *image = (struct text){xcalloc(size + 1, 1), size, size + 1};
    return (uint8_t *)image->data;
}
