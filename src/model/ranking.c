#include "model/ranking.h"

const char *const ceiling_kind_names[] = {"copy", "fp32", "tensor", NULL};

static const struct field ranking_fields[] = {
    FIELD(struct ranking, group, &codec_int),
    FIELD(struct ranking, rank, &codec_int),
    FIELD(struct ranking, of, &codec_int),
    FIELD(struct ranking, tied, &codec_bool),
    FIELD(struct ranking, best, &codec_bool),
    FIELD(struct ranking, looser_tolerance, &codec_bool, OMIT_ZERO),
    FIELD(struct ranking, counted_ns, &codec_number),
    FIELD(struct ranking, speedup_over_slowest, &codec_number),
    FIELD(struct ranking, speedup_over_library, &codec_number),
    FIELD(struct ranking, library_kernel, &codec_string),
    {0},
};
const struct codec ranking_codec = {RECORD(struct ranking, ranking_fields)};

static const struct field ceiling_share_fields[] = {
    FIELD(struct ceiling_share, bound, ENUM_OF(ceiling_kind_names)),
    FIELD(struct ceiling_share, gbps, &codec_number),
    FIELD(struct ceiling_share, tflops, &codec_number),
    FIELD(struct ceiling_share, share, &codec_number),
    {0},
};
const struct codec ceiling_share_codec = {RECORD(struct ceiling_share, ceiling_share_fields)};

static const struct field import_mark_fields[] = {
    FIELD(struct import_mark, source, &codec_string, REQUIRED),
    FIELD(struct import_mark, run, &codec_int, OMIT_ZERO),
    {0},
};
const struct codec import_mark_codec = {RECORD(struct import_mark, import_mark_fields)};
