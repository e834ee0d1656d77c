/* A result's samples, and their packed form in the store and on the worker's channel. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "stats/summary.h"

/* The most samples that one result can have on each clock. */
enum { SAMPLE_LIMIT = 1000000 };

struct samples {
    sample_list gpu, wall;
};

void samples_clear(struct samples *samples);

/* For `gpu` and then `wall`: a count, and each sample's difference from the one before, all as
 * zigzag LEB128. Stored data depends on this form. No bytes at all is no samples. */
void samples_pack(const struct samples *samples, struct text *out);
int samples_unpack(const void *bytes, size_t length, struct samples *samples, struct error *err);
