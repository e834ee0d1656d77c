"""The kernels in C on which the default tolerance was designed."""

from .family import FLOATS, NARROW, Case, Family, mapping, normal, problems, uniform
from .judge import Problem

MAPS = [
    mapping(
        "gelu",
        "v / 2 * erfc(-v * M_SQRT1_2)",
        {
            "right_erf": "v / 2 * (1 + erf(v * K(M_SQRT1_2)))",
            "right_by_steps": "R(v / 2) * R(1 + R(erf(R(v * K(M_SQRT1_2)))))",
            "wrong_tanh": "v / 2 * (1 + tanh(K(0.79788456) * (v + K(0.044715) * v * v * v)))",
            "wrong_sigmoid": "v / (1 + exp(K(-1.702) * v))",
            "wrong_relu": "fmax(v, 0)",
        },
        Case("wide", x=uniform(-10, 10)),
        Case("normal", x=normal(0, 2)),
        Case("normal", NARROW, normal(0, 2), without="wrong_tanh"),
    ),
    mapping(
        "exp",
        "exp(v)",
        {
            "right_base_two": "exp2(v * K(M_LOG2E))",
            "wrong_clamp": "exp(fmax(v, -12))",
            "wrong_flush": "v < -20 ? 0 : exp(v)",
            "wrong_constant": "exp2(v * K(1.44))",
        },
        Case("wide", ("f32", "bf16"), uniform(-60, 60)),
    ),
    mapping(
        "softplus",
        "log1p(exp(v))",
        {
            "right_plain": "log(1 + exp(v))",
            "right_stable": "fmax(v, 0) + log1p(exp(-fabs(v)))",
            "wrong_threshold": "v > 2 ? v : log1p(exp(v))",
        },
        Case("wide", FLOATS, uniform(-25, 25)),
    ),
    mapping(
        "sigmoid",
        "1 / (1 + exp(-v))",
        {
            "right_tanh": "K(0.5) + tanh(v / 2) / 2",
            "right_by_steps": "1 / R(1 + R(exp(-v)))",
            "wrong_clamp": "1 / (1 + exp(-fmax(v, -6)))",
        },
        Case("normal", FLOATS, normal(0, 4)),
    ),
    mapping(
        "leaky",
        "v > 0 ? v : v / 100",
        {"right_product": "v > 0 ? v : v * K(0.01)", "wrong_slope": "v > 0 ? v : v / 50"},
        Case("unit", FLOATS),
    ),
    mapping(
        "masked",
        "i % c < 8 ? v / 3 : -30000",
        {
            "right_product": "i % c < 8 ? v * K(1. / 3) : -30000",
            "wrong_unscaled": "i % c < 8 ? v : -30000",
            "wrong_neighbour": "i % c < 8 ? X(i ^ 1) / 3 : -30000",
        },
        Case("mostly", FLOATS, r=8, c=2048),
    ),
    mapping(
        "outliers",
        "v * (i / c % 2 ? 1e7 : 1) / 3",
        {
            "right_product": "v * K(i / c % 2 ? 1e7 : 1) * K(1. / 3)",
            "wrong_small_rows": "i / c % 2 ? v * K(1e7) / 3 : X(i ^ 1) / 3",
        },
        Case("rows", ("f32", "bf16"), r=8, c=1024),
    ),
    mapping(
        "rotary",
        "v * cos(i / c * pow(K(10000), -K(i % c) / c))",
        {"right_float": {}, "wrong_base": "v * cos(i / c * pow(K(10001), -K(i % c) / (c - 1)))"},
        Case("long", ("f32", "bf16"), r=1024, c=16),
    ),
]

ADDED_MASK = Family(
    "added_mask",
    "FOR(i, r * c) PUT(i, $value + W(i));",
    {"value": "X(i) / 3"},
    {"right_product": "X(i) * K(1. / 3)", "wrong_unscaled": "X(i)", "wrong_constant": "K(5000)"},
    [Case("half", ("f32", "bf16"), w=uniform(-1e9, 0, step=1e9))],
    {"x": "r * c", "w": "r * c", "y": "r * c"},
)

