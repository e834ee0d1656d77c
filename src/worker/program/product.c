#include "worker/program/product.h"

#include "base/sealed_file.h"
#include "worker/program/channel.h"

static int ask_for(const struct program *program, enum named_kernels named,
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
    plugin->has_outside_inputs |= product->has_unknown_inputs || product->has_users_inputs;
    return 0;
}

/* A name that the compiler does not know may be another variant's, a typo, or short for one in a
 * namespace. Without the names, the source's own errors or its list of kernels will tell. */
int product_get(const struct program *program, struct build_product *product, char **names_log,
                struct error *err)
{
    SCOPED(build_product_clear) struct build_product own = {0};
    TRY(ask_for(program, NAMED_FELLOWS, product, err));
    if (!product->failure || product->no_compiler)
        return 0;
    TRY(ask_for(program, NAMED_NONE, product, err));
    if (product->failure)
        return 0;
    TRY(ask_for(program, NAMED_OWN, &own, err));
    if (own.failure && !variant_has_calls(program->variant)) {
        *names_log = STEAL(own.log);
        return 0;
    }
    struct build_product unnamed = *product;
    *product = own;
    own = unnamed;
    return 0;
}

int product_key(const struct program *program, char **key, struct error *err)
{
    SCOPED(build_order_clear) struct build_order order = {0};
    const struct loaded_plugin *plugin = program->plugin;
    TRY(build_order_make(plugin->source, plugin->manifest, program->variant, &program->names,
                         NAMED_OWN, &order, err));
    *key = codec_to_string(&build_order_codec, &order);
    return 0;
}

int product_check(const struct build_product *product, struct error *err)
{
    if (!product->failure)
        return 0;
    return error_set(err, product->no_compiler ? ERROR_UNAVAILABLE : ERROR_INVALID, "%s",
                     product->failure);
}
