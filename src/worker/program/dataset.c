#include "worker/program/dataset.h"

#include "base/file.h"
#include "dataset/dataset.h"
#include "dataset/numeral.h"
#include "worker/program/memory_limit.h"

#include <inttypes.h>

static int read_elements(const struct job_dataset *dataset, struct text *elements,
                         struct error *err)
{
    char id[DIGEST_HEX_SIZE];
    TRY(memory_limit_check((size_t)dataset->count * dtype_size(dataset->type), err));
    TRY(file_read(dataset->path, DATASET_LIMIT_BYTES, elements, err));
    dataset_id(dataset->type, elements, id);
    return string_equal(id, dataset->id)
               ? 0
               : error_set(err, ERROR_INTERNAL, "%s is damaged; upload it again", dataset->path);
}

static int convert(const struct job_dataset *dataset, enum dtype type, void *data, size_t count,
                   struct error *err)
{
    SCOPED(text_clear) struct text elements = {0};
    if (count > (size_t)dataset->count)
        return error_set(err, ERROR_INVALID,
                         "it has %" PRId64 " elements, and the buffer needs %zu", dataset->count,
                         count);
    TRY(read_elements(dataset, &elements, err));
    size_t misfit = elements_convert(dataset->type, elements.data, type, data, count);
    if (misfit == count)
        return 0;
    AUTO(free)
    char *value = dtype_format(dataset->type, elements.data + misfit * dtype_size(dataset->type));
    return error_set(err, ERROR_INVALID, "element %zu is %s, which does not fit in %s", misfit,
                     value, dtype_names[type]);
}

int dataset_fill(const struct job *job, const char *id, const struct buffer_spec *spec, void *data,
                 size_t count, struct error *err)
{
    const struct job_dataset *dataset = job_dataset_by_id(job, id);
    if (!dataset || !dataset->path)
        return error_set(err, ERROR_INTERNAL, "the job does not include the data set \"%s\"", id);
    if (convert(dataset, spec->type, data, count, err) < 0)
        return error_prefix(err, "the data set \"%s\", in buffer \"%s\"", dataset->name,
                            spec->name);
    return 0;
}
