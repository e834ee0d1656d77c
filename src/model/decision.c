#include "model/decision.h"

#include "model/run.h"

const char *const deviation_names[] = {"none", "slower", "removed", "output", NULL};

static const struct field acceptance_fields[] = {
    FIELD(struct acceptance, reason, &codec_string, REQUIRED),
    FIELD(struct acceptance, token, &codec_string, REQUIRED),
    {"accepted_at", offsetof(struct acceptance, accepted_ms), &timestamp_codec},
    FIELD(struct acceptance, run, &codec_int),
    {0},
};
const struct codec acceptance_codec = {RECORD(struct acceptance, acceptance_fields)};

static const struct field accepted_case_fields[] = {
    FIELD(struct accepted_case, deviation, ENUM_OF(deviation_names), REQUIRED),
    FIELD(struct accepted_case, kernel, &codec_string, REQUIRED),
    FIELD(struct accepted_case, plugin, &codec_string, REQUIRED),
    FIELD(struct accepted_case, baseline_plugin, &codec_string),
    FIELD(struct accepted_case, baseline_kernel, &codec_string),
    FIELD(struct accepted_case, params, MAP_OF(&codec_int)),
    FIELD(struct accepted_case, acceptance, &acceptance_codec, REQUIRED),
    {0},
};
const struct codec accepted_case_codec = {RECORD(struct accepted_case, accepted_case_fields)};

static const struct field promotion_fields[] = {
    FIELD(struct promotion, baseline, &codec_string, REQUIRED),
    FIELD(struct promotion, plugins, LIST_OF(&codec_string), ALWAYS),
    FIELD(struct promotion, token, &codec_string),
    FIELD(struct promotion, promoted, &codec_bool),
    FIELD(struct promotion, removed, LIST_OF(&codec_string)),
    {0},
};
const struct codec promotion_codec = {RECORD(struct promotion, promotion_fields)};

static const struct field entry_fields[] = {
    FIELD(struct baseline_entry, change, &codec_int, REQUIRED),
    FIELD(struct baseline_entry, name, &codec_string, REQUIRED),
    FIELD(struct baseline_entry, plugin, &codec_string),
    FIELD(struct baseline_entry, previous, &codec_string),
    FIELD(struct baseline_entry, commit, &codec_string),
    FIELD(struct baseline_entry, token, &codec_string),
    FIELD(struct baseline_entry, run, &codec_int, OMIT_ZERO),
    {"set_at", offsetof(struct baseline_entry, set_ms), &timestamp_codec},
    {0},
};
const struct codec baseline_entry_codec = {RECORD(struct baseline_entry, entry_fields)};

bool accepted_case_matches(const struct accepted_case *a, const struct accepted_case *b)
{
    return a->deviation == b->deviation && string_equal(a->kernel, b->kernel) &&
           string_equal(a->plugin, b->plugin) &&
           string_equal(a->baseline_kernel ?: a->kernel, b->baseline_kernel ?: b->kernel) &&
           string_equal(a->baseline_plugin, b->baseline_plugin) &&
           params_equal(&a->params, &b->params);
}

void accepted_list_clear(accepted_list *accepted)
{
    codec_clear(LIST_OF(&accepted_case_codec), accepted);
}

void baseline_log_clear(baseline_log *log)
{
    codec_clear(LIST_OF(&baseline_entry_codec), log);
}
