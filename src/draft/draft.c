/* Drafting has three steps. survey.c lists the source's functions, and where each is launched. This
 * file chooses those that become variants, and groups like ones into problems. Each then gets its
 * sizes (sizes.c), a problem (invent.c, or fit.c for one that exists) and a step (step.c). */
#include "draft/branches.h"
#include "draft/draft_variant.h"
#include "draft/entries.h"
#include "draft/members.h"
#include "draft/reference.h"
#include "draft/survey.h"
#include "model/manifest.h"

#include <ctype.h>

enum { LEAST_STEPS = 50000, STEPS_PER_BYTE = 4 };

enum { NAME_LENGTH = 56 };

/* Makes a valid name for a manifest, with "my_" before it if the name is taken. */
static char *unused_name(const char *wanted, const string_list *taken)
{
    struct text name = {0};
    for (const char *c = wanted; *c && name.length < NAME_LENGTH; c++)
        if (isalnum((unsigned char)*c))
            text_add_bytes(&name, c, 1);
        else if (name.length && name.data[name.length - 1] != '_')
            text_add(&name, "_");
    while (name.length && name.data[name.length - 1] == '_')
        name.data[--name.length] = '\0';
    AUTO(free) char *plain = name.data ?: xstrdup("kernel");
    return xasprintf("%s%s", taken && string_list_has(taken, plain) ? "my_" : "", plain);
}

static void draft_variant_clear(struct draft_variant *drafted)
{
    string_list_clear(&drafted->values);
    cJSON_Delete(drafted->variant);
    cJSON_Delete(drafted->names);
}

/* Returns its name. */
static const char *start_variant(struct draft_variant *drafted, const char *wanted,
                                 const string_list *taken)
{
    AUTO(free) char *name = unused_name(wanted ?: entry_named_for(drafted->signature)->name, taken);
    drafted->names = drafted->names ?: cJSON_CreateObject();
    drafted->variant = cJSON_CreateObject();
    cJSON_AddStringToObject(drafted->variant, "problem", json_text(drafted->problem, "name"));
    cJSON_AddStringToObject(drafted->variant, "name", name);
    if (!entry_runs_on_gpu(drafted->signature))
        cJSON_AddStringToObject(drafted->variant, "runs_on", "cpu");
    cJSON_AddArrayToObject(drafted->variant, "steps");
    return json_text(drafted->variant, "name");
}

static void finish_variant(struct draft_variant *drafted)
{
    draft_variant_add_step(drafted);
    json_put(drafted->variant, "steps",
             cJSON_DetachItemFromObjectCaseSensitive(drafted->variant, "steps"));
    cJSON_AddItemToArray(json_get(drafted->draft->manifest, "variants"), STEAL(drafted->variant));
}

/* Returns its name. The processor's truth for a GPU's kernel is timed only when a run names it. */
static const char *add_follower(const struct draft_variant *leader,
                                const struct signature *function, bool is_reference)
{
    SCOPED(draft_variant_clear)
    struct draft_variant drafted = {leader->request, leader->draft, function, leader->problem,
                                    .names = cJSON_Duplicate(leader->names, true)};
    const char *name = start_variant(&drafted, NULL, NULL);
    draft_variant_follow(&drafted, leader);
    for (size_t i = 0; i < function->parameters.count; i++) {
        const struct parameter *own = &function->parameters.items[i];
        const struct parameter *leaders =
            own->is_pointer ? reference_counterpart(function, own, leader->signature) : NULL;
        if (leaders && (is_reference || (leaders->is_known && leaders->type == own->type)))
            string_replace(&drafted.values.items[i], xstrdup(leaders->name));
    }
    if (is_reference && entry_runs_on_gpu(leader->signature))
        cJSON_AddNumberToObject(drafted.variant, "slow_when", 1);
    draft_variant_clear_outputs(&drafted);
    finish_variant(&drafted);
    return name;
}

/* Like functions form one problem. Its reference is the file's own for the processor, or else the first. */
static void add_problem(struct draft_variant *leader, const signature_list *group,
                        const struct signature *reference, bool is_all)
{
    const struct signature *first = leader->signature;
    AUTO(free)
    char *name = unused_name(is_all ? leader->request->stem : entry_named_for(first)->name,
                             leader->request->taken);
    cJSON *problem = draft_variant_invent_problem(leader, reference, name);
    cJSON_AddItemToArray(json_get(leader->draft->manifest, "problems"), problem);
    leader->problem = problem;
    const char *truth = start_variant(leader, NULL, NULL);
    draft_variant_clear_outputs(leader);
    finish_variant(leader);
    for (size_t i = 1; i < group->count; i++)
        add_follower(leader, group->items[i], false);
    if (reference)
        truth = add_follower(leader, reference, true);
    for (size_t i = !reference; i < group->count; i++)
        *LIST_ADD(leader->draft->notes) = xasprintf(
            "%s: it is checked against %s", group->items[i]->name, (reference ?: first)->name);
    if (reference || group->count > 1)
        cJSON_AddStringToObject(problem, "reference", truth);
    else
        draft_variant_remark(leader, notes, "it is unverified until the problem has a reference");
}

