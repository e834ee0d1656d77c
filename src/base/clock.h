#pragma once

#include <stdint.h>
#include <time.h>

/* Nanoseconds on the monotonic clock. */
int64_t clock_now_ns(void);

/* Nanoseconds for which this process has run, summed over its threads. */
int64_t clock_process_ns(void);

double clock_seconds_since(int64_t start_ns);

struct timespec clock_timespec(int64_t time_ns);

/* Waits without sleeping. */
void clock_spin_until(int64_t deadline_ns);

/* Milliseconds since 1970. */
int64_t clock_unix_ms(void);

/* RFC 3339 in UTC, with milliseconds. The caller frees it. */
char *clock_format(int64_t unix_ms);
