#include "record/replayer/replayer.h"

#include "base/asset.h"
#include "base/demangle.h"
#include "record/replayer/replay.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { PORTABLE_CLUSTER = 8 };

static void replay_clear(struct replay *replay)
{
    if (replay->copies[COPY_BEFORE])
        driver.cuMemFree(replay->copies[COPY_BEFORE]);
    if (replay->passes)
        driver.cuMemFree(replay->passes);
    if (replay->module)
        driver.cuModuleUnload(replay->module);
    if (replay->pass_module)
        driver.cuModuleUnload(replay->pass_module);
    free(replay->symbol);
    saved_launch_clear(&replay->launch);
    text_clear(&replay->cubin);
    free(replay->entry.parameters.items);
    string_list_clear(&replay->parameter_types);
    free(replay->pointers.items);
    free(replay->regions.items);
    free(replay->span_offsets);
    free(replay->pieces.items);
    free(replay->fatal_tags.items);
    fd_close(&replay->fatal_fd);
    string_list_clear(&replay->notes);
}

static int open_gpu(struct replay *replay, struct error *err)
{
    int count, major, minor;
    CUdevice device;
    CUuuid uuid;
    CUcontext context;
    TRY(driver_open(err));
    CU(cuDeviceGetCount, &count);
    for (; replay->gpu_number < count; replay->gpu_number++) {
        CU(cuDeviceGet, &device, replay->gpu_number);
        CU(cuDeviceGetUuid, &uuid, device);
        if (memcmp(&uuid, replay->launch.facts.gpu_uuid, sizeof(uuid)) != 0)
            continue;
        CU(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
        CU(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
        replay->capability = 10 * major + minor;
        CU(cuDevicePrimaryCtxRetain, &context, device);
        CU(cuCtxSetCurrent, context);
        return 0;
    }
    return error_set(err, ERROR_UNAVAILABLE,
                     "it ran on a GPU that CUDA_VISIBLE_DEVICES hides from kgauge");
}

static int load_kernels(struct replay *replay, struct error *err)
{
    const struct launch_shape *shape = &replay->launch.facts.shape;
    if (driver.cuModuleLoadDataEx(&replay->pass_module,
                                  asset_find("record/piece_pass.fatbin")->data, 0, NULL, NULL))
        return error_set(err, ERROR_UNAVAILABLE,
                         "this kgauge has no code for this GPU; build it with this GPU's "
                         "architecture in -Dgpu_arch");
    CU(cuModuleGetFunction, &replay->pass_kernel, replay->pass_module, "kgauge_piece_pass");
    CU(cuModuleLoadDataEx, &replay->module, replay->cubin.data, 0, NULL, NULL);
    CU(cuModuleGetFunction, &replay->kernel, replay->module, replay->symbol);
    CU(cuFuncSetAttribute, replay->kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
       (int)shape->shared_bytes);
    if (shape->cluster[0] * shape->cluster[1] * shape->cluster[2] > PORTABLE_CLUSTER)
        CU(cuFuncSetAttribute, replay->kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
           1);
    return 0;
}

/* A word is a pointer only if it lies as one would, in a parameter that could hold one. */
static void list_pointers(struct replay *replay)
{
    LIST_EACH(offset, replay->launch.pointer_offsets)
        LIST_EACH(parameter, replay->entry.parameters) {
            size_t index = parameter - replay->entry.parameters.items;
            if (*offset - parameter->offset >= parameter->size ||
                (parameter->offset | parameter->size) % sizeof(uint64_t))
                continue;
            struct argument_pointer *pointer = LIST_ADD(replay->pointers);
            *pointer = (struct argument_pointer){0, *offset, index, -1};
            memcpy(&pointer->address, replay->launch.arguments.data + *offset,
                   sizeof(pointer->address));
            if (replay->parameter_types.count)
                pointer->type = signature_element_type(replay->parameter_types.items[index]);
        }
}

static int read_launch(struct replay *replay, struct error *err)
{
    struct elf cubin;
    TRY(spool_read_launch(replay->spool, replay->key, &replay->launch, err));
    AUTO(free) char *path = spool_path(replay->spool, replay->launch.facts.cubin_file, "");
    TRY(file_read(path, SIZE_MAX, &replay->cubin, err));
    replay->entry.symbol = replay->symbol = spool_read_text(replay->spool, replay->key, ".symbol");
    elf_open(&cubin, replay->cubin.data, replay->cubin.length);
    entry_read_parameters(&cubin, &replay->entry);
    demangle_parameters(replay->symbol, &replay->parameter_types);
    if (replay->parameter_types.count != replay->entry.parameters.count)
        string_list_clear(&replay->parameter_types);
    list_pointers(replay);
    return 0;
}

static int explain_mismatch(const struct replay *replay, struct error *err)
{
    const struct launch_facts *facts = &replay->launch.facts;
    if (facts->may_take_texture)
        return error_suffix(
            err, "; it is given a texture's or a surface's handle, which a recording cannot hold");
    if (facts->is_cut)
        return error_suffix(err, "; it can reach more memory than --max-memory let be saved");
    return error_suffix(err, "; it may follow a pointer to a function or to memory that CUDA did "
                             "not allocate, depend on "
                             "where its memory lies, or go out of bounds");
}

/* Words in memory that look like pointers may be only numbers. If moving them fails, they are left as they were. */
static int reproduce(struct replay *replay, uint64_t *tag, struct error *err)
{
    TRY(arena_load(replay, !trial_is_fatal(replay, TAG_MOVED), err));
    *tag = replay->has_moved_pointers ? TAG_MOVED : TAG_UNMOVED;
    int status = variation_find(replay, *tag, err);
    if (status == 0 || err->kind != ERROR_CONFLICT || *tag == TAG_UNMOVED)
        return status;
    TRY(arena_load(replay, false, err));
    return variation_find(replay, *tag = TAG_UNMOVED, err);
}

static int make_draft(struct replay *replay, struct error *err)
{
    uint64_t tag;
    TRY(trials_open(replay, err));
    if (trial_is_fatal(replay, TAG_LOADING))
        return error_set(err, ERROR_INTERNAL,
                         "the replayer crashed on it, or was killed for want of memory");
    TRY(read_launch(replay, err));
    if (trial_is_fatal(replay, TAG_UNMOVED)) {
        AUTO(free) char *fault = spool_read_text(replay->spool, replay->key, ".fault");
        error_format(err, ERROR_CONFLICT, "its replay failed: %s",
                     fault ?: "it crashed or did not end");
        return explain_mismatch(replay, err);
    }
    TRY(open_gpu(replay, err));
    TRY(load_kernels(replay, err));
    TRY(arena_open(replay, err));
    if (reproduce(replay, &tag, err) < 0 || extents_find(replay, tag, err) < 0)
        return err->kind == ERROR_CONFLICT ? explain_mismatch(replay, err) : -1;
    if (draft_write(replay, err) < 0)
        return err->kind == ERROR_INVALID && replay->launch.facts.is_cut
                   ? explain_mismatch(replay, err)
                   : -1;
    return 0;
}

/* Returns whether the process can go on. */
static bool replay_launch(const char *spool, const char *key, enum caution caution)
{
    SCOPED(replay_clear) struct replay replay = {spool, key, caution, .fatal_fd = -1};
    struct error err;
    int status = make_draft(&replay, &err);
    if (status < 0 && err.kind == ERROR_FAULT) {
        spool_note(spool, key, ".fault", err.message);
        return false;
    }
    if (status < 0)
        spool_note(spool, key, ".failure", err.message);
    trials_close(&replay);
    return true;
}

int replayer_main(int argc, char **argv)
{
    if (argc < 3)
        return EXIT_FAILURE;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGALRM, SIG_DFL); /* it ends a trial that hangs, and a parent may have ignored it */
    for (int i = 3; i < argc; i++) {
        if (spool_has(argv[1], argv[i], ".json") || spool_has(argv[1], argv[i], ".failure"))
            continue;
        if (!replay_launch(argv[1], argv[i], (enum caution)strtol(argv[2], NULL, 10)))
            return EXIT_FAILURE;
    }
    return 0;
}
