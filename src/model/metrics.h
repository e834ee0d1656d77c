/* The metrics that a chip has, as GET /counters shows them. */
#pragma once

#include "model/profile.h"

enum metric_type { METRIC_COUNTER, METRIC_RATIO, METRIC_THROUGHPUT, METRIC_TYPES };
extern const char *const metric_type_names[];

/* A metric is asked for by its name and one of its type's suffixes. */
struct metric {
    char *name;
    enum metric_type type;
    char *description;
};

struct metric_suffixes {
    string_list of[METRIC_TYPES];
};

/* One of kgauge's sets, as it comes out on a chip. */
struct chip_set {
    enum metric_set name;
    int64_t passes;
    string_list metrics;
    legend legend;
};

struct chip_metrics {
    char *chip;
    enum counter_api counter_api;
    LIST(struct chip_set) sets;
    struct metric_suffixes suffixes;
    LIST(struct metric) metrics;
};

extern const struct codec chip_metrics_codec;

void chip_metrics_clear(struct chip_metrics *chip);

bool chip_has_metric(const struct chip_metrics *chip, const char *full_name);

/* Refuses a name that the chip does not have, with the nearest that it has. */
int chip_check_metrics(const struct chip_metrics *chip, const string_list *full_names,
                       struct error *err);
