#include "model/metrics.h"

#include "base/suggest.h"

const char *const metric_type_names[] = {"counter", "ratio", "throughput", NULL};

static const struct field metric_fields[] = {
    FIELD(struct metric, name, &codec_string, REQUIRED),
    FIELD(struct metric, type, ENUM_OF(metric_type_names)),
    FIELD(struct metric, description, &codec_string),
    {0},
};

#define SUFFIXES_OF(type) offsetof(struct metric_suffixes, of[type]), LIST_OF(&codec_string)
static const struct field suffixes_fields[] = {
    {"counter", SUFFIXES_OF(METRIC_COUNTER)},
    {"ratio", SUFFIXES_OF(METRIC_RATIO)},
    {"throughput", SUFFIXES_OF(METRIC_THROUGHPUT)},
    {0},
};

static const struct field set_fields[] = {
    FIELD(struct chip_set, name, ENUM_OF(metric_set_names)),
    FIELD(struct chip_set, passes, &codec_int),
    FIELD(struct chip_set, metrics, LIST_OF(&codec_string), ALWAYS),
    FIELD(struct chip_set, legend, &legend_codec, ALWAYS),
    {0},
};

static const struct field chip_fields[] = {
    FIELD(struct chip_metrics, chip, &codec_string, REQUIRED),
    FIELD(struct chip_metrics, counter_api, ENUM_OF(counter_api_names)),
    FIELD(struct chip_metrics, sets, LIST_OF(CODEC(RECORD(struct chip_set, set_fields))), ALWAYS),
    FIELD(struct chip_metrics, suffixes, CODEC(RECORD(struct metric_suffixes, suffixes_fields)),
          ALWAYS),
    FIELD(struct chip_metrics, metrics, LIST_OF(CODEC(RECORD(struct metric, metric_fields))),
          ALWAYS),
    {0},
};
const struct codec chip_metrics_codec = {RECORD(struct chip_metrics, chip_fields)};

void chip_metrics_clear(struct chip_metrics *chip)
{
    codec_clear(&chip_metrics_codec, chip);
}

/* A few names have dots of their own, so a suffix cannot be cut off at the first. */
static const struct metric *find_base(const struct chip_metrics *chip, const char *full_name,
                                      const char **suffix)
{
    LIST_EACH(metric, chip->metrics) {
        if (!string_starts(full_name, metric->name))
            continue;
        *suffix = full_name + strlen(metric->name);
        if (**suffix == '.' || !**suffix)
            return metric;
    }
    return NULL;
}

bool chip_has_metric(const struct chip_metrics *chip, const char *full_name)
{
    const char *suffix;
    const struct metric *base = find_base(chip, full_name, &suffix);
    return base && string_list_has(&chip->suffixes.of[base->type], suffix);
}

static int explain_suffix(const struct chip_metrics *chip, const struct metric *base,
                          const char *suffix, struct error *err)
{
    static const char *const usual[] = {".sum", ".pct", ".avg.pct_of_peak_sustained_elapsed"};
    struct suggestion suggestion = {.given = *suffix ? suffix : usual[base->type]};
    LIST_EACH(known, chip->suffixes.of[base->type])
        suggest_offer(&suggestion, *known);
    if (*suffix)
        error_format(err, ERROR_INVALID, "%s has no suffix \"%s\"", base->name, suffix);
    else
        error_format(err, ERROR_INVALID, "%s needs a suffix", base->name);
    return suggest_explain(&suggestion, err);
}

static int explain_name(const struct chip_metrics *chip, const char *full_name, struct error *err)
{
    AUTO(free) char *base = xstrndup(full_name, strcspn(full_name, "."));
    struct suggestion suggestion = {.given = base};
    LIST_EACH(metric, chip->metrics)
        suggest_offer(&suggestion, metric->name);
    return error_set(err, ERROR_INVALID,
                     "%s has no metric \"%s\"; the nearest is \"%s\", and GET /counters lists all",
                     chip->chip, base, suggestion.nearest);
}

int chip_check_metrics(const struct chip_metrics *chip, const string_list *full_names,
                       struct error *err)
{
    LIST_EACH(name, *full_names) {
        const char *suffix;
        if (chip_has_metric(chip, *name))
            continue;
        const struct metric *base = find_base(chip, *name, &suffix);
        return base ? explain_suffix(chip, base, suffix, err) : explain_name(chip, *name, err);
    }
    return 0;
}
