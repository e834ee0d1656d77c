/* How much more of the host's memory this process can use. */
#pragma once

#include "base/macros.h"

struct memory_room {
    double bytes;         /* NaN if the system does not say */
    bool under_own_limit; /* a control group leaves it less than the machine has */
};

struct memory_room memory_room(void);

/* Whether a cache of `total_bytes` is within its bound: an eighth of the memory that would be free
 * without it. `held_bytes` of it are in use already. */
bool memory_room_for_cache(size_t total_bytes, size_t held_bytes);
