#include "worker/builder.h"

#include "base/sealed_file.h"
#include "builder/build.h"
#include "worker/program/channel.h"

#include <sys/resource.h>

enum { NICENESS = 5 };

static int answer(const struct message *order, int driver_version, struct error *err)
{
    SCOPED(fd_close) int source_file = channel_take_file(), product_file = -1;
    SCOPED(text_clear) struct text source = {0}, packed = {0};
    SCOPED(build_product_clear) struct build_product product = {0};
    TRY(sealed_file_read(source_file, PLUGIN_LIMIT_BYTES, &source, err));
    struct build_request request = {order->order, text_string(&source), order->folder,
                                    driver_version};
    bool spent = build_make_product(&request, &product);
    build_product_pack(&product, &packed);
    TRY(sealed_file_make(packed.data, packed.length, &product_file, err));
    channel_send_file(&(struct message){MESSAGE_FILE, .spent = spent}, product_file);
    return 0;
}

int builder_serve(const char *cuda_version, struct error *err)
{
    int driver_version = 1000 * (int)strtol(cuda_version, NULL, 10);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    for (;;) {
        SCOPED(message_clear) struct message order = {0};
        int received = channel_receive(&order, err);
        if (received <= 0)
            return received;
        if (!order.order || !order.folder)
            return error_set(err, ERROR_INVALID, "a builder takes only orders to build");
        TRY(answer(&order, driver_version, err));
    }
}
