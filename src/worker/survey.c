#include "worker/survey.h"

#include "worker/program/channel.h"
#include "worker/program/device.h"

void survey_counters(const char *gpu_uuid)
{
    SCOPED(message_clear) struct message message = {MESSAGE_READY};
    struct error err;
    if (gpu_survey_counters(gpu_uuid, LIST_ADD(message.devices), &err) == 0)
        channel_send(&message);
    else
        channel_send(&(struct message){MESSAGE_FAILED, .text = err.message});
}

void survey_metrics(const char *chip, const char *api)
{
    SCOPED(chip_metrics_clear) struct chip_metrics metrics = {0};
    struct error err;
    if (gpu_list_metrics(chip, MAX(enum_find(counter_api_names, api), 0), &metrics, &err) == 0)
        channel_send(&(struct message){MESSAGE_METRICS, .metrics = &metrics});
    else
        channel_send(&(struct message){
            err.kind == ERROR_NOT_FOUND ? MESSAGE_METRICS : MESSAGE_FAILED, .text = err.message});
}
