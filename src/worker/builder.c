#include "worker/builder.h"

#include "base/sealed_file.h"
#include "cuda/compiler.h"
#include "worker/program/channel.h"

#include <sys/resource.h>

enum { NICENESS = 5, LOG_LIMIT_BYTES = 16384 };

static int compile(const struct build_order *order, const char *source, int driver_version,
                   struct build_product *product, struct error *err)
{
    AUTO(free) char *version = NULL;
    if (compiler_open(driver_version, &version, err) < 0)
        return error_suffix(err, "; " COMPILER_REMEDY);
    return compiler_run(order, source, product, err);
}

static int answer(const struct build_order *order, int driver_version, struct error *err)
{
    SCOPED(fd_close) int source_file = channel_take_file(), product_file = -1;
    SCOPED(text_clear) struct text source = {0}, packed = {0};
    SCOPED(build_product_clear) struct build_product product = {0};
    TRY(sealed_file_read(source_file, PLUGIN_LIMIT_BYTES, &source, err));
    if (compile(order, text_string(&source), driver_version, &product, err) < 0) {
        product.failure = xstrdup(err->message);
        product.no_compiler = err->kind == ERROR_UNAVAILABLE;
    }
    if (product.log)
        product.log[utf8_cut(product.log, strlen(product.log), LOG_LIMIT_BYTES)] = '\0';
    build_product_pack(&product, &packed);
    TRY(sealed_file_make(packed.data, packed.length, &product_file, err));
    channel_send_file(&(struct message){MESSAGE_FILE}, product_file);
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
        if (!order.order)
            return error_set(err, ERROR_INVALID, "a builder takes only orders to build");
        TRY(answer(order.order, driver_version, err));
    }
}
