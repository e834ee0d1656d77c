/* kgauge init: a first manifest. */
#include "base/asset.h"
#include "base/file.h"
#include "cli/sources.h"
#include "terminal/terminal.h"

#include <unistd.h>

struct init_arguments {
    struct daemon_query query;
    struct source_settings source;
    char *output;
    bool force;
};

#define AT(member) offsetof(struct init_arguments, member)
static const struct flag flags[] = {
    FLAGS_OF(draft_flags, AT(source)),
    {"output", "FILE", FLAG_TEXT, AT(output),
     "Where to write it (default NAME.json beside the source); - prints it"},
    {"force", NULL, FLAG_SWITCH, AT(force), "Write it although there is a manifest"},
    FLAGS_OF(connection_flags, AT(query.connection)),
    {0},
};

/* The built-in problems, by their names. */
static cJSON *builtin_problems(void)
{
    cJSON *problems = cJSON_CreateObject();
    struct error ignored;
    for (const struct asset *asset = asset_table; asset->name; asset++) {
        AUTO(cJSON_Delete) cJSON *manifest = NULL;
        if (string_starts(asset->name, "kernels/") && strstr(asset->name, "/manifest.json") &&
            json_parse(asset->data, asset->size, &manifest, &ignored) == 0)
            JSON_EACH(problem, json_get(manifest, "problems"))
                json_put(problems, json_text(problem, "name"), cJSON_Duplicate(problem, true));
    }
    return problems;
}

/* Only --problem needs a daemon. */
static int make_draft(struct init_arguments *settings, const struct plugin_file *file,
                      struct draft *draft, struct error *err)
{
    AUTO(cJSON_Delete) cJSON *problem = NULL;
    AUTO(cJSON_Delete) cJSON *builtins = settings->source.problem ? NULL : builtin_problems();
    AUTO(free) char *stem = path_stem(file->path);
    SCOPED(string_list_clear) string_list taken = {0};
    JSON_EACH(builtin, builtins)
        *LIST_ADD(taken) = xstrdup(builtin->string);
    if (settings->source.problem) {
        TRY(daemon_query_connect(&settings->query, err));
        TRY(source_find_problem(settings->query.client, settings->source.problem, &problem, &taken,
                                err));
    }
    TRY(source_draft(&settings->source, file, problem, &taken, draft, err));
    if (json_get(builtins, stem))
        *LIST_ADD(draft->notes) = xasprintf(
            "to be checked and ranked in the built-in %s instead, add --problem %s", stem, stem);
    return 0;
}

/* Returns the exit status. */
static int print_remarks(struct draft *draft, const struct text *text)
{
    AUTO(manifest_free) struct manifest *parsed = NULL;
    struct error fault;
    if (!draft->gaps.count && manifest_parse(text->data, text->length, &parsed, &fault) < 0)
        *LIST_ADD(draft->gaps) = xstrdup(fault.message);
    LIST_EACH(note, draft->notes)
        terminal_note("check: %s", *note);
    LIST_EACH(gap, draft->gaps)
        terminal_note("mend: %s", *gap);
    return draft->gaps.count ? EXIT_FAILED : 0;
}

static int write_draft(const struct init_arguments *settings, const struct plugin_file *file,
                       const struct text *text, struct error *err)
{
    AUTO(free) char *path = xstrdup(settings->output) ?: manifest_path_beside(file->path);
    if (string_equal(path, "-")) {
        fputs(text->data, stdout);
        return 0;
    }
    if (plugin_format_of(path) >= 0)
        return error_set(err, ERROR_INVALID, "--output %s would replace code; name a .json", path);
    TRY(check_holds_no_code(path, err));
    if (!settings->force && settings->output && access(path, F_OK) == 0)
        return error_set(err, ERROR_CONFLICT, "%s exists already; --force replaces it", path);
    if (!settings->force && !settings->output && (access(path, F_OK) == 0 || file->manifest.length))
        return error_set(err, ERROR_CONFLICT,
                         "%s has a manifest already; --force writes %s, and --output - prints it",
                         file->path, path);
    TRY(file_replace(path, text->data, text->length, 0644, err));
    terminal_print(STYLE_PLAIN, "Wrote %s. Look it over, and then use kgauge run.\n", path);
    return 0;
}

static int init(struct daemon_query *query, struct error *err)
{
    struct init_arguments *settings = (struct init_arguments *)query;
    if (query->operands.count != 1)
        return command_misused(&init_command, "name one source file", err);
    SCOPED(plugin_file_clear)
    struct plugin_file file = {daemon_query_operand(query, 0), NULL,
                               &settings->source.include_folders,
                               &settings->source.further_sources};
    SCOPED(draft_clear) struct draft draft = {0};
    SCOPED(text_clear) struct text text = {0};
    file.ignore_manifest = settings->force || settings->output;
    TRY(plugin_file_read(&file, err));
    TRY(make_draft(settings, &file, &draft, err));
    json_print_indented(draft.manifest, &text);
    TRY(write_draft(settings, &file, &text, err));
    return print_remarks(&draft, &text);
}

static int run(int argc, char **argv)
{
    struct init_arguments settings = {.source.launchers = LAUNCHERS_CALLED};
    return daemon_query_main(&init_command, argc, argv, &settings.query, init);
}

const struct command init_command = {
    .name = "init",
    .operands = "FILE",
    .summary = "Draft a manifest from a CUDA, C or C++ source",
    .details = "The file's own launchers are called, with the sizes that its program allocates and "
               "its CPU "
               "function as the reference. What the file does not say is guessed from its kernels, "
               "and the "
               "doubtful guesses are listed. Functions with like names and parameters become "
               "variants of one "
               "problem. Only --problem needs a daemon. The status is 1 if the draft must be "
               "mended before it can run.",
    .example = "kgauge init saxpy.cu\nkgauge init my_matmul.cu --problem matmul --block 32,8",
    .flags = flags,
    .run = run,
};
