#include "model/build.h"

#include "model/expr.h"

#include <inttypes.h>

static const struct field order_fields[] = {
    FIELD(struct build_order, plugin, &codec_string, REQUIRED),
    FIELD(struct build_order, filename, &codec_string, REQUIRED),
    FIELD(struct build_order, architecture, INT_IN(0, 9999)),
    FIELD(struct build_order, options, LIST_OF(&codec_string)),
    FIELD(struct build_order, names, LIST_OF(&codec_string)),
    {0},
};
const struct codec build_order_codec = {RECORD(struct build_order, order_fields)};

void build_order_clear(struct build_order *order)
{
    codec_clear(&build_order_codec, order);
}

static bool defines_same_macros(const struct variant *a, const struct variant *b)
{
    bool same = a->defines.count == b->defines.count;
    for (size_t i = 0; same && i < a->defines.count; i++)
        same = string_equal(a->defines.items[i].name, b->defines.items[i].name);
    return same;
}

/* With `names`, a step that its `when` leaves out there is left out. */
static int add_kernels(const struct variant *variant, const param_list *names, string_list *kernels,
                       struct error *err)
{
    LIST_EACH(step, variant->steps) {
        int64_t wanted = 1;
        if (names && step->when)
            TRY(expr_evaluate(step->when, names, &wanted, err));
        if (wanted && step->launch && !string_starts(step->launch, "_Z"))
            string_list_add_once(kernels, step->launch);
    }
    return 0;
}

int build_order_make(const struct job_plugin *plugin, const struct manifest *manifest,
                     const struct variant *variant, const param_list *names,
                     enum named_kernels named, struct build_order *order, struct error *err)
{
    const struct param *capability = params_find(names, "compute_capability");
    *order = (struct build_order){xstrdup(plugin->id), xstrdup(plugin->filename ?: "plugin.cu"),
                                  capability ? capability->value : 0};
    LIST_EACH(option, manifest->compile_options)
        *LIST_ADD(order->options) = xstrdup(*option);
    LIST_EACH(define, variant->defines) {
        int64_t value;
        TRY(expr_evaluate(define->value, names, &value, err));
        *LIST_ADD(order->options) = xasprintf("-D%s=%" PRId64, define->name, value);
    }
    if (named == NAMED_OWN)
        TRY(add_kernels(variant, names, &order->names, err));
    LIST_EACH(fellow, manifest->variants)
        if (named == NAMED_FELLOWS && defines_same_macros(fellow, variant))
            TRY(add_kernels(fellow, NULL, &order->names, err));
    return 0;
}

static const struct field product_fields[] = {
    FIELD(struct build_product, failure, &codec_string),
    FIELD(struct build_product, no_compiler, &codec_bool, OMIT_ZERO),
    FIELD(struct build_product, log, &codec_string),
    FIELD(struct build_product, symbols, MAP_OF(&codec_string)),
    FIELD(struct build_product, inputs, MAP_OF(&codec_string)),
    FIELD(struct build_product, has_unknown_inputs, &codec_bool, OMIT_ZERO),
    {0},
};
static const struct codec product_codec = {RECORD(struct build_product, product_fields)};

void build_product_clear(struct build_product *product)
{
    text_clear(&product->image);
    text_clear(&product->ptx);
    codec_clear(&product_codec, product);
}

/* The JSON, the image and the PTX follow it. The digest is of all that comes after itself. */
struct product_header {
    char digest[72];
    uint64_t json_bytes, image_bytes;
};

static void digest_rest(const struct text *bytes, char digest[DIGEST_HEX_SIZE])
{
    size_t start = offsetof(struct product_header, json_bytes);
    digest_hex(bytes->data + start, bytes->length - start, digest);
}

void build_product_pack(const struct build_product *product, struct text *bytes)
{
    AUTO(free) char *json = codec_to_string(&product_codec, product);
    struct product_header header = {"", strlen(json), product->image.length};
    text_clear(bytes);
    text_add_bytes(bytes, &header, sizeof(header));
    text_add(bytes, json);
    text_add_bytes(bytes, text_string(&product->image), product->image.length);
    text_add_bytes(bytes, text_string(&product->ptx), product->ptx.length);
    digest_rest(bytes, bytes->data);
}

int build_product_unpack(const struct text *bytes, struct build_product *product, struct error *err)
{
    struct product_header header = {""};
    char digest[DIGEST_HEX_SIZE] = "none";
    size_t left = bytes->length - sizeof(header);
    if (bytes->length >= sizeof(header)) {
        memcpy(&header, bytes->data, sizeof(header));
        digest_rest(bytes, digest);
    }
    if (memcmp(digest, header.digest, sizeof(digest)) != 0 || header.json_bytes > left ||
        header.image_bytes > left - header.json_bytes)
        return error_set(err, ERROR_INTERNAL, "the compiled code is damaged");
    const char *json = bytes->data + sizeof(header), *image = json + header.json_bytes;
    TRY(codec_parse(&product_codec, json, header.json_bytes, product, err));
    text_add_bytes(&product->image, image, header.image_bytes);
    text_add_bytes(&product->ptx, image + header.image_bytes,
                   left - header.json_bytes - header.image_bytes);
    return 0;
}
