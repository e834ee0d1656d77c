#include "builder/whole_program.h"

#include "base/file.h"
#include "builder/libraries.h"
#include "builder/tools.h"
#include "cuda/gpus.h"
#include "model/build.h"
#include "model/job.h"
#include "source/device_code.h"

/* The PTX is kept, for kgauge map. */
static int add_architecture(string_list *command, struct error *err)
{
    SCOPED(device_list_clear) device_list gpus = {0};
    TRY(gpus_list(&gpus, err));
    int architecture = device_architecture(gpus.items);
    int older = nvcc_ptx_architecture(command->items[0], architecture);
    if (older) {
        *LIST_ADD(*command) = xasprintf("-arch=compute_%d", older);
        return 0;
    }
    AUTO(free) char *name = xasprintf("%d%s", architecture, architecture_suffix(architecture));
    *LIST_ADD(*command) = xasprintf("-gencode=arch=compute_%s,code=sm_%s", name, name);
    *LIST_ADD(*command) = xasprintf("-gencode=arch=compute_%s,code=compute_%s", name, name);
    return 0;
}

static int add_file(const char *path, string_list *command, struct error *err)
{
    SCOPED(text_clear) struct text source = {0};
    TRY(file_read_text(path, PLUGIN_LIMIT_BYTES, &source, err));
    if (source_launches_from_device(text_string(&source)))
        string_list_add_once(command, "-rdc=true");
    *LIST_ADD(*command) = xstrdup(path);
    return 0;
}

int whole_program_build(const struct program_sources *sources, const char *output, struct text *log,
                        struct error *err)
{
    SCOPED(string_list_clear) string_list command = {0};
    TRY(tool_find(COMPILER_NVCC, LIST_ADD(command), err));
    AUTO(free) char *toolkit = toolkit_of(command.items[0]);
    command_add(&command, (const char *[]){"-O3", "-lineinfo", "--expt-relaxed-constexpr",
                                           "--extended-lambda", "-forward-unknown-to-host-compiler",
                                           "-Wno-deprecated-gpu-targets", "-Xlinker=--as-needed",
                                           "-o", output, NULL});
    LIST_EACH(file, sources->files)
        TRY(add_file(*file, &command, err));
    if (!options_choose_architecture(&sources->options))
        TRY(add_architecture(&command, err));
    LIST_EACH(folder, sources->include_folders)
        *LIST_ADD(command) = xasprintf("-I%s", *folder);
    LIST_EACH(option, sources->options)
        *LIST_ADD(command) = xstrdup(*option);
    libraries_add(toolkit, NULL, &command);
    return tool_run(&command, log, err);
}
