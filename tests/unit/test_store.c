/* The parts of the store that no request reaches alone: attaching a file, and sharing its readers. */
#include "base/file.h"
#include "base/folder.h"
#include "store/attachments.h"
#include "store/builds.h"
#include "store/db.h"
#include "store/runs.h"
#include "unit.h"

#include <unistd.h>

enum { READERS = 12 };

struct fixture {
    char *folder, *source; /* the second holds "built" */
    struct store *store;
    struct run run; /* stored, with one result */
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    assert_succeeds(folder_make_temporary(&fixture->folder, &err));
    fixture->source = xasprintf("%s/source", fixture->folder);
    assert_succeeds(file_replace(fixture->source, "built", 5, 0644, &err));
    assert_succeeds(store_open(fixture->folder, &fixture->store, &err));
    static const char json[] =
        "{\"kind\": \"benchmark\", \"state\": \"done\", \"results\": "
        "[{\"kernel\": \"a/b\", \"status\": \"skipped\", \"message\": \"no GPU\"}]}";
    assert_succeeds(codec_parse(&run_codec, json, strlen(json), &fixture->run, &err));
    assert_succeeds(store_add_ended_run(fixture->store, &fixture->run, &(struct samples){0}, &err));
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    run_clear(&fixture->run);
    store_close(fixture->store);
    folder_remove(fixture->folder);
    free(fixture->source);
    free(fixture->folder);
    free(fixture);
    return 0;
}

static int attach_report(struct fixture *fixture, const char *path, struct error *err)
{
    return store_attach_report(fixture->store, &fixture->run, &(struct profile_options){0}, path,
                               err);
}

static void test_attached_files_are_stored_with_the_run(void **state)
{
    struct fixture *fixture = *state;
    SCOPED(run_clear) struct run stored = {0};
    for (int again = 0; again < 2; again++)
        assert_succeeds(
            store_attach_code(fixture->store, &fixture->run, "sass-0.json", "built", &err));
    assert_succeeds(attach_report(fixture, fixture->source, &err));
    assert_succeeds(store_read_run(fixture->store, fixture->run.id, RUN_ALONE, &stored, &err));
    assert_int_equal(stored.attachments.count, 2);
    LIST_EACH(attachment, stored.attachments) {
        assert_int_equal(attachment->bytes, 5);
        AUTO(free) char *path = store_attachment_path(fixture->store, &stored, attachment->name);
        assert_owned_string(file_read_line(path), "built");
    }
}

static void test_a_refused_attachment_leaves_nothing(void **state)
{
    struct fixture *fixture = *state;
    AUTO(free) char *linked = xasprintf("%s/link", fixture->folder);
    assert_int_equal(symlink(fixture->source, linked), 0);
    assert_fails(attach_report(fixture, linked, &err), ERROR_INVALID, "not a plain file");
    assert_fails(attach_report(fixture, fixture->folder, &err), ERROR_INVALID, "not a plain file");
    fixture->run.progress.total = INT64_MAX; /* too large for JSON, so the run cannot be stored */
    assert_fails(attach_report(fixture, fixture->source, &err), ERROR_INVALID, "not be read again");
    assert_int_equal(fixture->run.attachments.count, 0);
    assert_int_equal(store_subfolder_bytes(fixture->store, "reports"), 0);
}

/* Takes every reader at once, which waits for ever if the caller holds one. */
static int take_all_readers(void *store, const struct result *result, const struct samples *samples,
                            struct error *err)
{
    struct transaction transactions[READERS] = {0};
    for (int i = 0; i < READERS; i++) {
        int64_t runs = 0;
        TRY(transaction_read(store, &transactions[i], err));
        TRY(db_read_int(transactions[i].db, "SELECT count(*) FROM runs", &runs, err));
        assert_int_equal(runs, 1);
    }
    for (int i = 0; i < READERS; i++)
        transaction_end(&transactions[i]);
    return 0;
}

static size_t count_descriptors_of(const char *name)
{
    SCOPED(string_list_clear) string_list numbers = {0};
    size_t count = 0;
    assert_succeeds(folder_list("/proc/self/fd", &numbers, &err));
    LIST_EACH(number, numbers) {
        AUTO(free) char *path = xasprintf("/proc/self/fd/%s", *number);
        AUTO(free) char *target = realpath(path, NULL);
        count += target && string_equal(path_name(target), name);
    }
    return count;
}

static void test_no_reader_is_held_during_a_visit_and_few_stay_open(void **state)
{
    struct fixture *fixture = *state;
    alarm(120);
    assert_succeeds(store_visit_samples(fixture->store, fixture->run.id, -1, take_all_readers,
                                        fixture->store, &err));
    alarm(0);
    assert_int_equal(count_descriptors_of("kgauge.db-wal"), 3); /* the writer and two readers */
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static void test_a_run_s_listings_are_bounded(void **state)
{
    struct fixture *fixture = *state;
    assert_succeeds(store_attach_code(fixture->store, &fixture->run, "first", "1234", &err));
    fixture->run.attachments.items->bytes = (256 << 20) - 4;
    assert_succeeds(store_attach_code(fixture->store, &fixture->run, "last", "1234", &err));
    assert_fails(store_attach_code(fixture->store, &fixture->run, "over", "1", &err),
                 ERROR_TOO_LARGE, "limit of 256 MiB a run");
}

static void test_8192_builds_are_kept_at_most(void **state)
{
    struct fixture *fixture = *state;
    AUTO(free) char *folder = xasprintf("%s/builds", fixture->folder);
    SCOPED(string_list_clear) string_list names = {0};
    assert_succeeds(folder_make(folder, 0700, &err));
    for (int i = 0; i < 8193; i++) {
        AUTO(free) char *path = xasprintf("%s/%064d", folder, i);
        assert_int_equal(link(fixture->source, path), 0);
    }
    store_trim_builds(fixture->store);
    assert_succeeds(folder_list(folder, &names, &err));
    assert_int_equal(names.count, 8192);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_run_s_listings_are_bounded, set_up, tear_down),
        STORE_TEST(test_8192_builds_are_kept_at_most),
        STORE_TEST(test_attached_files_are_stored_with_the_run),
        STORE_TEST(test_a_refused_attachment_leaves_nothing),
        STORE_TEST(test_no_reader_is_held_during_a_visit_and_few_stay_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
