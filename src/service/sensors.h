/* Live readings of the devices. A GPU is asked only when somebody asks here, and at most once in
 * SENSORS_PERIOD_S however many do, so watching cannot load it. Any thread may call. */
#pragma once

#include "model/device.h"

enum { SENSORS_PERIOD_S = 2 };

struct sensor_reading {
    char *id;                    /* the device's */
    int64_t read_ms;             /* since 1970; 0 if there is no telemetry */
    struct telemetry *telemetry; /* without other_processes */
    char *reason;                /* why there is no telemetry */
};

extern const struct codec sensor_reading_codec;

struct sensors;

struct sensors *sensors_new(void);
void sensors_free(struct sensors *sensors);

/* The caller clears `reading`. */
void sensors_read(struct sensors *sensors, const struct device_info *device,
                  struct sensor_reading *reading);
void sensor_reading_clear(struct sensor_reading *reading);
