#include "cuda/variables.h"
#include "unit.h"

static const char declarations[] = ".const .align 4 .b8 taps[12];\n"
                                   ".visible .const .align 4 .b8 given[4] = {1, 0, 0, 0};\n"
                                   ".global .align 4 .b8 table[256];\n"
                                   ".extern .global .u32 elsewhere;\n"
                                   ".func (.param .b32 out) helper(.param .b32 in);\n"
                                   ".func (.param .b32 out) helper(.param .b32 in)\n"
                                   "{ ld.const.f32 %f1, [taps+4]; ret; }\n"
                                   ".entry add() { st.global.u32 [table], 1; ret; }\n";

#define TABLE_ELEMENT "mov.u64 %rd1, table;\n.loc 1 7 3\n$L__1: add.s64 %rd2, %rd1, %rd9;\n"
#define TABLE_LOAD TABLE_ELEMENT "@!%p1 ld.global.L1::evict_last.v2.f32 {%f1, %f2}, [%rd2+8];\n"

static void test_a_variable_is_unset_if_it_is_read_and_never_written(void **state)
{
    static const char *const cases[][2] = {
        {"ret;", ""},
        {"ld.const.f32 %f1, [taps];", "taps"},
        {"ld.const.f32 %f1, [given]; ld.global.u32 %r1, [elsewhere];", ""},
        {"{ call.uni (retval0), helper, (param0); }", "taps"},
        {"ld.global.u32 %r1, [table];", "table"},
        {TABLE_LOAD "st.global.f32 [%rd9], %f1;", "table"},
        {TABLE_LOAD "st.global.f32 [%rd2], %f1;", ""},
        {TABLE_LOAD "atom.global.add.u32 %r1, [%rd1], 1;", ""},
        {TABLE_LOAD "st.param.b64 [param0+0], %rd2;", ""},
        {"ld.global.f32 %f1, [%rd2]; " TABLE_ELEMENT, "table"},
        {"ld.global.u32 %r1, [table", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(free)
        char *ptx = xasprintf("%s.visible .entry main(.param .u64 .ptr .global x)\n"
                              ".maxntid 256, 1, 1 {\n%s\n}",
                              declarations, cases[i][0]);
        SCOPED(string_list_clear) string_list unset = {0};
        ptx_unset_variables(ptx, &(string_list){(char *[]){"main"}, 1}, &unset);
        assert_in_range(unset.count, 0, 1);
        assert_string_equal(unset.count ? unset.items[0] : "", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_variable_is_unset_if_it_is_read_and_never_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
