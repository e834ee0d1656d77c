#include "selftest/parts.h"

#include "base/asset.h"
#include "cuda/sass.h"

/* It ends a part that hangs. None comes near it otherwise. */
enum { RESULT_LIMIT_S = 20 };

static bool lacks_feature(const struct device_info *gpu, const char *name, struct feature *lack)
{
    const struct feature *feature = feature_find(&gpu->features, name);
    if (feature && !feature->available)
        *lack = (struct feature){false, xstrdup(feature->reason), xstrdup(feature->remedy)};
    return lack->reason;
}

static void find_lack_for_recording(const struct device_info *gpu, struct feature *lack)
{
    lacks_feature(gpu, "tracing", lack);
}

static void find_lack_for_lines(const struct device_info *gpu, struct feature *lack)
{
    AUTO(free) char *tool = NULL;
    struct error err;
    if (lacks_feature(gpu, "counters", lack))
        return;
    if (device_architecture(gpu) < 70)
        lack->reason = xstrdup("this GPU is older than Volta");
    else if (sass_find_tool(&tool, &err) < 0)
        *lack = (struct feature){false, xstrdup(err.message), xstrdup(NVDISASM_REMEDY)};
}

#define KNOWN_KERNELS .needs = "nvrtc", .plugin = "known.cu", .manifest = "known.json"
#define GATE "'kind': 'gate', 'baseline': 'chain/baseline', 'threshold': 0.02, 'budget_s': 3"

const struct self_test_part self_test_parts[] = {
    {"span",
     "Both clocks agree with a kernel that times itself",
     judge_span,
     {"{'kernel': 'spin/timed', 'params': {'span_ns': [10000, 1000000]}}"},
     KNOWN_KERNELS},
    {"cache",
     "A cold cache is slower than a hot one",
     judge_cache,
     {"{'kernel': 'vector_add/vectorised', 'cache': 'cold'}",
      "{'kernel': 'vector_add/vectorised', 'cache': 'hot'}"},
     .fits_cache = true},
    {"tick",
     "The timer is as fine as kgauge takes it to be",
     judge_tick,
     {"{'kernel': 'timer/watched', 'head': 1, 'iterations': 5, 'warmup': 1}"},
     KNOWN_KERNELS},
    {"hold",
     "The host's time stays out of a sample",
     judge_hold,
     {"{'kernel': 'late/memset', 'iterations': 30, 'warmup': 3}"},
     .plugin = "late.so",
     .manifest = "late.json"},
    {"check",
     "One wrong element is found, and a right kernel passes",
     judge_check,
     {"{'kernel': 'vector_add/planted', 'params': {'n': 100003, 'wrong_at': 100003}, "
      "'iterations': 5, 'warmup': 1}",
      "{'kernel': 'vector_add/planted', 'params': {'n': 100003, 'wrong_at': 77777}, "
      "'iterations': 5, 'warmup': 1}"},
     KNOWN_KERNELS},
    {"equal_gate",
     "A gate passes code that is as fast",
     judge_equal_gate,
     {"{" GATE ", 'candidate': 'chain/equal'}"},
     KNOWN_KERNELS},
    {"slower_gate",
     "A gate fails code that is a tenth slower",
     judge_slower_gate,
     {"{" GATE ", 'candidate': 'chain/slower'}"},
     KNOWN_KERNELS},
    {"lines",
     "A line profile names the slow line",
     judge_lines,
     {"{'kind': 'profile', 'kernel': 'hop/scattered', 'lines': true, 'iterations': 5, 'warmup': "
      "1}"},
     KNOWN_KERNELS,
     .find_lack = find_lack_for_lines},
    {"recording", "A program's kernel is recorded, and replays", judge_recording, .needs = "nvcc",
     .find_lack = find_lack_for_recording},
};

int part_request(const struct self_test_part *part, size_t index, const struct device_info *gpu,
                 cJSON **request, struct error *err)
{
    AUTO(free) char *text = xstrdup(part->requests[index]);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    TRY(json_parse(text, strlen(text), request, err));
    cJSON_AddStringToObject(*request, "device", gpu->id);
    cJSON_AddNumberToObject(*request, "timeout_s", RESULT_LIMIT_S);
    int64_t count = gpu->l2_bytes / 4 / (3 * (int64_t)sizeof(float));
    if (part->fits_cache)
        cJSON_AddNumberToObject(json_object_in(*request, "params"), "n", (double)MAX(count, 1));
    return 0;
}

int64_t planted_slow_line(void)
{
    const char *source = asset_find("selftest/known.cu")->data;
    const char *mark = strstr(source, "// the slow line");
    int64_t line = 1;
    for (; source < mark; source++)
        line += *source == '\n';
    return line;
}
