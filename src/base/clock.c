#include "base/clock.h"

#include "base/memory.h"

#include <time.h>

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_process_ns(void)
{
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

double clock_seconds_since(int64_t start_ns)
{
    return (double)(clock_now_ns() - start_ns) / 1e9;
}

struct timespec clock_timespec(int64_t time_ns)
{
    return (struct timespec){time_ns / 1000000000, time_ns % 1000000000};
}

void clock_spin_until(int64_t deadline_ns)
{
    while (clock_now_ns() < deadline_ns)
        continue;
}

int64_t clock_unix_ms(void)
{
    return read_ns(CLOCK_REALTIME) / 1000000;
}

char *clock_format(int64_t unix_ms)
{
    int milliseconds = (int)(unix_ms % 1000 + 1000) % 1000; /* not negative, even before 1970 */
    time_t seconds = (unix_ms - milliseconds) / 1000;
    struct tm parts = {0};
    char date[32] = "";
    strftime(date, sizeof(date), "%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts) ?: &parts);
    return xasprintf("%04d-%s.%03dZ", parts.tm_year + 1900, date, milliseconds);
}
