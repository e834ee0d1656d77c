/* Saves one launch: its code, shape, arguments and variables here, and its memory in snapshot.c. */
#include "cuda/entry.h"
#include "record/recorder/recorder.h"

#include <pthread.h>
#include <time.h>

enum { WAIT_LIMIT_S = 30 };

static LIST(uint64_t) textures;

void capture_note_texture(uint64_t handle)
{
    LIST_EACH(known, textures)
        if (*known == handle)
            return;
    *LIST_ADD(textures) = handle;
}

void launch_shape_set(struct launch_shape *shape, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value)
{
    enum { CARVEOUT = 14 }; /* newer than the oldest headers that kgauge builds with */
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        shape->cooperative = value->cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(shape->cluster, &value->clusterDim, sizeof(shape->cluster));
    if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE)
        shape->cluster_policy = value->clusterSchedulingPolicyPreference;
    if ((int)id == CARVEOUT)
        memcpy(&shape->carveout, value, sizeof(shape->carveout));
}

static struct {
    pthread_t thread;
    bool is_running;
    CUcontext context;
    CUresult result;
} waiter;

static void *wait_for_context(void *unused)
{
    waiter.result = driver.cuCtxSetCurrent(waiter.context) ?: driver.cuCtxSynchronize();
    return NULL;
}

static int still_busy(struct error *err)
{
    return error_set(
        err, ERROR_BUSY,
        "the GPU did not become idle within %d s; a kernel may be waiting for the program or for "
        "another kernel",
        WAIT_LIMIT_S);
}

/* Another thread waits, since a kernel may not end until the program, which is stopped here, goes on. */
int capture_wait(struct error *err)
{
    struct timespec deadline;
    if (waiter.is_running && pthread_tryjoin_np(waiter.thread, NULL) != 0)
        return still_busy(err);
    waiter.is_running = false;
    CU(cuCtxGetCurrent, &waiter.context);
    if (pthread_create(&waiter.thread, NULL, wait_for_context, NULL) != 0)
        return error_set(err, ERROR_INTERNAL, "cannot start a thread");
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += WAIT_LIMIT_S;
    waiter.is_running = pthread_timedjoin_np(waiter.thread, NULL, &deadline) != 0;
    if (waiter.is_running)
        return still_busy(err);
    return driver_check(waiter.result, "waiting for the GPU", err) < 0
               ? error_prefix(err, "in the program itself")
               : 0;
}

/* What follows a key in the list that cuLaunchKernel takes in place of separate arguments. */
static void *find_extra(void **extra, void *key)
{
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == key)
            return extra[1];
    return NULL;
}

static int copy_arguments(const struct launch_call *call, const struct elf *cubin,
                          struct text *arguments, struct error *err)
{
    struct kernel_entry entry = {(char *)call->symbol};
    entry_read_parameters(cubin, &entry);
    AUTO(free) struct entry_parameter *parameters = entry.parameters.items;
    const char *packed = find_extra(call->extra, CU_LAUNCH_PARAM_BUFFER_POINTER);
    const size_t *packed_size = find_extra(call->extra, CU_LAUNCH_PARAM_BUFFER_SIZE);
    for (size_t i = 0; i < entry.parameters.count; i++) {
        size_t offset = parameters[i].offset, size = parameters[i].size;
        if (call->arguments ? !call->arguments[i]
                            : !packed || !packed_size || offset + size > *packed_size)
            return error_set(err, ERROR_INVALID, "the program gave it too few arguments");
        while (arguments->length < offset)
            text_add_bytes(arguments, "", 1);
        text_add_bytes(arguments, call->arguments ? call->arguments[i] : packed + offset, size);
    }
    return 0;
}

static void add_variables(const struct elf *cubin, CUmodule module, struct saved_launch *launch)
{
    struct elf_symbol symbol;
    for (size_t i = 0; elf_symbol(cubin, SHT_SYMTAB, i, &symbol); i++) {
        CUdeviceptr address;
        size_t size;
        int type = ELF64_ST_TYPE(symbol.raw.st_info);
        /* A cubin has types of its own for variables, beside STT_OBJECT. */
        if (type == STT_FUNC || type == STT_SECTION || !symbol.raw.st_size ||
            driver.cuModuleGetGlobal(&address, &size, module, symbol.name) != CUDA_SUCCESS || !size)
            continue;
        *LIST_ADD(launch->spans) = (struct memory_span){address, size, SPAN_VARIABLE};
        text_add_bytes(&launch->variable_names, symbol.name, strlen(symbol.name) + 1);
    }
}

static bool has_texture_handle(const struct text *arguments)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= arguments->length; at += sizeof(uint64_t))
        LIST_EACH(handle, textures)
            if (memcmp(arguments->data + at, handle, sizeof(*handle)) == 0)
                return true;
    return false;
}

/* What the launch does not say is as the program set it for the function. */
static int describe(CUfunction function, struct launch_facts *facts, struct error *err)
{
    struct launch_shape *shape = &facts->shape;
    CUdevice device;
    if (shape->carveout < 0)
        driver.cuFuncGetAttribute(&shape->carveout,
                                  CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, function);
    for (int axis = 0, given = (int)shape->cluster[0]; axis < 3 && !given; axis++)
        driver.cuFuncGetAttribute((int *)&shape->cluster[axis],
                                  CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis, function);
    if (shape->cluster[0] * shape->cluster[1] * shape->cluster[2] <= 1)
        memset(shape->cluster, 0, sizeof(shape->cluster));
    CU(cuCtxGetDevice, &device);
    CU(cuDeviceGetUuid, (CUuuid *)facts->gpu_uuid, device);
    return 0;
}

static int save_before(const struct launch_call *call, struct saved_launch *launch,
                       struct error *err)
{
    const struct loaded_code *code;
    CUfunction function = call->function;
    CUmodule module;
    struct elf cubin;
    TRY(capture_wait(err));
    TRY(modules_resolve(&function, &module, err));
    TRY(modules_save(function, module, call->symbol, &code, err));
    memcpy(launch->facts.cubin_file, code->cubin_file, SPOOL_NAME_SIZE);
    memcpy(launch->facts.ptx_file, code->ptx_file, SPOOL_NAME_SIZE);
    TRY(describe(function, &launch->facts, err));
    elf_open(&cubin, code->cubin.data, code->cubin.length);
    TRY(copy_arguments(call, &cubin, &launch->arguments, err));
    launch->facts.may_take_texture = has_texture_handle(&launch->arguments);
    add_variables(&cubin, module, launch);
    return snapshot_before(launch, err);
}

/* The memory goes first, since the note needs room too. */
static void give_up(const struct capture_in_progress *capture, const struct error *err)
{
    snapshot_discard();
    spool_note(recorder.spool, capture->key, ".failure", err->message);
}

bool capture_begin(struct capture_in_progress *capture, const struct launch_call *call)
{
    struct error err;
    capture->launch = (struct saved_launch){{call->shape}};
    if (save_before(call, &capture->launch, &err) == 0)
        return true;
    give_up(capture, &err);
    saved_launch_clear(&capture->launch);
    return false;
}

void capture_end(struct capture_in_progress *capture, CUresult launched)
{
    struct error err;
    if (driver_check(launched, "the program's own launch was refused", &err) < 0 ||
        capture_wait(&err) < 0 || snapshot_after(&capture->launch, &err) < 0 ||
        spool_write_launch(recorder.spool, capture->key, &capture->launch, &err) < 0)
        give_up(capture, &err);
    else
        snapshot_keep();
    saved_launch_clear(&capture->launch);
    tally_flush(); /* so that a program that is killed has counted what it saved */
}
