/* How busy the CPUs are. */
#pragma once

/* Waits 0.2 s, and returns the share of that time in which the CPUs that this process may use were
 * working. It is 0 where the system does not say. */
double cpu_load_watch(void);