/* `own` has each function's like-named reference, by its place in the file. So relu_gpu and tanh_gpu are
 * apart if the file has relu_cpu and tanh_cpu. */
static bool have_other_references(const struct signature *const *own,
                                  const struct signature *leader, const struct signature *entry)
{
    const struct signature *leaders = own[leader - leader->all->items];
    const struct signature *its = own[entry - entry->all->items];
    return leaders && its && entries_likeness(its, entry) > entries_likeness(leaders, entry);
}

/* Moves the first of the entries, and all that are like any of those moved, to `group`. */
static void take_group(signature_list *entries, const struct signature *const *own,
                       signature_list *group)
{
    size_t left = 0;
    LIST_EACH(entry, *entries) {
        bool belongs = !group->count;
        bool is_apart = !belongs && have_other_references(own, *group->items, *entry);
        for (size_t i = 0; i < group->count && !belongs && !is_apart; i++)
            belongs = entries_are_alike(group->items[i], *entry);
        if (belongs)
            *LIST_ADD(*group) = *entry;
        else
            entries->items[left++] = *entry;
    }
    entries->count = left;
}

static void invent_all(const struct draft_request *request, signature_list *entries,
                       struct draft *draft)
{
    const struct signatures *all = (*entries->items)->all;
    AUTO(free) const struct signature **own = xcalloc(all->count, sizeof(*own));
    signature_list references = {0};
    LIST_EACH(function, *all)
        if (reference_is_named_so(function))
            *LIST_ADD(references) = function;
    LIST_EACH(entry, *entries)
        own[*entry - all->items] = reference_find(&references, *entry, false);
    for (size_t total = entries->count; entries->count;) {
        signature_list group = {0};
        SCOPED(draft_variant_clear)
        struct draft_variant leader = {request, draft, *entries->items,
                                       .names = cJSON_CreateObject()};
        take_group(entries, own, &group);
        bool is_all = group.count == total;
        add_problem(&leader, &group, reference_find(&references, leader.signature, is_all), is_all);
        free(group.items);
    }
    free(references.items);
}

/* Drafts it for the request's problem, only for the remarks that this draws. */
static void try_entering(const struct draft_request *request, const struct signature *signature,
                         bool with_step, struct draft *trial)
{
    SCOPED(draft_variant_clear)
    struct draft_variant drafted = {request, trial, signature, request->problem};
    start_variant(&drafted, "trial", NULL);
    draft_variant_fit(&drafted);
    if (with_step)
        draft_variant_add_step(&drafted);
}

static bool fits(const struct draft_request *request, const struct signature *signature)
{
    SCOPED(draft_clear) struct draft trial = {0};
    try_entering(request, signature, false, &trial);
    return !trial.gaps.count;
}

/* If any function fits, those that do not are taken for helpers. */
static void enter_all(const struct draft_request *request, const signature_list *entries,
                      struct draft *draft)
{
    size_t fitting = 0;
    LIST_EACH(entry, *entries)
        fitting += fits(request, *entry);
    LIST_EACH(entry, *entries) {
        SCOPED(draft_variant_clear)
        struct draft_variant drafted = {request, draft, *entry, request->problem};
        if (fitting && !fits(request, *entry)) {
            draft_variant_remark(&drafted, notes,
                                 "it is left out, since its parameters do not fit");
            continue;
        }
        start_variant(&drafted, entries->count == 1 && !request->kernel ? request->stem : NULL,
                      request->taken);
        draft_variant_fit(&drafted);
        finish_variant(&drafted);
    }
}

static bool has_guesses(const struct draft *draft)
{
    return draft->gaps.count || draft->has_guess;
}

static bool launch_is_known(const struct draft_request *request, const struct signature *kernel)
{
    SCOPED(draft_clear) struct draft trial = {0};
    try_entering(request, kernel, true, &trial);
    return !has_guesses(&trial);
}

static bool calls_launcher(const struct draft_request *request, const struct signature *function)
{
    if (request->grid || request->block || request->launchers == LAUNCHERS_UNUSED ||
        !entry_is_launcher(function))
        return false;
    if (!request->problem)
        return true;
    bool is_needed = request->launchers == LAUNCHERS_CALLED || !entry_only_launches(function);
    LIST_EACH(launch, function->launches)
        is_needed = is_needed || !launch_is_known(request, launch->callee);
    return is_needed && fits(request, function);
}

