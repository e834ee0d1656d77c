/* kgauge devices: what kernels can run on. */
#include "cli/connection.h"
#include "terminal/format.h"
#include "terminal/table.h"

#include <inttypes.h>

static char *format_queue(const cJSON *queue)
{
    if (json_true(queue, "measuring_ceilings"))
        return xstrdup("measuring ceilings");
    if (!json_at(queue, "running") && !json_integer(queue, "queued"))
        return xstrdup("idle");
    return xasprintf("busy, %" PRId64 " waiting", json_integer(queue, "queued"));
}

static void add_device(struct table *table, const cJSON *device)
{
    table_add(table, STYLE_BOLD, json_text(device, "id"));
    table_add(table, STYLE_PLAIN, json_text(device, "name"));
    table_add(table, STYLE_PLAIN, json_text(device, "compute_capability"));
    table_take(table, STYLE_PLAIN, format_value(json_at(device, "sm_count")));
    table_take(table, STYLE_PLAIN, format_bytes(json_number(device, "memory_bytes")));
    table_take(table, STYLE_PLAIN, format_number(json_number(device, "ceilings.copy_gbps")));
    table_take(table, STYLE_PLAIN, format_number(json_number(device, "ceilings.fp32_tflops")));
    table_take(table, STYLE_PLAIN, format_number(json_number(device, "ceilings.tensor_tflops")));
    table_take(table, STYLE_PLAIN, format_queue(json_at(device, "queue")));
}

static void view(const cJSON *reply)
{
    SCOPED(table_clear)
    struct table table = {
        "device|name|>arch|>SMs|>memory|>copy GB/s|>fp32 TFLOP/s|>tensor TFLOP/s|queue"};
    JSON_EACH(device, reply, "devices")
        add_device(&table, device);
    table_print(&table, 0);
    JSON_EACH(device, reply, "devices") {
        SCOPED(text_clear) struct text lacking = {0};
        JSON_EACH(feature, device, "features")
            if (!json_true(feature, "available"))
                text_add_item(&lacking, feature->string ?: "");
        if (json_is(device, "kind", "cpu") && string_equal(lacking.data, "cuda"))
            terminal_print(STYLE_WARNING, "no GPU can be used; kgauge doctor says why\n");
        else if (lacking.length)
            terminal_print(STYLE_WARNING, "%s lacks %s; kgauge doctor says why\n",
                           json_text(device, "id"), lacking.data);
    }
}

static int list(struct daemon_query *query, struct error *err)
{
    return daemon_query_show(query, &(struct client_request){.path = "/devices"}, view, err);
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
