/* What the libFuzzer targets share. Beyond what the sanitizers see, a target holds its parser to
 * two promises: a refusal has a reason, and what is accepted can be stored and read back. */
#pragma once

#include "plan/plan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *format, ...) PRINTF(1, 2);

/* Whether a call succeeded. */
bool fuzz_accepted(int status, struct error *err);

/* Writing the value, reading that and writing it again must give the same text. */
void fuzz_round_trip(const struct codec *codec, const void *value);

/* A copy that ends at its first NUL, with no slack for an overrun to hide in. */
char *fuzz_string(const uint8_t *data, size_t size);

/* A catalogue in which every version and the baseline `main` mean the first plugin, and the data set
 * `ramp` exists. It borrows the plugins. */
void fuzz_catalog(plugin_list plugins, struct catalog *catalog);

/* Plans the request for a cpu and a GPU, and does to the job what the queue would. */
void fuzz_plan(const struct catalog *catalog, const struct request *request);
