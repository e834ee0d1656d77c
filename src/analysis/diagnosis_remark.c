/* Writing a diagnosis's remarks, and the figures that the rules for variants and for kernels share. */
#include "analysis/diagnosis_parts.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* "void cub::Scan<int>(int *)" gives "Scan". */
static void add_short_name(struct text *out, const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *start = name, *end = name;
    for (int depth = 0; *name && (depth || *name != '(' || string_starts(name, anonymous));
         name++) {
        depth += (*name == '<') - (*name == '>');
        if (depth == 0 && (*name == ':' || *name == ' '))
            start = name + 1;
        else if (depth == 0 && *name != '>')
            end = name + 1;
    }
    int length = (int)MAX(end - start, 0);
    if (length <= 80)
        text_printf(out, "%.*s", length, start);
    else /* a library's long names may differ only at their ends */
        text_printf(out, "%.37s...%.40s", start, end - 40);
}

double total_duration_ns(const struct result *result)
{
    if (result_launches_cut(result) && result->clock == CLOCK_KIND_GPU)
        return result_timing(result)->summary.estimate_ns;
    double total = 0;
    LIST_EACH(launch, result->launches)
        total += launch->duration_ns;
    return total;
}

static void add_subject(const struct diagnosis_input *input, struct text *out)
{
    if (!input->launch || input->result->launches.count == 1)
        return;
    double share = input->launch->duration_ns / total_duration_ns(input->result);
    text_add(out, "in ");
    add_short_name(out, input->launch->name);
    if (isfinite(share))
        text_printf(out, " (%.0f%% of the time)", 100 * share);
    text_add(out, ", ");
}

void remark(const struct diagnosis_input *input, enum remark_kind kind, const char *code,
            const char *remedy, const char *format, ...)
{
    struct profile *profile = input->result->profile;
    struct text message = {0};
    char sentence[512];
    va_list args;
    va_start(args, format);
    vsnprintf(sentence, sizeof(sentence), format, args);
    va_end(args);
    add_subject(input, &message);
    text_printf(&message, "%s.", sentence);
    message.data[0] = (char)toupper((unsigned char)message.data[0]);
    *LIST_ADD(profile->diagnosis) =
        (struct remark){xstrdup(code), kind == REMARK_FAULT,
                        input->launch ? input->launch - input->result->launches.items : -1,
                        text_take(&message), xstrdup(remedy)};
    if (kind != REMARK_NOTE && !profile->bound)
        profile->bound = xstrdup(code);
}

double memory_roof_gbps(const struct device_info *device)
{
    bool measured = device->ceilings && !isnan(device->ceilings->copy_gbps);
    return measured ? device->ceilings->copy_gbps : device->peak_gbps;
}
