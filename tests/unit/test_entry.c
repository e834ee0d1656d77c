#include "base/asset.h"
#include "cuda/entry.h"
#include "unit.h"

static const char ptx[] =
    "// .entry in_a_comment(.param .u32 n)\n"
    "/* .entry in_another() */ .func helper(.param .u32 n) { ret; }\n"
    ".visible .entry plain(.param .u64 .ptr .global .align 1 x, .param .f32 a,\n"
    "                      .param .align 8 .b8 pair[16]) .reqntid 128 { ret; }\n"
    ".entry nothing { ret; }\n"
    ".entry _ZN2ns5tiledIfLj16EEEvPT_i(.param .u64 x, .param .u32 n) { ret; }\n"
    ".entry _ZN2ns5tiledIfLj32EEEvPT_i(.param .u64 x, .param .u32 n) { ret; }\n"
    ".entry _Z5scalePfx(.param .u64 x, .param .u64 n) { ret; }\n";

static int set_up(void **state)
{
    *state = NEW(entry_list);
    assert_succeeds(entries_from_ptx(ptx, *state, &err));
    return 0;
}

static int tear_down(void **state)
{
    entries_clear(*state);
    free(*state);
    return 0;
}

static const struct kernel_entry *find(const entry_list *entries, const char *name)
{
    const struct kernel_entry *entry = NULL;
    assert_succeeds(entries_find(entries, name, &entry, &err));
    return entry;
}

static void test_ptx_gives_entries_with_their_parameters(void **state)
{
    const entry_list *entries = *state;
    const struct kernel_entry *plain = find(entries, "plain");
    assert_int_equal(entries->count, 5);
    assert_int_equal(find(entries, "nothing")->parameters.count, 0);
    assert_int_equal(plain->parameters.count, 3);
    assert_int_equal(plain->parameters.items[0].size, 8);
    assert_int_equal(plain->parameters.items[1].kind, PARAMETER_FLOAT);
    assert_int_equal(plain->parameters.items[2].size, 16);
}

static void test_a_kernel_is_found_as_people_write_it(void **state)
{
    const char *names[] = {"_ZN2ns5tiledIfLj32EEEvPT_i", "ns::tiled<float, 32>", "tiled<float,32u>",
                           "void ns::tiled<float, 32>(float *, int)"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_string_equal(find(*state, names[i])->symbol, names[0]);
    assert_string_equal(find(*state, "scale")->symbol, "_Z5scalePfx");
}

static void test_a_wrong_or_ambiguous_name_lists_the_choices(void **state)
{
    const struct kernel_entry *entry;
    assert_fails(entries_find(*state, "tiled", &entry, &err), ERROR_INVALID, "tiled<float, 16u>");
    assert_fails(entries_find(*state, "cale", &entry, &err), ERROR_INVALID, "\"scale\"");
}

static int check(const entry_list *entries, struct argument *arguments, size_t count,
                 struct error *err)
{
    struct step step = {.args = {.items = arguments, .count = count}};
    return entry_check_arguments(find(entries, "scale"), &step, err);
}

static void test_arguments_are_held_to_the_parameters(void **state)
{
    const struct argument x = {ARGUMENT_BUFFER}, n = {ARGUMENT_SCALAR, .type = DTYPE_i64};
    const struct argument narrow = {ARGUMENT_SCALAR, .type = DTYPE_i32};
    assert_succeeds(check(*state, (struct argument[]){x, n}, 2, &err));
    assert_fails(check(*state, (struct argument[]){x}, 1, &err), ERROR_INVALID, "takes 2");
    assert_fails(check(*state, (struct argument[]){x, narrow}, 2, &err), ERROR_INVALID,
                 "args[1] is of type i32");
    /* Of the same size, so only the C++ name tells them apart. */
    assert_fails(check(*state, (struct argument[]){n, x}, 2, &err), ERROR_INVALID,
                 "takes a pointer");
}

static void test_a_fatbin_gives_entries_even_when_cut_short(void **state)
{
    const struct asset *fatbin = asset_find("kernels/vector_add/naive.fatbin");
    SCOPED(entries_clear) entry_list entries = {0};
    if (!fatbin) {
        skip();
        return;
    }
    for (size_t size = 1; size <= fatbin->size; size++) {
        AUTO(free) char *copy = memcpy(xcalloc(size, 1), fatbin->data, size);
        entries_from_binary(copy, size, &entries);
    }
    assert_int_equal(entries.count, 1);
    assert_int_equal(find(&entries, "vector_add_naive")->parameters.count, 4);
    assert_int_equal(find(&entries, "vector_add_naive")->parameters.items[3].size, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ptx_gives_entries_with_their_parameters),
        cmocka_unit_test(test_a_kernel_is_found_as_people_write_it),
        cmocka_unit_test(test_a_wrong_or_ambiguous_name_lists_the_choices),
        cmocka_unit_test(test_arguments_are_held_to_the_parameters),
        cmocka_unit_test(test_a_fatbin_gives_entries_even_when_cut_short),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