/* The launchers, and the kernels that none of those launches. */
static void find_gpu_entries(const struct draft_request *request, const struct signatures *all,
                             signature_list *entries)
{
    AUTO(free) bool *is_entry = xcalloc(all->count + 1, sizeof(bool));
    LIST_EACH(function, *all)
        is_entry[function - all->items] =
            function->kind == FUNCTION_KERNEL || calls_launcher(request, function);
    LIST_EACH(function, *all)
        LIST_EACH(launch, function->launches)
            is_entry[launch->callee - all->items] &= !is_entry[function - all->items];
    LIST_EACH(function, *all)
        if (is_entry[function - all->items])
            *LIST_ADD(*entries) = function;
}

/* In a file with no kernels, every function that takes buffers, unless another such function calls it. */
static void find_plain_entries(const struct signatures *all, bool with_references,
                               signature_list *entries)
{
    LIST_EACH(function, *all)
        if (entry_is_callable(function) &&
            !(function->site.caller && entry_is_callable(function->site.caller)) &&
            (with_references || !reference_is_named_so(function)))
            *LIST_ADD(*entries) = function;
}

static void find_entries(const struct draft_request *request, const struct signatures *all,
                         struct range chosen, signature_list *entries)
{
    LIST_EACH(function, *all)
        if (signature_is_chosen(function, chosen) && function->kind != FUNCTION_DEVICE)
            *LIST_ADD(*entries) = function;
    if (request->kernel)
        return;
    find_gpu_entries(request, all, entries);
    if (!entries->count)
        find_plain_entries(all, request->problem, entries);
    if (!entries->count)
        find_plain_entries(all, true, entries);
}

static cJSON *start_manifest(const struct draft_request *request)
{
    cJSON *manifest = cJSON_CreateObject();
    AUTO(free) char *stem = unused_name(request->stem, request->problem ? NULL : request->taken);
    const char *problem = json_text(request->problem, "name");
    AUTO(free) char *both = xasprintf("%.28s-%.28s", problem ?: "", stem);
    cJSON_AddStringToObject(manifest, "name", problem ? both : stem);
    if (request->further_sources && request->further_sources->count)
        json_put(manifest, "sources",
                 cJSON_CreateStringArray((const char *const *)request->further_sources->items,
                                         (int)request->further_sources->count));
    if (!problem)
        cJSON_AddArrayToObject(manifest, "problems");
    cJSON_AddArrayToObject(manifest, "variants");
    return manifest;
}

int draft_manifest(const struct draft_request *request, struct draft *draft, struct error *err)
{
    AUTO(free) char *source = source_without_dead_branches(request->source);
    SCOPED(outline_clear) struct outline outline = outline_read(source);
    SCOPED(tokens_clear) struct tokens name = tokens_read(request->kernel ?: "");
    int64_t steps_left = LEAST_STEPS + STEPS_PER_BYTE * (int64_t)strlen(source);
    SCOPED(signatures_clear) struct signatures all = {.steps_left = &steps_left};
    struct range chosen = {name.first, name.end};
    signature_list entries = {0};
    const char *first_type = json_text(json_first(json_get(request->problem, "buffers")), "type");
    signatures_find(&outline, chosen, MAX(enum_find(dtype_names, first_type ?: "f32"), 0), &all);
    if (strstr(source, "__constant__"))
        LIST_EACH(function, all)
            if (function->kind == FUNCTION_KERNEL || function->launches.count)
                members_add_constants(function);
    find_entries(request, &all, chosen, &entries);
    if (!entries.count)
        return error_set(err, ERROR_INVALID,
                         "it defines no __global__ function%s%s, and no other %s",
                         request->kernel ? " named " : "", request->kernel ?: "",
                         request->kernel ? "of that name" : "that takes pointers to numbers");
    bool is_for_gpu = entry_runs_on_gpu(*entries.items);
    draft->manifest = start_manifest(request);
    if (request->problem)
        enter_all(request, &entries, draft);
    else
        invent_all(request, &entries, draft);
    if (is_for_gpu && has_guesses(draft))
        *LIST_ADD(draft->notes) =
            xstrdup("kgauge record -- PROGRAM takes the real launches and data from a "
                    "program that runs, with nothing to guess");
    free(entries.items);
    return 0;
}

void draft_clear(struct draft *draft)
{
    cJSON_Delete(draft->manifest);
    string_list_clear(&draft->notes);
    string_list_clear(&draft->gaps);
}
