/* Text, and the other small parts of the base library. */
#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/suggest.h"
#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

static void test_text_grows_and_stays_terminated(void **state)
{
    SCOPED(text_clear) struct text text = {0};
    assert_string_equal(text_string(&text), "");
    for (int i = 0; i < 1000; i++)
        text_printf(&text, "%03d", i);
    assert_int_equal(text.length, 3000);
    assert_string_equal(text.data + 2994, "998999");
    text_clear(&text);
    text_add_item(&text, "a");
    text_add_item(&text, "b");
    assert_owned_string(text_take(&text), "a, b");
    assert_owned_string(text_take(&text), "");
}

static void test_only_the_shortest_form_of_a_real_character_is_utf8(void **state)
{
    static const struct {
        const char *bytes;
        size_t length;
    } cases[] = {
        {"a", 1},
        {"\xc2\xb5", 2},
        {"\xe2\x82\xac", 3},
        {"\xf4\x8f\xbf\xbf", 4},
        {"\x80", 0},
        {"\xc0\xaf", 0},
        {"\xe0\x9f\xbf", 0},
        {"\xed\xa0\x80", 0},
        {"\xf4\x90\x80\x80", 0},
        {"\xe2\x82", 0},
        {"\xff", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_int_equal(utf8_character_length(cases[i].bytes, strlen(cases[i].bytes)),
                         cases[i].length);
}

static void test_text_is_measured_in_columns_and_cut_between_characters(void **state)
{
    assert_int_equal(utf8_width("1.5 \u00b5s \u00b1 \u2581\u2588"), 11);
    assert_int_equal(utf8_width("\u884c\u5217"), 4);
    assert_int_equal(utf8_width("e\u0301"), 1);
    assert_int_equal(utf8_width("a\xff"), 2);
    assert_int_equal(utf8_cut("a\u20acb", 5, 3), 1);
    assert_int_equal(utf8_cut("a\u20acb", 5, 4), 4);
    assert_int_equal(utf8_cut("a\u20acb", 5, 9), 5);
    assert_int_equal(utf8_cut("\xb5\xb5\xb5", 3, 2), 2);
}

static void test_control_characters_become_spaces_unless_they_are_kept(void **state)
{
    struct text text = {0};
    text_add_printable(&text, "a\033[\n\t\x7f\xc2\x9b\u00b5", "\n");
    assert_owned_string(text_take(&text), "a [\n   \u00b5");
}

static char *saved(const char *bytes, size_t size_with_nul)
{
    struct text text = {0};
    text_add_saved(&text, bytes, size_with_nul - 1);
    return text_take(&text);
}
#define SAVED(literal) saved(literal, sizeof(literal))

static void test_files_saved_on_any_system_become_plain_utf8(void **state)
{
    assert_owned_string(SAVED(""), "");
    assert_owned_string(SAVED("\xef\xbb\xbfx\r\ny\rz\r"), "x\ny\nz\n");
    assert_owned_string(SAVED("\xff\xfex\0\r\0\n\0\xac\x20"), "x\n\u20ac");
    assert_owned_string(SAVED("\xfe\xff\0x\xd8\x3d\xde\x00"), "x\U0001f600");
}

static int suggest(const char *given, struct error *err)
{
    struct suggestion suggestion = {.given = given};
    suggest_offer(&suggestion, "matmul");
    suggest_offer(&suggestion, "vector_add");
    error_format(err, ERROR_INVALID, "unknown");
    return suggest_explain(&suggestion, err);
}

static void test_only_a_near_name_is_suggested(void **state)
{
    assert_fails(suggest("VectorAdd", &err), ERROR_INVALID, "did you mean \"vector_add\"?");
    assert_fails(suggest("zzz", &err), ERROR_INVALID, "unknown; known: matmul, vector_add");
}

static void test_a_prefix_keeps_the_error_and_its_kind(void **state)
{
    struct error err;
    assert_int_equal(error_set(&err, ERROR_BUSY, "%d waiting", 3), -1);
    assert_int_equal(error_prefix(&err, "gpu%d", 0), -1);
    assert_int_equal(err.kind, ERROR_BUSY);
    assert_string_equal(err.message, "gpu0: 3 waiting");
}

static void test_digests_and_dates_are_the_standard_ones(void **state)
{
    char hex[DIGEST_HEX_SIZE];
    digest_hex("abc", 3, hex);
    assert_string_equal(hex, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_owned_string(clock_format(INT64_C(1709251199007)), "2024-02-29T23:59:59.007Z");
}

static void test_a_replaced_file_has_its_contents_and_mode(void **state)
{
    char folder[] = "/tmp/kgauge-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    AUTO(free) char *path = xasprintf("%s/file", folder);
    SCOPED(text_clear) struct text contents = {0};
    assert_fails(file_read(path, 10, &contents, &err), ERROR_NOT_FOUND, path);
    assert_succeeds(file_replace(path, "older", 5, 0644, &err));
    assert_succeeds(file_replace(path, "new \n", 5, 0600, &err));
    assert_fails(file_read(path, 4, &contents, &err), ERROR_TOO_LARGE, "limit of 4 bytes");
    assert_fails(folder_make(path, 0700, &err), ERROR_INVALID, "is not a folder");
    assert_owned_string(file_read_line(path), "new");

    struct stat status = {0};
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0); /* so no temporary file was left */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_text_grows_and_stays_terminated),
        cmocka_unit_test(test_only_the_shortest_form_of_a_real_character_is_utf8),
        cmocka_unit_test(test_text_is_measured_in_columns_and_cut_between_characters),
        cmocka_unit_test(test_control_characters_become_spaces_unless_they_are_kept),
        cmocka_unit_test(test_files_saved_on_any_system_become_plain_utf8),
        cmocka_unit_test(test_only_a_near_name_is_suggested),
        cmocka_unit_test(test_a_prefix_keeps_the_error_and_its_kind),
        cmocka_unit_test(test_digests_and_dates_are_the_standard_ones),
        cmocka_unit_test(test_a_replaced_file_has_its_contents_and_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
