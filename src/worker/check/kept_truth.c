#include "worker/check/kept_truth.h"

#include "base/memory_room.h"
#include "base/sealed_file.h"
#include "worker/program/channel.h"

#include <unistd.h>

/* A truth's file starts with this. Then come the outputs of each set, each on pages of its own. */
struct truth_header {
    double reference_launch_s;
    size_t valid[INPUT_SETS][BUFFER_LIMIT];
    struct output_sizes sizes[INPUT_SETS][BUFFER_LIMIT];
};

static size_t whole_pages(size_t size)
{
    return roundup(size, (size_t)sysconf(_SC_PAGESIZE));
}

char *truth_name_for(const struct workload *workload)
{
    char digest[DIGEST_HEX_SIZE];
    AUTO(free) char *variant = codec_to_string(&variant_codec, workload->reference);
    AUTO(free) char *all = xasprintf("%s %s", workload->key, variant);
    digest_hex(all, strlen(all), digest);
    return xasprintf("%s %s", workload->reference_plugin, digest);
}

static void forget_truth(struct workload *workload)
{
    string_replace(&workload->truth_name, NULL);
    for (size_t set = 0; set < INPUT_SETS; set++) {
        outputs_clear(&workload->truth[set]);
        probes_clear(&workload->probes[set]);
    }
}

static int read_truth(struct workload *workload, int file, struct error *err)
{
    struct truth_header header;
    size_t offset = whole_pages(sizeof(header));
    if (pread(file, &header, sizeof(header), 0) != sizeof(header))
        return error_set(err, ERROR_NOT_FOUND, "the truth is no longer kept");
    workload->reference_launch_s = header.reference_launch_s;
    for (size_t set = 0; set < INPUT_SETS; set++)
        for (size_t i = 0; i < workload->problem->buffers.count; i++) {
            const struct buffer_spec *spec = &workload->problem->buffers.items[i];
            struct outputs *truth = &workload->truth[set];
            size_t size = header.valid[set][i] * dtype_size(spec->type);
            if (!role_is_output(spec->role))
                continue;
            if (header.valid[set][i] > workload->counts[i] ||
                (int64_t)(offset + size) > sealed_file_size(file))
                return error_set(err, ERROR_INTERNAL, "the kept truth does not fit the problem");
            truth->valid[i] = header.valid[set][i];
            truth->sizes[i] = header.sizes[set][i];
            TRY(host_array_map(&truth->values[i], file, offset, size, err));
            offset += whole_pages(size);
        }
    return 0;
}

bool truth_recall(struct workload *workload, const char *name)
{
    struct error computed_again;
    if (string_equal(workload->truth_name, name))
        return true;
    forget_truth(workload);
    if (!string_list_has(&workload->job->kept_truths, name))
        return false;
    SCOPED(fd_close)
    int file = channel_ask(&(struct message){MESSAGE_WANT_TRUTH, .text = (char *)name});
    if (read_truth(workload, file, &computed_again) < 0) {
        forget_truth(workload);
        return false;
    }
    workload->truth_name = xstrdup(name);
    return true;
}

static int write_pages(int file, const void *bytes, size_t size, struct error *err)
{
    if (fd_write_all(file, bytes, size) < 0 ||
        ftruncate(file, lseek(file, (off_t)(whole_pages(size) - size), SEEK_CUR)) < 0)
        return error_errno(err, "cannot write the truth");
    return 0;
}

static int write_truth(const struct workload *workload, int *file, struct error *err)
{
    struct truth_header header = {workload->reference_launch_s};
    size_t bytes = 0;
    for (size_t set = 0; set < INPUT_SETS; set++) {
        memcpy(header.valid[set], workload->truth[set].valid, sizeof(header.valid[set]));
        memcpy(header.sizes[set], workload->truth[set].sizes, sizeof(header.sizes[set]));
        for (size_t i = 0; i < BUFFER_LIMIT; i++)
            bytes += workload->truth[set].values[i].size;
    }
    if (!memory_room_for_cache(bytes, 0))
        return error_set(err, ERROR_TOO_LARGE, "the truth is too large to keep");
    TRY(sealed_file_begin(file, err));
    TRY(write_pages(*file, &header, sizeof(header), err));
    for (size_t set = 0; set < INPUT_SETS; set++)
        for (size_t i = 0; i < workload->problem->buffers.count; i++)
            TRY(write_pages(*file, workload->truth[set].values[i].data,
                            workload->truth[set].values[i].size, err));
    return sealed_file_seal(*file, err);
}

void truth_keep(struct workload *workload, const char *name)
{
    SCOPED(fd_close) int file = -1;
    struct error not_kept;
    string_replace(&workload->truth_name, xstrdup(name));
    if (job_has_users_host_code(workload->job) && write_truth(workload, &file, &not_kept) == 0)
        channel_send_file(&(struct message){MESSAGE_KEEP_TRUTH, .text = (char *)name}, file);
}
