#include "worker/program/product.h"

#include "base/sealed_file.h"
#include "worker/program/channel.h"

int product_get(const struct program *program, enum named_kernels named,
                struct build_product *product, struct error *err)
{
    SCOPED(build_order_clear) struct build_order order = {0};
    SCOPED(text_clear) struct text packed = {0};
    struct loaded_plugin *plugin = program->plugin;
    TRY(build_order_make(plugin->source, plugin->manifest, program->variant, &program->names, named,
                         &order, err));
    channel_stage("compiling");
    SCOPED(fd_close) int file = channel_ask(&(struct message){MESSAGE_BUILD, .order = &order});
    TRY(sealed_file_read(file, BUILD_LIMIT_BYTES, &packed, err));
    build_product_clear(product);
    TRY(build_product_unpack(&packed, product, err));
    plugin->has_outside_inputs |= product->has_unknown_inputs;
    return 0;
}

int product_check(const struct build_product *product, struct error *err)
{
    if (!product->failure)
        return 0;
    return error_set(err, product->no_compiler ? ERROR_UNAVAILABLE : ERROR_INVALID, "%s",
                     product->failure);
}
