/* Keeps copies of truths, and of inputs that have no plan, in the GPU's own memory. A copy is read-only, so a
 * kernel that writes to it faults. It only saves time: without one, the array is sent again at each use.
 * So there are none where the memory cannot be protected or is the host's, and they give way to buffers. */
#include "worker/gpu/gpu.h"

enum {
    LEAST_COPY_BYTES = 1 << 20, /* a smaller array is sent as quickly as a copy is made */
    MEMORY_SHARE = 8,
};

static void forget(struct gpu *gpu, struct gpu_copy *copy)
{
    gpu_release(&gpu->device, &copy->memory);
    LIST_REMOVE(gpu->copies, copy);
}

static struct gpu_copy *find(const struct gpu *gpu, const void *of)
{
    LIST_EACH(copy, gpu->copies)
        if (copy->of == of)
            return copy;
    return NULL;
}

void gpu_forget_copy(struct gpu *gpu, const void *of)
{
    struct gpu_copy *copy = find(gpu, of);
    if (copy)
        forget(gpu, copy);
}

bool gpu_forget_copies(struct gpu *gpu)
{
    bool any = gpu->copies.count;
    while (gpu->copies.count)
        forget(gpu, gpu->copies.items);
    return any;
}

/* Half the memory must stay free, since a plugin may allocate its own. */
static bool make_room(struct gpu *gpu, size_t size)
{
    size_t free_bytes, total_bytes, held = size;
    if (size < LEAST_COPY_BYTES || !gpu->granularity || gpu->device.info.integrated ||
        driver.cuMemGetInfo(&free_bytes, &total_bytes) != CUDA_SUCCESS ||
        size > total_bytes / MEMORY_SHARE || free_bytes < size + total_bytes / 2)
        return false;
    LIST_EACH(copy, gpu->copies)
        held += copy->memory.size;
    while (held > total_bytes / MEMORY_SHARE) {
        held -= gpu->copies.items->memory.size;
        forget(gpu, gpu->copies.items);
    }
    return true;
}

int gpu_copy_of(struct gpu *gpu, const struct host_array *array, CUdeviceptr *address,
                struct error *err)
{
    struct gpu_copy *known = find(gpu, array->data), copy = {array->data};
    *address = 0;
    if (known) {
        copy = *known;
        LIST_REMOVE(gpu->copies, known);
    } else {
        if (!make_room(gpu, array->size) ||
            gpu_allocate(&gpu->device, array->size, &copy.memory, err) < 0)
            return 0;
        int status = gpu_write(&gpu->device, copy.memory.address, array->data, array->size, err);
        if (status < 0 || !gpu_make_read_only(gpu, &copy.memory)) {
            gpu_release(&gpu->device, &copy.memory);
            return status;
        }
    }
    *LIST_ADD(gpu->copies) = copy;
    *address = copy.memory.address;
    return 0;
}

int gpu_load(struct device *device, const struct memory *memory, const struct host_array *array,
             struct error *err)
{
    struct gpu *gpu = gpu_of(device);
    CUdeviceptr copy;
    TRY(gpu_copy_of(gpu, array, &copy, err));
    if (!copy)
        return gpu_write(device, memory->address, array->data, array->size, err);
    CU(cuMemcpyDtoDAsync, memory->address, copy, array->size, gpu->copy_stream);
    CU(cuStreamSynchronize, gpu->copy_stream);
    return 0;
}
