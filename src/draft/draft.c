#include "draft/draft_variant.h"
#include "model/manifest.h"

#include <ctype.h>
#include <strings.h>

enum { NAME_LENGTH = 56, SHARED_LETTERS = 4 };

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
}

static void start_variant(struct draft_variant *drafted, const char *name)
{
    drafted->variant = cJSON_CreateObject();
    cJSON_AddStringToObject(drafted->variant, "problem", json_text(drafted->problem, "name"));
    cJSON_AddStringToObject(drafted->variant, "name", name);
    cJSON_AddArrayToObject(drafted->variant, "steps");
}

static void finish_variant(struct draft_variant *drafted)
{
    draft_variant_add_launch(drafted);
    json_put(drafted->variant, "steps",
             cJSON_DetachItemFromObjectCaseSensitive(drafted->variant, "steps"));
    cJSON_AddItemToArray(json_get(drafted->draft->manifest, "variants"), STEAL(drafted->variant));
}

/* As in saxpy_simple and saxpy_unrolled, or naive_gemm and tiled_gemm. */
static bool names_alike(const struct token *a, const struct token *b)
{
    int shortest = MIN(a->length, b->length), start = 0, end = 0;
    while (start < shortest && a->text[start] == b->text[start])
        start++;
    while (end < shortest && a->text[a->length - 1 - end] == b->text[b->length - 1 - end])
        end++;
    start -=
        strncasecmp(a->text, "kernel", 6) == 0 && !isdigit((unsigned char)a->text[start]) ? 6 : 0;
    end -= end >= 6 && strncasecmp(a->text + a->length - 6, "kernel", 6) == 0 ? 6 : 0;
    return MAX(start, end) >= MIN(SHARED_LETTERS, shortest);
}

static bool share_a_problem(const struct signature *a, const struct signature *b)
{
    bool alike = a->parameters.count == b->parameters.count && names_alike(a->word, b->word);
    for (size_t i = 0; alike && i < a->parameters.count; i++) {
        const struct parameter *p = &a->parameters.items[i], *q = &b->parameters.items[i];
        alike = p->is_pointer == q->is_pointer && p->is_known == q->is_known &&
                (p->type == q->type || (parameter_is_integer(p) && parameter_is_integer(q)));
    }
    return alike;
}

static const struct signature *first_of_group(const signature_list *all,
                                              const struct signature *signature)
{
    for (const struct signature *other = all->items; other < signature; other++)
        if (share_a_problem(other, signature))
            return first_of_group(all, other);
    return signature;
}

/* Kernels with like names and parameters form one problem, and the first is its reference. */
static void add_problem(struct draft_variant *drafted, const signature_list *all, const char *name)
{
    const struct signature *first = drafted->signature;
    AUTO(free) char *reference = unused_name(first->name, NULL);
    cJSON *problem = draft_variant_invent_problem(drafted, name);
    cJSON_AddItemToArray(json_get(drafted->draft->manifest, "problems"), problem);
    drafted->problem = problem;
    LIST_EACH(signature, *all) {
        if (first_of_group(all, signature) != first)
            continue;
        AUTO(free) char *variant = unused_name(signature->name, NULL);
        drafted->signature = signature;
        start_variant(drafted, variant);
        finish_variant(drafted);
        if (signature != first)
            draft_variant_remark(drafted, notes, "it is checked against %s", first->name);
    }
    if (drafted->signature != first)
        cJSON_AddStringToObject(problem, "reference", reference);
    else
        draft_variant_remark(drafted, notes, "it is unverified until the problem has a reference");
}

static void invent_all(const struct draft_request *request, const signature_list *all,
                       struct draft *draft)
{
    bool one_problem = true;
    LIST_EACH(signature, *all)
        one_problem &= first_of_group(all, signature) == all->items;
    LIST_EACH(signature, *all) {
        SCOPED(draft_variant_clear) struct draft_variant drafted = {request, draft, signature};
        AUTO(free)
        char *name = unused_name(one_problem ? request->stem : signature->name, request->taken);
        if (first_of_group(all, signature) == signature)
            add_problem(&drafted, all, name);
    }
}

static bool fits(const struct draft_request *request, const struct signature *signature)
{
    SCOPED(draft_clear) struct draft trial = {0};
    SCOPED(draft_variant_clear)
    struct draft_variant drafted = {request, &trial, signature, request->problem};
    start_variant(&drafted, "trial");
    draft_variant_fit(&drafted);
    return !trial.gaps.count;
}

/* If any kernel fits, those that do not are taken for helpers. */
static void enter_all(const struct draft_request *request, const signature_list *all,
                      struct draft *draft)
{
    size_t fitting = 0;
    LIST_EACH(signature, *all)
        fitting += fits(request, signature);
    LIST_EACH(signature, *all) {
        SCOPED(draft_variant_clear)
        struct draft_variant drafted = {request, draft, signature, request->problem};
        if (fitting && !fits(request, signature)) {
            draft_variant_remark(&drafted, notes,
                                 "it is left out, since its parameters do not fit");
            continue;
        }
        bool by_file = all->count == 1 && !request->kernel;
        AUTO(free)
        char *name = unused_name(by_file ? request->stem : signature->name, request->taken);
        start_variant(&drafted, name);
        draft_variant_fit(&drafted);
        finish_variant(&drafted);
    }
}

static cJSON *start_manifest(const struct draft_request *request)
{
    cJSON *manifest = cJSON_CreateObject();
    AUTO(free) char *stem = unused_name(request->stem, request->problem ? NULL : request->taken);
    const char *problem = json_text(request->problem, "name");
    AUTO(free) char *both = xasprintf("%.28s-%.28s", problem ?: "", stem);
    cJSON_AddStringToObject(manifest, "name", problem ? both : stem);
    if (!problem)
        cJSON_AddArrayToObject(manifest, "problems");
    cJSON_AddArrayToObject(manifest, "variants");
    return manifest;
}

int draft_manifest(const struct draft_request *request, struct draft *draft, struct error *err)
{
    SCOPED(outline_clear) struct outline outline = outline_read(request->source);
    SCOPED(tokens_clear) struct tokens chosen = tokens_read(request->kernel ?: "");
    SCOPED(signature_list_clear) signature_list all = {0};
    const char *first_type = json_text(json_first(json_get(request->problem, "buffers")), "type");
    signatures_find(&outline, (struct range){chosen.first, chosen.end},
                    MAX(enum_find(dtype_names, first_type ?: "f32"), 0), &all);
    if (!all.count)
        return error_set(err, ERROR_INVALID, "it defines no __global__ function%s%s",
                         request->kernel ? " named " : "", request->kernel ?: "");
    draft->manifest = start_manifest(request);
    (request->problem ? enter_all : invent_all)(request, &all, draft);
    return 0;
}

void draft_clear(struct draft *draft)
{
    cJSON_Delete(draft->manifest);
    string_list_clear(&draft->notes);
    string_list_clear(&draft->gaps);
}