SOFTMAX = Family(
    "softmax",
    """FOR(i, r) { real top = -INFINITY, sum = 0;
        FOR(j, c) top = fmax(top, X(i * c + j));
        FOR(j, $used) { real v = X(i * c + j); sum += $term; }
        FOR(j, c) { real v = X(i * c + j); PUT(i * c + j, $term / $sum); } }""",
    {"used": "c", "term": "exp(v - top)", "sum": "sum"},
    {
        "right_float": {},
        "right_stored": {"term": "R(exp(v - top))"},
        "wrong_last": "c - 1",
        "wrong_sum": {"sum": "(sum * K(type ? 1.03 : 1.001))"},
        "wrong_floor": {"term": "exp(fmax(v - top, -15))"},
    },
    [
        Case("unit", r=16, c=512, without="right_stored wrong_floor"),
        Case("unit", NARROW, r=128, c=32, without="wrong_floor"),
        Case("peaked", ("f32", "bf16"), normal(0, 8), r=32, c=256, without="wrong_last"),
        Case("vocabulary", x=normal(0, 4), r=2, c=32768, without="right_stored wrong_last"),
    ],
)

LAYERNORM = Family(
    "layernorm",
    """FOR(i, r) { real mean = 0, squares = 0, spread = 0;
        FOR(j, c) { real v = X(i * c + j); mean += v; squares += v * v; }
        mean /= c;
        FOR(j, c) { real d = X(i * c + j) - mean; spread += d * d; }
        real scale = 1 / sqrt($variance + K($epsilon));
        FOR(j, c) PUT(i * c + j, $centred * scale); }""",
    {"variance": "spread / c", "epsilon": "1e-5", "centred": "(X(i * c + j) - mean)"},
    {
        "right_two_passes": {},
        "right_one_pass": "squares / c - mean * mean",
        "right_by_steps": {"centred": "R(X(i * c + j) - mean)"},
        "wrong_bessel": "spread / (c - 1)",
        "wrong_epsilon": {"epsilon": "0"},
        "wrong_uncentred": {"centred": "X(i * c + j)"},
    },
    [
        Case("unit", r=16, c=768, without="right_by_steps"),
        Case("shifted", x=normal(3, 1), r=4, c=4096, without="right_by_steps wrong_epsilon"),
        Case("short", NARROW, normal(0.5, 1), r=128, c=64, without="wrong_epsilon"),
    ],
)

SUMS = Family(
    "sum",
    """FOR(i, r) { real lanes[32] = {0}, sum = 0;
        FOR(j, $used) lanes[j % $lanes] += $term;
        FOR(j, 32) sum += lanes[j];
        PUT(i, sum); }""",
    {"used": "c", "lanes": "32", "term": "X(i * c + j) * W(i * c + j)"},
    {
        "right_lanes": {},
        "right_serial": {"lanes": "1"},
        "wrong_last": "c - 1",
        "wrong_tail": "c - c / 200 - 1",
        "wrong_precision": {"term": "rounded(X(i * c + j), F16) * rounded(W(i * c + j), F16)"},
    },
    [
        Case("signed", c=4096),
        Case("long", c=65536),
        Case("positive", x=uniform(0, 1), w=uniform(0, 1), c=65536, without="wrong_precision"),
        Case("rows", NARROW, r=128, c=256, without="wrong_precision"),
    ],
    {"x": "r * c", "w": "r * c", "y": "r"},
)

PRODUCT = Family(
    "product",
    """FOR(i, r) FOR(j, r) { real sum = 0, half = 0;
        FOR(k, $used) { sum += X(i * c + k) * W($index); if (k == c / 2) { half = sum; sum = 0; } }
        PUT(i * r + j, $total); }""",
    {"used": "c", "index": "j * c + k", "total": "half + sum"},
    {
        "right_float": {},
        "right_split": {"total": "R(half) + R(sum)"},
        "wrong_last": "c - 1",
        "wrong_corner": "c - (i == r - 1 && j == r - 1 ? 16 : 0)",
    },
    [Case("deep", FLOATS, r=12, c=1024)],
    {"x": "r * c", "w": "r * c", "y": "r * r"},
    {"flops": "2 * r * r * c"},
)

