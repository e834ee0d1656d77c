#include "cli/random_numbers.h"

#include "base/codec.h"
#include "cli/operands.h"
#include "model/dtype.h"

#include <math.h>

struct number_range {
    enum dtype type;
    double min, max;
};

static double option(const cJSON *options, const char *name, double otherwise)
{
    const cJSON *given = json_get(options, name);
    return given ? given->valuedouble : otherwise;
}

static int read_spread(const char *type, const cJSON *options, struct number_range *spread,
                       struct error *err)
{
    AUTO(cJSON_Delete) cJSON *name = cJSON_CreateString(type);
    if (codec_read(ENUM_OF(dtype_names), name, &spread->type, err) < 0)
        return error_prefix(err, "--type");
    bool is_float = dtype_is_float(spread->type);
    double min = spread->min = option(options, "min", is_float ? -1 : 0);
    double max = spread->max = option(options, "max", is_float ? 1 : 100);
    if (min > max)
        return error_set(err, ERROR_INVALID, "--min %g is over --max %g", min, max);
    if (!dtype_holds(spread->type, min) || !dtype_holds(spread->type, max) ||
        !isfinite(max - min) || (!is_float && (min != trunc(min) || max != trunc(max))))
        return error_set(err, ERROR_INVALID, "%s cannot hold the range %g to %g", type, min, max);
    return 0;
}

static double draw(const struct number_range *spread, unsigned short state[3])
{
    double share = erand48(state), width = spread->max - spread->min;
    double offset = dtype_is_float(spread->type) ? share * width : floor(share * (width + 1));
    return fmin(spread->min + offset, spread->max);
}

int random_numbers(const char *type, const char *count, const cJSON *options, size_t limit_bytes,
                   struct text *elements, struct error *err)
{
    struct number_range spread = {0};
    int64_t left = 0;
    double seed = option(options, "seed", 1);
    TRY(read_spread(type, options, &spread, err));
    TRY(read_whole_number(count, &left, err));
    size_t size = dtype_size(spread.type);
    if (left < 1 || (size_t)left > limit_bytes / size)
        return error_set(err, ERROR_INVALID, "the count must be from 1 to %zu", limit_bytes / size);
    if (seed < 0 || seed > UINT32_MAX || seed != trunc(seed))
        return error_set(err, ERROR_INVALID, "--seed must be a whole number from 0 to 2^32 - 1");
    unsigned short state[3] = {0x330e, (uint16_t)(uint32_t)seed, (uint32_t)seed >> 16};
    while (left--) {
        double value = draw(&spread, state), stored;
        dtype_store(spread.type, &value, &stored, 1);
        text_add_bytes(elements, &stored, size);
    }
    return 0;
}
