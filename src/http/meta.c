/* The daemon's health, and its OpenAPI document. */
#include "base/asset.h"
#include "http/routes.h"

int get_health(struct call *call, struct error *err)
{
    TRY(store_check_sound(call->service->store, err));
    cJSON *health = cJSON_CreateObject();
    cJSON_AddStringToObject(health, "status", "ok");
    cJSON_AddStringToObject(health, "version", KGAUGE_VERSION);
    return reply_json(call, 200, health);
}

int get_openapi(struct call *call, struct error *err)
{
    const struct asset *description = asset_find("openapi.json");
    if (!description)
        return error_set(err, ERROR_INTERNAL, "openapi.json was not built in");
    return reply_bytes(call, "application/json", description->data, description->size);
}
