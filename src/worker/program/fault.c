#include "worker/program/fault.h"

#include "worker/program/channel.h"
#include "worker/program/program.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

static const struct program *volatile running;

/* snprintf with these conversions neither allocates nor locks. */
static bool describe(const struct buffer *buffer, uintptr_t address, char *text, size_t size)
{
    const struct memory *memory = &buffer->memory;
    bool on_gpu = buffer->device->info.kind == RUNS_ON_GPU;
    if (address - memory->base >= MAX(memory->reserved, memory->mapped))
        return false;
    if (on_gpu)
        snprintf(
            text, size,
            "host code touched buffer %s, which is GPU memory; CPU code needs runs_on set to cpu",
            buffer->spec->name);
    else
        snprintf(
            text, size, "read or wrote out of bounds, %s of buffer %s: element %" PRId64 " of %zu",
            address < memory->address ? "before the start" : "past the end", buffer->spec->name,
            (int64_t)(address - memory->address) / (int64_t)dtype_size(buffer->spec->type),
            buffer->count);
    return true;
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    const struct program *program = running;
    char text[256] = "";
    /* Of several threads that fault together, one reports and ends the process; the others come
     * back here until it has. */
    if (atomic_flag_test_and_set(&reported))
        return;
    if (program && info->si_code > 0)
        PROGRAM_BUFFERS(buffer, program)
            if (describe(buffer, (uintptr_t)info->si_addr, text, sizeof(text)))
                break;
    if (*text)
        channel_fault(text);
    signal(number, SIG_DFL);
    raise(number);
}

void fault_install(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
}

const struct program *fault_watch(const struct program *program)
{
    running = program;
    return program;
}

void fault_unwatch(const struct program **watched)
{
    running = NULL;
}
