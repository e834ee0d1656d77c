#include "model/manifest.h"
#include "unit.h"

/* Written with ' for ", and with places for more of the problem, its buffers and the variant. */
#define TEMPLATE                                                    \
    "{'name': 'plugin', 'problems': [{'name': 'p', %s 'buffers': [" \
    "{'name': 'x', 'type': 'f32', 'count': 'n', 'role': 'in'}, %s"  \
    "{'name': 'y', 'type': 'f32', 'count': 'n', 'role': 'out'}]}]," \
    "'variants': [{'problem': 'p', 'name': 'v', %s}]}"

struct parts {
    const char *problem, *buffer, *variant;
};

static int parse(struct parts parts, struct manifest **manifest, struct error *err)
{
    AUTO(free)
    char *text = xasprintf(TEMPLATE, parts.problem ?: "'params': {'n': 8},", parts.buffer ?: "",
                           parts.variant ?: "'steps': [{'call': 'f'}]");
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return manifest_parse(text, strlen(text), manifest, err);
}

static void assert_refused(struct parts parts, const char *words)
{
    struct manifest *manifest = NULL;
    assert_fails(parse(parts, &manifest, &err), ERROR_INVALID, words);
    assert_null(manifest);
}

static void test_a_launch_is_read_as_written(void **state)
{
    struct parts parts = {.variant =
                              "'steps': [{'launch': 'ns::f<float, 2>', 'grid': ['n / 2', 3],"
                              "'block': 64, 'args': ['x', null, {'u8': 'n'}, {'f64': 0.5}]}]"};
    AUTO(manifest_free) struct manifest *manifest = NULL;
    assert_succeeds(parse(parts, &manifest, &err));
    assert_null(manifest_variant(manifest, "q", "v"));
    const struct step *step = manifest_variant(manifest, "p", "v")->steps.items;
    assert_string_equal(step->launch, "ns::f<float, 2>");
    assert_string_equal(step->grid.items[1], "3");
    assert_string_equal(step->block.items[0], "64");
    assert_int_equal(step->args.count, 4);
    assert_string_equal(step->args.items[0].buffer, "x");
    assert_int_equal(step->args.items[1].kind, ARGUMENT_NULL);
    assert_int_equal(step->args.items[2].type, DTYPE_u8);
    assert_string_equal(step->args.items[2].scalar.expr, "n");
    assert_near(step->args.items[3].scalar.number, 0.5, 0);
}

static void test_a_wrong_problem_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"'params': {'m': 8},", "buffer \"x\": count: unknown name \"n\""},
        {"'params': {'n': 8, 'sm_count': 1},", "already a device fact"},
        {"'params': {'n': 8, 'a-b': 1},", "not an identifier"},
        {"'params': {'n': 8, 'x': 1},", "already taken"},
        {"'params': {'n': 8}, 'bytes': '4 *',", "problems[0].bytes: expected a number or a name"},
        {"'params': {'n': 8}, 'flops': 'y',", "flops: unknown name \"y\""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused((struct parts){.problem = cases[i][0]}, cases[i][1]);
}

static void test_a_wrong_buffer_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"'name': 'y', 'role': 'in'", "already taken"},
        {"'name': 'stream', 'role': 'in'", "other than stream and state"},
        {"'name': 'z'", "\"role\" is required"},
        {"'name': 'z', 'role': 'out', 'fill': 'zeros'", "an out buffer takes no fill"},
        {"'name': 'z', 'role': 'in', 'fill': 'constant'", "needs a \"value\""},
        {"'name': 'z', 'role': 'in', 'fill': {'mean': 1}", "does not apply to \"uniform\""},
        {"'name': 'z', 'role': 'in', 'fill': {'max': 'm'}", "fill: unknown name \"m\""},
        {"'name': 'z', 'role': 'out', 'length': 'y'", "must be an integer output"},
        {"'name': 'z', 'role': 'out', 'length': 'z'", "no length of its own"},
        {"'name': 'z', 'role': 'out', 'tolerance': {'relative': 0.1}", "takes only \"absolute\""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        AUTO(free) char *buffer = xasprintf("{'type': 'i32', 'count': 1, %s},", cases[i][0]);
        assert_refused((struct parts){.buffer = buffer}, cases[i][1]);
    }
}

