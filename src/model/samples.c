#include "model/samples.h"

void samples_clear(struct samples *samples)
{
    free(samples->gpu.items);
    free(samples->wall.items);
    *samples = (struct samples){0};
}

static void pack_number(int64_t number, struct text *out)
{
    uint64_t rest = (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
    do {
        uint8_t byte = (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0);
        text_add_bytes(out, &byte, 1);
        rest >>= 7;
    } while (rest);
}

static void pack_list(const sample_list *list, struct text *out)
{
    int64_t previous = 0;
    pack_number((int64_t)list->count, out);
    LIST_EACH(sample, *list) {
        pack_number(*sample - previous, out);
        previous = *sample;
    }
}

void samples_pack(const struct samples *samples, struct text *out)
{
    pack_list(&samples->gpu, out);
    pack_list(&samples->wall, out);
}

struct samples_reader {
    const uint8_t *at, *end;
};

static bool unpack_number(struct samples_reader *reader, int64_t *number)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 63 && reader->at < reader->end; shift += 7) {
        bits |= (uint64_t)(*reader->at & 0x7f) << shift;
        if (!(*reader->at++ & 0x80)) {
            *number = (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
            return true;
        }
    }
    return false;
}

static bool unpack_list(struct samples_reader *reader, sample_list *list)
{
    int64_t count, sample = 0, difference;
    if (!unpack_number(reader, &count) || count < 0 || count > SAMPLE_LIMIT)
        return false;
    while (count--) {
        if (!unpack_number(reader, &difference) ||
            __builtin_add_overflow(sample, difference, &sample) || sample < 0)
            return false;
        *LIST_ADD(*list) = sample;
    }
    return true;
}

int samples_unpack(const void *bytes, size_t length, struct samples *samples, struct error *err)
{
    *samples = (struct samples){0};
    if (length == 0)
        return 0;
    struct samples_reader reader = {bytes, (const uint8_t *)bytes + length};
    if (unpack_list(&reader, &samples->gpu) && unpack_list(&reader, &samples->wall) &&
        reader.at == reader.end)
        return 0;
    samples_clear(samples);
    return error_set(err, ERROR_INTERNAL, "the packed samples are damaged");
}
