/* The types that a demangled signature names. */
#include "record/replayer/replay.h"

static const struct {
    const char *name;
    enum dtype type;
} known_types[] = {
    {"float", DTYPE_f32},
    {"double", DTYPE_f64},
    {"bool", DTYPE_u8},
    {"char", DTYPE_i8},
    {"signed char", DTYPE_i8},
    {"unsigned char", DTYPE_u8},
    {"uchar", DTYPE_u8},
    {"short", DTYPE_i16},
    {"unsigned short", DTYPE_u16},
    {"ushort", DTYPE_u16},
    {"int", DTYPE_i32},
    {"unsigned int", DTYPE_u32},
    {"uint", DTYPE_u32},
    {"long", DTYPE_i64},
    {"unsigned long", DTYPE_u64},
    {"ulong", DTYPE_u64},
    {"long long", DTYPE_i64},
    {"unsigned long long", DTYPE_u64},
    {"__half", DTYPE_f16},
    {"_Float16", DTYPE_f16},
    {"c10::Half", DTYPE_f16},
    {"cutlass::half_t", DTYPE_f16},
    {"__nv_bfloat16", DTYPE_bf16},
    {"c10::BFloat16", DTYPE_bf16},
    {"cutlass::bfloat16_t", DTYPE_bf16},
    {"__nv_fp8_e4m3", DTYPE_f8e4m3},
    {"__nv_fp8_e5m2", DTYPE_f8e5m2},
};

int signature_scalar_type(const char *type)
{
    for (size_t i = 0; i < ARRAY_SIZE(known_types); i++)
        if (string_equal(type, known_types[i].name))
            return (int)known_types[i].type;
    return -1;
}

static bool cut_ending(char *text, const char *ending)
{
    size_t length = strlen(text), own = strlen(ending);
    bool has = length > own && string_equal(text + length - own, ending);
    if (has)
        text[length - own] = '\0';
    return has;
}

/* A vector, such as float4, has the elements of its parts. Pointers to char often stand for any memory. */
int signature_element_type(const char *pointer_type)
{
    AUTO(free) char *type = xstrdup(pointer_type);
    if (!cut_ending(type, "*"))
        return -1;
    cut_ending(type, " volatile");
    cut_ending(type, " const");
    if (string_equal(type, "char"))
        return -1;
    if (signature_scalar_type(type) < 0 && strchr("234", type[strlen(type) - 1]))
        type[strlen(type) - 1] = '\0';
    return signature_scalar_type(type);
}

bool signature_points_to_const(const char *pointer_type)
{
    AUTO(free) char *type = xstrdup(pointer_type);
    return cut_ending(type, " const*");
}