static void test_a_wrong_variant_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"'steps': []", "steps: may not be empty"},
        {"'steps': [{}]", "exactly one of"},
        {"'steps': [{'launch': 'f', 'grid': 1}]", "needs \"grid\" and \"block\""},
        {"'steps': [{'call': 'f', 'grid': 1}]", "\"grid\" does not apply to \"call\""},
        {"'steps': [{'memset': 'x'}]", "is an input"},
        {"'steps': [{'call': 'f', 'args': ['x', 'yy']}]",
         "variant \"p/v\": steps[0]: args[1]: unknown buffer \"yy\"; did you mean \"y\"?"},
        {"'steps': [{'call': 'f', 'args': ['n']}]", "as in {\"i32\": \"n\"}"},
        {"'steps': [{'call': 'f', 'args': [3]}]", "one type and its value"},
        {"'steps': [{'call': 'f', 'args': [{'int': 3}]}]", "unknown value \"int\""},
        {"'steps': [{'call': 'f', 'args': [{'struct': [{'i32': 1}], 'align': 3}]}]",
         "power of two"},
        {"'steps': [{'call': 'f', 'args': [{'struct': ['absent']}]}]", "struct[0]"},
        {"'steps': [{'symbol': 'taps'}]", "needs \"from\""},
        {"'steps': [{'call': 'f', 'args': ['state']}]", "needs a setup call"},
        {"'steps': [{'launch': 'f', 'grid': 1, 'block': 1, 'args': ['stream']}]", "only a call"},
        {"'runs_on': 'cpu', 'steps': [{'call': 'f', 'args': ['stream']}]", "has no stream"},
        {"'runs_on': 'cpu', 'steps': [{'launch': 'f', 'grid': 1, 'block': 1}]", "cannot launch"},
        {"'params': {'n': 1}, 'steps': [{'call': 'f'}]", "a parameter of the problem"},
        {"'setup': {'memset': 'y'}, 'steps': [{'call': 'f'}]", "setup must be a call"},
        {"'steps': [{'call': 'f'}]}, {'problem': 'p', 'name': 'v', 'steps': [{'call': 'g'}]",
         "\"p/v\" is defined twice"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        assert_refused((struct parts){.variant = cases[i][0]}, cases[i][1]);
}

static char *id_of(const char *problem)
{
    AUTO(manifest_free) struct manifest *manifest = NULL;
    assert_succeeds(parse((struct parts){problem}, &manifest, &err));
    char id[DIGEST_HEX_SIZE];
    problem_id(manifest->problems.items, id);
    return xstrdup(id);
}

static void test_a_problems_id_changes_only_with_what_is_computed(void **state)
{
    /* Stored results carry it: the SHA-256 of the problem's compact JSON, less its parameters. */
    const char *id = "def0fcad00dbb1efbf79074107835fbce1f81ff67a1f2e1716905a2b195b4211";
    assert_owned_string(id_of("'params': {'n': 8},"), id);
    assert_owned_string(id_of("'description': 'new', 'params': {'n': 9},"), id);
    AUTO(free) char *changed = id_of("'params': {'n': 8}, 'bytes': 'n',");
    assert_string_not_equal(changed, id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_launch_is_read_as_written),
        cmocka_unit_test(test_a_wrong_problem_is_refused),
        cmocka_unit_test(test_a_wrong_buffer_is_refused),
        cmocka_unit_test(test_a_wrong_variant_is_refused),
        cmocka_unit_test(test_a_problems_id_changes_only_with_what_is_computed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
