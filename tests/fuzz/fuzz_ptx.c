/* Reading PTX's entries, finding one by name, and instrumenting them. */
#include "cuda/entry.h"
#include "cuda/instrument.h"
#include "cuda/variables.h"
#include "fuzz.h"

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

static void find_entries(const entry_list *entries)
{
    struct error err = {0};
    const struct kernel_entry *found = NULL;
    if (fuzz_accepted(entries_find(entries, "scale<float>", &found, &err), &err))
        fuzz_accepted(entry_check_arguments(found, &(struct step){.launch = "scale"}, &err), &err);
    LIST_EACH(entry, *entries)
        if (entries_find(entries, entry->symbol, &found, &err) < 0 || found != entry)
            fuzz_fail("\"%s\" is not found by its own symbol", entry->symbol);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(free) char *ptx = fuzz_string(data, size);
    struct error err = {0};
    SCOPED(entries_clear) entry_list entries = {0};
    if (fuzz_accepted(entries_from_ptx(ptx, &entries, &err), &err))
        find_entries(&entries);
    SCOPED(string_list_clear) string_list kernels = {0};
    SCOPED(string_list_clear) string_list unset = {0};
    LIST_EACH(entry, entries)
        *LIST_ADD(kernels) = xstrdup(entry->symbol);
    ptx_unset_variables(ptx, &kernels, &unset);
    SCOPED(text_clear) struct text copy = {0};
    if (fuzz_accepted(ptx_instrument(ptx, 12020, &copy, &err), &err) &&
        count_lines(text_string(&copy)) != count_lines(ptx))
        fuzz_fail("instrumenting has moved lines");
    return 0;
}