PREFIX = Family(
    "prefix",
    """real sum = 0, carry = 0;
    FOR(i, c) { if (i % $block == 0) { carry += $carried; sum = 0; }
        sum += X(i); PUT(i, carry + $value); }""",
    {"block": "c", "carried": "sum", "value": "sum"},
    {
        "right_serial": {},
        "right_blocks": "256",
        "wrong_exclusive": {"value": "sum - X(i)"},
        "wrong_carry": {"block": "256", "carried": "(i == c - 256 ? sum - X(i - 1) : sum)"},
    },
    [Case("signed", c=65536), Case("short", ("f16",), c=1024, without="wrong_carry")],
)

UPDATE = Family(
    "descent",
    "real rate = K(1) / r; FOR(i, $used) PUT(i, $value);",
    {"value": "Y(i) - rate * (X(i) + Y(i) / 8)", "used": "c"},
    {
        "right_float": {},
        "right_by_steps": "Y(i) - R(rate * R(X(i) + Y(i) / 8))",
        "wrong_idle": {"used": "0"},
        "wrong_sign": "Y(i) + rate * (X(i) + Y(i) / 8)",
        "wrong_half": "Y(i) - rate / 2 * (X(i) + Y(i) / 8)",
        "wrong_no_decay": "Y(i) - rate * X(i)",
    },
    [
        Case("slow", r=30000),
        Case("brisk", NARROW, r=30),
        Case("faint", ("bf16",), r=1000, without="wrong_no_decay right_by_steps"),
    ],
    {"x": "c", "y": {"count": "c", "role": "inout"}},
)

STENCIL = Family(
    "stencil",
    """FOR(i, r) FOR(j, c) { long at = i * c + j;
        real left = j ? X(at - 1) : $edge, right = j < c - 1 ? X(at + 1) : X(at);
        PUT(at, $value); }""",
    {"value": "(left - 2 * X(at) + right) / 3", "edge": "X(at)"},
    {
        "right_regrouped": "K(1. / 3) * left + K(1. / 3) * right - K(2. / 3) * X(at)",
        "wrong_edge": {"edge": "0"},
        "wrong_weight": "(left - K(2.002) * X(at) + right) / 3",
    },
    [Case("offset", x=normal(100, 1), r=32, c=256)],
)

PIXELS = Family(
    "pixels",
    "FOR(i, c) { int v = AS(uint8_t, x)[i], u = AS(uint8_t, w)[i]; AS(uint8_t, y)[i] = $value; }",
    {"value": "(7 * v + 3 * u + 5) / 10"},
    {
        "right_wide": "(70 * v + 30 * u + 50) / 100",
        "right_float": "nearbyint(K(0.7) * v + K(0.3) * u)",
        "wrong_overflow": "(uint8_t)(7 * v + 3 * u + 5) / 10",
        "wrong_weights": "(3 * v + 7 * u + 5) / 10",
    },
    [Case("blend")],
    {name: {"count": "c", "type": "u8"} for name in "xwy"},
)

HISTOGRAM = Family(
    "histogram",
    "memset(y, 0, 1024); FOR(i, $used) AS(int32_t, y)[$bin]++;",
    {"bin": "AS(uint8_t, x)[i]", "used": "c"},
    {
        "right_backwards": "AS(uint8_t, x)[c - 1 - i]",
        "wrong_last": {"used": "c - 1"},
        "wrong_top_bin": "AS(uint8_t, x)[i] % 255",
    },
    [Case("bytes")],
    {"x": {"count": "c", "type": "u8"}, "y": {"count": 256, "type": "i32"}},
)

SHUFFLE = Family(
    "unordered",
    "FOR(i, c) AS(int32_t, y)[i] = 3 * AS(int32_t, x)[$index];",
    {"index": "i"},
    {"right_backwards": "c - 1 - i", "right_strided": "i * 5 % c", "wrong_repeats": "i * 2 % c"},
    [Case("tripled")],
    {"x": {"count": "c", "type": "i32"}, "y": {"count": "c", "type": "i32", "order": "any"}},
)

FAMILIES = [
    *MAPS,
    *(ADDED_MASK, SOFTMAX, LAYERNORM, SUMS, PRODUCT, PREFIX, UPDATE, STENCIL),
    *(PIXELS, HISTOGRAM, SHUFFLE),
]


def labelled_problems() -> list[Problem]:
    return problems(FAMILIES)
