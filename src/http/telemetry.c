#include "http/routes.h"

int get_telemetry(struct call *call, struct error *err)
{
    SCOPED(device_list_clear) device_list devices = {0};
    queue_devices(call->service->queue, &devices);
    cJSON *reply = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(reply, "devices");
    LIST_EACH(device, devices) {
        SCOPED(sensor_reading_clear) struct sensor_reading reading = {0};
        sensors_read(call->service->sensors, device, &reading);
        cJSON_AddItemToArray(list, codec_write(&sensor_reading_codec, &reading));
    }
    return reply_json(call, 200, reply);
}
