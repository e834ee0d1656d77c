/* A stand-in for NVML. Its GPU is at its power limit for the first FAKE_NVML_CAPPED readings that a process
 * takes, and it prints "reading" at each. */
#include <stdio.h>
#include <stdlib.h>

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, unsigned long long *reasons)
{
    static long readings;
    fputs("reading\n", stderr);
    *reasons = readings++ < strtol(getenv("FAKE_NVML_CAPPED") ?: "0", NULL, 10) ? 4 : 0;
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, const void **device)
{
    *device = "device";
    return 0;
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *mhz)
{
    *mhz = 1000;
    return 0;
}

#define ANSWER(name, code) \
    int name(void)         \
    {                      \
        return code;       \
    }
ANSWER(nvmlInit_v2, 0)
ANSWER(nvmlSystemGetDriverVersion, 3)
ANSWER(nvmlDeviceGetTemperature, 3)
ANSWER(nvmlDeviceGetPowerUsage, 3)
ANSWER(nvmlDeviceGetEnforcedPowerLimit, 3)
ANSWER(nvmlDeviceGetComputeRunningProcesses_v3, 3)
ANSWER(nvmlDeviceGetGraphicsRunningProcesses_v3, 3)
