/* NumPy's .npy: the magic, a version, the length of a header that is a Python dictionary, and then
 * the elements. */
#include "dataset/dataset.h"

#include <ctype.h>

enum { RANK_LIMIT = 64 };

#define damaged(err, what) error_set(err, ERROR_INVALID, "the .npy file is damaged: %s", what)

struct array {
    bool big_endian, by_columns;
    size_t count;
};

static const char *skip_space(const char *c)
{
    return c + strspn(c, " \t\n");
}

/* Where a key's value begins, or "". */
static const char *value_of(const char *header, const char *key)
{
    for (const char *c = header; (c = strstr(c, key)); c++) {
        const char *after = c + strlen(key);
        if (c > header && strchr("'\"", c[-1]) && *after == c[-1] && *skip_space(after + 1) == ':')
            return skip_space(skip_space(after + 1) + 1);
    }
    return "";
}

static int read_type(const char *value, struct dataset *dataset, struct array *array,
                     struct error *err)
{
    static const char *const codes[] = {[DTYPE_i8] = "i1",
                                        [DTYPE_i16] = "i2",
                                        [DTYPE_i32] = "i4",
                                        [DTYPE_i64] = "i8",
                                        [DTYPE_u8] = "u1",
                                        [DTYPE_u16] = "u2",
                                        [DTYPE_u32] = "u4",
                                        [DTYPE_u64] = "u8",
                                        [DTYPE_f16] = "f2",
                                        [DTYPE_bf16] = "'",
                                        [DTYPE_f32] = "f4",
                                        [DTYPE_f64] = "f8",
                                        NULL}; /* NumPy has no bf16 or fp8 */
    if (*value == '[')
        return error_set(err, ERROR_INVALID, "the array has named fields; save one of them");
    if (*value != '\'' && *value != '"')
        return damaged(err, "its header has no descr");
    AUTO(free) char *descr = xstrndup(value + 1, strcspn(value + 1, "'\""));
    const char *code = descr + (*descr && strchr("<>|=", *descr));
    int type = string_equal(code, "b1") ? DTYPE_u8 : enum_find(codes, code);
    if (type < 0)
        return error_set(err, ERROR_INVALID,
                         "the array's type, \"%.20s\", is not a plain integer or float of up to 64 "
                         "bits; convert it with astype, or save bf16 as raw",
                         descr);
    dataset->type = type;
    array->big_endian = *descr == '>';
    return 0;
}

static int read_shape(const char *value, struct dataset *dataset, struct array *array,
                      struct error *err)
{
    if (*value != '(')
        return damaged(err, "its header has no shape");
    array->count = 1;
    for (value = skip_space(value + 1); *value != ')';) {
        char *end;
        unsigned long long size = strtoull(value, &end, 10);
        if (!isdigit((unsigned char)*value) || dataset->shape.count == RANK_LIMIT)
            return damaged(err, "its shape is not a list of sizes");
        if (size > DATASET_LIMIT_BYTES || (array->count *= size) > DATASET_LIMIT_BYTES)
            return error_set(err, ERROR_TOO_LARGE, "the array is over the limit of %d bytes",
                             DATASET_LIMIT_BYTES);
        *LIST_ADD(dataset->shape) = (int64_t)size;
        value = skip_space(end + (*end == 'L')); /* as Python 2 wrote it */
        value = skip_space(value + (*value == ','));
    }
    return 0;
}

static int read_header(const char *header, struct dataset *dataset, struct array *array,
                       struct error *err)
{
    const char *order = value_of(header, "fortran_order");
    TRY(read_type(value_of(header, "descr"), dataset, array, err));
    TRY(read_shape(value_of(header, "shape"), dataset, array, err));
    if (!string_starts(order, "True") && !string_starts(order, "False"))
        return damaged(err, "its header has no fortran_order");
    array->by_columns = *order == 'T' && dataset->shape.count > 1;
    return 0;
}

/* Copies the elements so that the last axis changes fastest, as it does in C. */
static void copy_by_rows(const char *from, const struct dataset *dataset, size_t count, char *to)
{
    size_t size = dtype_size(dataset->type), at = 0, rank = 0;
    size_t index[RANK_LIMIT] = {0}, extent[RANK_LIMIT], stride[RANK_LIMIT];
    LIST_EACH(length, dataset->shape)
        if (*length > 1) {
            extent[rank] = (size_t)*length;
            stride[rank] = rank ? stride[rank - 1] * extent[rank - 1] : 1;
            rank++;
        }
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * size, from + at * size, size);
        for (size_t axis = rank; axis--;) {
            at += stride[axis];
            if (++index[axis] < extent[axis])
                break;
            at -= stride[axis] * extent[axis];
            index[axis] = 0;
        }
    }
}

static void swap_bytes(struct text *elements, size_t size)
{
    for (size_t at = 0; at < elements->length; at += size)
        for (char *low = elements->data + at, *high = low + size - 1; low < high; low++, high--) {
            char kept = *low;
            *low = *high;
            *high = kept;
        }
}

static int find_header(const uint8_t *bytes, size_t length, size_t *start, size_t *size,
                       struct error *err)
{
    if (length < 12 || memcmp(bytes, NPY_MAGIC, strlen(NPY_MAGIC)) != 0)
        return error_set(err, ERROR_INVALID, "the file is not a .npy, as numpy.save writes one");
    if (bytes[6] < 1 || bytes[6] > 3)
        return error_set(err, ERROR_INVALID, "the .npy file is of version %d; known: 1, 2, 3",
                         bytes[6]);
    *start = bytes[6] == 1 ? 10 : 12;
    *size = 0;
    for (size_t at = *start; at-- > 8;)
        *size = *size << 8 | bytes[at];
    return *size > length - *start ? damaged(err, "it ends inside its header") : 0;
}

int dataset_read_npy(const char *bytes, size_t length, struct dataset *dataset,
                     struct text *elements, struct error *err)
{
    struct array array = {0};
    size_t start = 0, header_size = 0;
    TRY(find_header((const uint8_t *)bytes, length, &start, &header_size, err));
    AUTO(free) char *header = xstrndup(bytes + start, MIN(header_size, 65535));
    TRY(read_header(header, dataset, &array, err));
    const char *data = bytes + start + header_size;
    size_t size = dtype_size(dataset->type), held = length - start - header_size;
    if (held != array.count * size)
        return error_set(
            err, ERROR_INVALID,
            "the array's shape needs %zu bytes, and the file has %zu after its header, "
            "so it %s",
            array.count * size, held,
            held < array.count * size ? "was cut short" : "holds more than one array");
    text_add_bytes(elements, data, held);
    if (array.by_columns) {
        copy_by_rows(data, dataset, array.count, elements->data);
        dataset_note(dataset, "the array was saved column by column, and fills buffers row by row");
    }
    if (array.big_endian)
        swap_bytes(elements, size);
    return 0;
}
