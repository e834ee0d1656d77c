/* What a worker may send, as far as the exports of its result. An input is a whole frame; or, since
 * few mutations keep a header true, the JSON, a NUL and the packed samples. */
#include "fuzz.h"
#include "model/message.h"
#include "report/export.h"
#include "report/report.h"

static void add_frame(const char *data, size_t size, struct text *in)
{
    if (!size || data[0] != '{') {
        text_add_bytes(in, data, size);
        return;
    }
    size_t json = strnlen(data, size), samples = size - MIN(json + 1, size);
    struct message_header header = {MESSAGE_MAGIC, (uint32_t)json, (uint32_t)samples};
    text_add_bytes(in, &header, sizeof(header));
    text_add_bytes(in, data, json);
    text_add_bytes(in, data + size - samples, samples);
}

static void send_again(const struct message *message)
{
    struct error err = {0};
    SCOPED(text_clear) struct text frame = {0};
    SCOPED(message_clear) struct message copy = {0};
    message_encode(message, &frame);
    if (message_decode(&frame, &copy, &err) != 1 || frame.length)
        fuzz_fail("a message does not read back: %s", err.message);
}

static void adopt(const struct result *sent, struct result *result)
{
    SCOPED(result_clear) struct result measurements;
    codec_copy(&measurements_codec, &measurements, sent);
    result_init(result);
    result->kernel = xstrdup("problem/variant");
    result->device = xstrdup("gpu0");
    result_take_measurements(result, &measurements);
    fuzz_round_trip(&result_codec, result);
}

static void export_result(const struct result *sent)
{
    SCOPED(run_clear) struct run run = {.state = STATE_DONE};
    adopt(sent, LIST_ADD(run.results));
    adopt(sent, LIST_ADD(run.results));
    report_rank(&run);
    for (const struct export_format *format = export_formats; format->name; format++) {
        SCOPED(text_clear) struct text out = {0};
        format->write(&run, &out);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED(text_clear) struct text in = {0};
    add_frame((const char *)data, size, &in);
    for (;;) {
        struct error err = {0};
        SCOPED(message_clear) struct message message = {0};
        int taken = message_decode(&in, &message, &err);
        if (!fuzz_accepted(taken, &err) || !taken)
            return 0;
        send_again(&message);
        if (message.result)
            export_result(message.result);
    }
}
