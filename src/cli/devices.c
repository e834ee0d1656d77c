/* kgauge devices: what kernels can run on. */
#include "cli/connection.h"
#include "terminal/format.h"
#include "terminal/table.h"

#include <inttypes.h>
#include <math.h>

/* GET /devices has each device's queue in the same object as the device, so the list is read
 * twice. */
typedef LIST(struct queue_load) load_list;

static const struct field load_fields[] = {
    FIELD(struct queue_load, running, &codec_int),
    FIELD(struct queue_load, queued, &codec_int),
    FIELD(struct queue_load, measuring_ceilings, &codec_bool),
    {0},
};
static const struct codec load_codec = {RECORD(struct queue_load, load_fields)};

static const struct field device_fields[] = {{"queue", 0, &load_codec}, {0}};
static const struct codec *const loads_codec =
    LIST_IN("devices", CODEC(RECORD(struct queue_load, device_fields)));

static void load_list_clear(load_list *loads)
{
    codec_clear(loads_codec, loads);
}

static char *format_queue(const struct queue_load *load)
{
    if (load->measuring_ceilings)
        return xstrdup("measuring ceilings");
    if (!load->running && !load->queued)
        return xstrdup("idle");
    return xasprintf("busy, %" PRId64 " waiting", load->queued);
}

static void add_device(struct table *table, const struct device_info *device,
                       const struct queue_load *load)
{
    const struct ceilings *ceilings = device->ceilings ?: &(struct ceilings){NAN, NAN, NAN};
    table_add(table, STYLE_BOLD, device->id);
    table_add(table, STYLE_PLAIN, device->name);
    table_add(table, STYLE_PLAIN, device->compute_capability);
    table_take(table, STYLE_PLAIN, format_nonzero(device->sm_count));
    table_take(table, STYLE_PLAIN,
               device->memory_bytes ? format_bytes((double)device->memory_bytes) : NULL);
    table_take(table, STYLE_PLAIN, format_number(ceilings->copy_gbps));
    table_take(table, STYLE_PLAIN, format_number(ceilings->fp32_tflops));
    table_take(table, STYLE_PLAIN, format_number(ceilings->tensor_tflops));
    table_take(table, STYLE_PLAIN, format_queue(load));
}

static void print_missing_features(const struct device_info *device)
{
    SCOPED(text_clear) struct text lacking = {0};
    LIST_EACH(feature, device->features)
        if (!feature->value.available)
            text_add_item(&lacking, feature->name);
    if (device->kind == RUNS_ON_CPU && string_equal(lacking.data, "cuda"))
        terminal_print(STYLE_WARNING, "no GPU can be used; kgauge doctor says why\n");
    else if (lacking.length)
        terminal_print(STYLE_WARNING, "%s lacks %s; kgauge doctor says why\n", device->id,
                       lacking.data);
}

static int print_devices(const cJSON *reply, struct error *err)
{
    SCOPED(device_list_clear) device_list devices = {0};
    SCOPED(load_list_clear) load_list loads = {0};
    SCOPED(table_clear)
    struct table table = {
        "device|name|>arch|>SMs|>memory|>copy GB/s|>fp32 TFLOP/s|>tensor TFLOP/s|queue"};
    TRY(client_decode(LIST_IN("devices", &device_codec), reply, &devices, err));
    TRY(client_decode(loads_codec, reply, &loads, err));
    for (size_t i = 0; i < devices.count; i++)
        add_device(&table, &devices.items[i], &loads.items[i]);
    table_print(&table, 0);
    LIST_EACH(device, devices)
        print_missing_features(device);
    return 0;
}

static int list(struct daemon_query *query, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *reply = NULL;
    TRY(daemon_query_connect(query, err));
    TRY(client_get(query->client, "/devices", &reply, err));
    if (!query->json)
        return print_devices(reply, err);
    print_json(reply);
    return 0;
}

static int run(int argc, char **argv)
{
    return daemon_query_main(&devices_command, argc, argv, &(struct daemon_query){0}, list);
}

const struct command devices_command = {
    .name = "devices",
    .summary = "List the devices, with their measured ceilings and queues",
    .example = "kgauge devices --url jetson",
    .flags = daemon_query_flags,
    .run = run,
};
