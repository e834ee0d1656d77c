/* What a Jetson says of itself in sysfs and /etc, since NVML tells little there. Nothing is kept
 * between calls, as nodes can appear late, and nothing is written. Any thread may call. */
#pragma once

#include "model/device.h"

bool jetson_present(void);

/* The caller frees these. Each is NULL where the machine does not say. */
char *jetson_model(void);      /* "NVIDIA Jetson AGX Orin Developer Kit" */
char *jetson_release(void);    /* of L4T: "36.4.3" */
char *jetson_power_mode(void); /* "MAXN", or its number if it has no name */

/* Sets the readings that it can get, and leaves the others. */
void jetson_read(struct telemetry *telemetry);

/* How often since it booted the module has cut its clocks for drawing too much current. NaN if a counter
 * cannot be read. */
double jetson_over_current_events(void);

/* By the desktop's driver, on any machine. */
bool counters_are_kept_for_root(void);

/* Whether the GPU has the desktop's driver, as Thor's does, and that keeps counters for root. */
bool jetson_has_desktop_restriction(void);

/* jetson_power.c. Returns the total in watts, or NaN, and adds each rail to `rails` if given. */
double jetson_read_power(number_map *rails);
/* How long the slowest power monitor takes over a new reading; 0 where none says. */
double jetson_power_period_s(void);
