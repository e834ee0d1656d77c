#include "record/replayer/replay.h"
#include "unit.h"

static void test_a_pointer_gives_the_type_of_its_elements(void **state)
{
    static const struct {
        const char *pointer;
        int element;
    } cases[] = {
        {"float*", DTYPE_f32},
        {"float4 const*", DTYPE_f32},
        {"unsigned int const volatile*", DTYPE_u32},
        {"uchar3*", DTYPE_u8},
        {"_Float16*", DTYPE_f16},
        {"__half2 const*", DTYPE_f16},
        {"__nv_bfloat162*", DTYPE_bf16},
        {"__nv_fp8_e5m2*", DTYPE_f8e5m2},
        {"char*", -1},
        {"void*", -1},
        {"float**", -1},
        {"float", -1},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        require(signature_element_type(cases[i].pointer) == cases[i].element, "%s",
                cases[i].pointer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_pointer_gives_the_type_of_its_elements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
