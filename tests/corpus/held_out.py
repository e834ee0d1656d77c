"""Kernels in C, of other operators than cpu.py's, written without sight of the check's code."""

from .family import FLOATS, NARROW, Case, Family, mapping, normal, problems, uniform
from .judge import Problem

MAPS = [
    mapping(
        "mish",
        "v * tanh(log1p(exp(v)))",
        {
            "right_rational": "({ real e = exp(v), n = e * e + 2 * e; v * n / (n + 2); })",
            "right_plain_log": "v * tanh(log(1 + exp(v)))",
            "wrong_swish": "v / (1 + exp(-v))",
            "wrong_cut": "v < -5 ? 0 : v * tanh(log1p(exp(v)))",
        },
        Case("normal", FLOATS, normal(0, 3)),
    ),
    mapping(
        "selu",
        "K(1.0507009873554805) * (v > 0 ? v : K(1.6732632423543772) * expm1(v))",
        {
            "right_exp": "v > 0 ? K(1.05070099) * v : K(1.75809934) * (exp(v) - 1)",
            "wrong_alpha": "K(1.05070099) * (v > 0 ? v : K(1.6372632) * expm1(v))",
        },
        Case("normal", ("f32", "bf16"), normal(0, 1)),
    ),
    mapping(
        "tanh_gradient",
        "1 / (cosh(v) * cosh(v))",
        {
            "right_square": "1 - tanh(v) * tanh(v)",
            "wrong_no_square": "1 - fabs(tanh(v))",
        },
        Case("normal", ("f32", "f16"), normal(0, 2)),
    ),
    mapping(
        "srgb",
        "v <= K(0.04045) ? v / K(12.92) : pow((v + K(0.055)) / K(1.055), K(2.4))",
        {
            "right_logs": "v <= 0.04045f ? v * 0.07739938f"
            " : exp2(2.4f * log2(v * 0.9478673f + 0.0521327f))",
            "wrong_no_toe": "pow((v + K(0.055)) / K(1.055), K(2.4))",
        },
        Case("unit", ("f32", "f16"), uniform(0, 1)),
    ),
]

RMSNORM = Family(
    "rmsnorm",
    "FOR(i, r) { real s = 0; $sum; real k = $scale;"
    " FOR(j, c) { real v = X(i * c + j); PUT(i * c + j, $out); } }",
    {
        "sum": "FOR(j, c) s += X(i * c + j) * X(i * c + j)",
        "scale": "1 / sqrt(s / c + K(1e-5))",
        "out": "v * k * W(j)",
    },
    {
        "right_lanes": "real p[8] = {0}; FOR(j, c) p[j % 8] += X(i * c + j) * X(i * c + j);"
        " FOR(j, 8) s += p[j]",
        "right_llama": {"out": "R(v * k) * W(j)"},
        "wrong_tail": "FOR(j, c / 32 * 32) s += X(i * c + j) * X(i * c + j)",
        "wrong_epsilon": {"scale": "1 / (sqrt(s / c) + K(1e-5))"},
    },
    [Case("small", FLOATS, normal(0, 0.02), normal(1, 0.1), r=24, c=520)],
    {"x": "r * c", "w": "c", "y": "r * c"},
)

CROSS_ENTROPY = Family(
    "cross_entropy",
    "FOR(i, r) { real m = -INFINITY, s = 0; int t = AS(int, w)[i]; $sum; PUT(i, $loss); }",
    {
        "sum": "FOR(j, c) m = fmax(m, X(i * c + j)); FOR(j, c) s += exp(X(i * c + j) - m)",
        "loss": "t < 0 ? 0 : m + log(s) - X(i * c + t)",
    },
    {
        "right_online": "FOR(j, c) { real v = X(i * c + j), n = fmax(m, v);"
        " s = s * exp(m - n) + exp(v - n); m = n; }",
        "right_probability": {"loss": "t < 0 ? 0 : -log(exp(X(i * c + t) - m) / s)"},
        "wrong_no_rescale": "FOR(j, c) { real v = X(i * c + j); m = fmax(m, v); s += exp(v - m); }",
        "wrong_last_class": "FOR(j, c) m = fmax(m, X(i * c + j));"
        " FOR(j, c - 1) s += exp(X(i * c + j) - m)",
        "wrong_not_ignored": {"loss": "m + log(s) - X(i * c + (t < 0 ? 0 : t))"},
    },
    [Case("logits", ("f32", "bf16"), normal(0, 3), uniform(-1, 49), r=512, c=50)],
    {"x": "r * c", "w": {"count": "r", "type": "i32"}, "y": "r"},
)

ADAMW = Family(
    "adamw",
    "FOR(i, $n) { real g = X(i), p = Y(i), m = K(0.1) * g,"
    " v = K(0.999) * W(i) + K(0.001) * g * g; PUT(i, $next); }",
    {
        "next": "p - K(1e-3) * (m / K(0.65) / (sqrt(v / K(0.01)) + K(1e-8)) + K(0.01) * p)",
        "n": "c",
    },
    {
        "right_decay_first": "p * (1 - 1e-5f) - 1e-3f / 0.65f * (m / (sqrt(v) / 0.1f + 1e-8f))",
        "wrong_no_decay": "p - K(1e-3) * (m / K(0.65) / (sqrt(v / K(0.01)) + K(1e-8)))",
        "wrong_no_correction": "p - K(1e-3) * (m / (sqrt(v / K(0.01)) + K(1e-8)) + K(0.01) * p)",
        "wrong_tail": {"n": "c / 8 * 8"},
        "wrong_empty": {"n": "0"},
    },
    [
        Case("step", ("f32",), normal(0, 0.01), uniform(1e-7, 1e-6), c=8199),
        Case("step", ("bf16",), normal(0, 0.01), uniform(1e-7, 1e-6), 1, 8199, "wrong_no_decay"),
    ],
    {"x": "c", "w": "c", "y": {"count": "c", "role": "inout", "fill": normal(0, 0.02)}},
)

ATTENTION = Family(
    "causal_attention",
    "FOR(i, r) { real p[r], m = -INFINITY, s = 0; int n = $keys;"
    " FOR(j, n) { real d = 0; FOR(k, c) d += X(i * c + k) * W(j * c + k);"
    " p[j] = d * $scale; m = fmax(m, p[j]); }"
    " FOR(j, n) { p[j] = exp(p[j] - m); s += p[j]; }"
    " FOR(k, c) { real o = 0; FOR(j, n) o += $weight * W((r + j) * c + k); PUT(i * c + k, $out); }"
    " }",
    {"keys": "i + 1", "scale": "(1 / sqrt(K(c)))", "weight": "p[j] / s", "out": "o"},
    {
        "right_flash": {"weight": "R(p[j])", "out": "o / s"},
        "right_rounded_weights": {"weight": "R(p[j] / s)"},
        "wrong_block_edge": "i % 32 == 31 && i + 1 < r ? i + 2 : i + 1",
        "wrong_scale": {"scale": "(1 / sqrt(K(c + 2)))"},
    },
    [Case("head", FLOATS, normal(0, 1), normal(0, 1), r=96, c=30)],
    {"x": "r * c", "w": "2 * r * c", "y": "r * c"},
)

DISTANCES = Family(
    "distances",
    "FOR(i, r) FOR(j, r) { real d = 0, a = 0, b = 0, ab = 0;"
    " FOR(k, $n) { real u = X(i * c + k), v = W(j * c + k);"
    " d += (u - v) * (u - v); a += u * u; b += v * v; ab += u * v; } PUT(i * r + j, $out); }",
    {"out": "sqrt(d)", "n": "c"},
    {
        "right_expanded": "sqrt(fmax(a + b - 2 * ab, 0))",
        "wrong_last_feature": {"n": "c - 1"},
    },
    [Case("features", FLOATS, uniform(0, 1), uniform(0, 1), r=48, c=129)],
    {"x": "r * c", "w": "r * c", "y": "r * r"},
)

VARIANCE = Family(
    "running_variance",
    "FOR(j, c) { real mean = 0, q = 0; $moments; PUT(j, $out); }",
    {
        "moments": "FOR(i, r) mean += X(i * c + j); mean /= r;"
        " FOR(i, r) q += (X(i * c + j) - mean) * (X(i * c + j) - mean)",
        "out": "K(0.9) * Y(j) + K(0.1) * q / (r - 1)",
    },
    {
        "right_welford": "FOR(i, r) { real v = X(i * c + j), d = v - mean;"
        " mean += d / (i + 1); q += d * (v - mean); }",
        "right_squares": "FOR(i, r) { real v = X(i * c + j); mean += v; q += v * v; }"
        " q -= mean * mean / r",
        "wrong_biased": {"out": "K(0.9) * Y(j) + K(0.1) * q / r"},
    },
    [Case("batch", FLOATS, normal(3, 2), r=64, c=256)],
    {"x": "r * c", "y": {"count": "c", "role": "inout", "fill": uniform(0.5, 1.5)}},
)

POOL = Family(
    "max_pool",
    "FOR(i, c) { real m = $start; for (int k = $first; k <= i + 1; k++)"
    " if (k >= 0 && k < c) m = $larger; PUT(i, m); }",
    {"start": "-INFINITY", "first": "i - 1", "larger": "fmax(m, X(k))"},
    {
        "right_compare": {"start": "X(i)", "larger": "X(k) > m ? X(k) : m"},
        "wrong_zero_start": "0",
        "wrong_halo": {"first": "i % 1024 ? i - 1 : i"},
    },
    [Case("normal", ("f16",), normal(1, 1))],
)

GRAVITY = Family(
    "gravity",
    "FOR(i, c) FOR(k, 3) { real a = 0; $loop { real q = $soft;"
    " FOR(n, 3) q += (X(3 * j + n) - X(3 * i + n)) * (X(3 * j + n) - X(3 * i + n));"
    " a += W(j) * (X(3 * j + k) - X(3 * i + k)) * $inverse; } PUT(3 * i + k, a); }",
    {"inverse": "pow(q, K(-1.5))", "loop": "FOR(j, c)", "soft": "K(1e-4)"},
    {
        "right_root": "({ real s = 1 / sqrt(q); s * s * s; })",
        "right_backwards": {"loop": "for (int j = c - 1; j >= 0; j--)"},
        "wrong_softening": {"soft": "K(1e-8)"},
        "wrong_last_body": {"loop": "FOR(j, c - 1)"},
    },
    [Case("cloud", w=uniform(0.5, 1), c=200)],
    {"x": "3 * c", "w": "c", "y": "3 * c"},
)

FOURIER = Family(
    "fourier",
    "FOR(k, c) { real s = 0; FOR(j, c) s += X(j) * $window * cos($angle); PUT(k, s); }",
    {
        "angle": "K(2 * M_PI) * (j * k % c) / c",
        "window": "(K(0.5) - K(0.5) * cos(K(2 * M_PI) * j / c))",
    },
    {
        "right_sine_window": {"window": "pow(sin(K(M_PI) * j / c), K(2))"},
        "right_whole_angle": "K(2 * M_PI) * j * k / c",
        "wrong_symmetric_window": {"window": "(0.5f - 0.5f * cos(K(2 * M_PI) * j / (c - 1)))"},
        "wrong_short_pi": "K(2 * 3.14) * (j * k % c) / c",
    },
    [Case("noise", c=128), Case("offset", x=normal(100, 1), c=128)],
)

RECURRENCE = Family(
    "gated_recurrence",
    "FOR(i, r) { real h = 0; FOR(t, c) { real a = W(i * c + t), v = X(i * c + t);"
    " h = $next; PUT(i * c + t, h); } }",
    {"next": "a * h + (1 - a) * v"},
    {
        "right_lerp": "v + a * (h - v)",
        "wrong_chunk_reset": "(t % 256 ? a * h : 0) + (1 - a) * v",
    },
    [Case("slow", FLOATS, normal(0, 1), uniform(0.9, 0.99), r=8, c=600)],
    {"x": "r * c", "w": "r * c", "y": "r * c"},
)

SHORTEST = Family(
    "min_plus",
    "FOR(i, c) FOR(j, c) { real best = $none; $loop if (X(i * c + k) < 1 && W(k * c + j) < 1)"
    " best = fmin(best, X(i * c + k) + W(k * c + j) + $toll); PUT(i * c + j, best); }",
    {"loop": "FOR(k, c)", "none": "K(1e9)", "toll": "K(0.01)"},
    {
        "right_backwards": "for (int k = c - 1; k >= 0; k--)",
        "wrong_no_toll": {"toll": "0"},
    },
    [Case("sparse", ("f32", "bf16"), uniform(0, 12), uniform(0, 12), c=48)],
    {"x": "c * c", "w": "c * c", "y": "c * c"},
)

SMOOTH = Family(
    "jacobi",
    "real old[c]; FOR(i, c) old[i] = Y(i); for (int i = 1; i < c - 1; i++) PUT(i, $next);",
    {"next": "old[i] + K(0.1) * (old[i - 1] - 2 * old[i] + old[i + 1]) + K(1e-3) * X(i)"},
    {
        "right_weights": "0.8f * old[i] + 0.1f * (old[i - 1] + old[i + 1]) + 1e-3f * X(i)",
        "wrong_in_place": "0.8f * Y(i) + 0.1f * (Y(i - 1) + Y(i + 1)) + 1e-3f * X(i)",
        "wrong_no_source": "0.8f * old[i] + 0.1f * (old[i - 1] + old[i + 1])",
    },
    [Case("kelvin", c=4096)],
    {"x": "c", "y": {"count": "c", "role": "inout", "fill": normal(300, 1)}},
)

DEQUANTIZE = Family(
    "int4_gemv",
    "FOR(i, r) { real s = 0; FOR(j, c) { int q = AS(uint8_t, w)[(i * c + j) / 2] >> $shift & 15;"
    " s += X(j) * $weight; } PUT(i, s); }",
    {"weight": "((q - 8) * K(0.0123))", "shift": "j % 2 * 4"},
    {
        "right_rounded_weights": "R((q - 8) * K(0.0123))",
        "wrong_zero_point": "((q - 7) * K(0.0123))",
        "wrong_nibbles": {"shift": "(1 - j % 2) * 4"},
    },
    [Case("row", NARROW, normal(0, 1), r=128, c=1024)],
    {"x": "c", "w": {"count": "r * c / 2", "type": "u8"}, "y": "r"},
)

QUANTIZE = Family(
    "quantize",
    "FOR(i, r) { real m = 0; FOR(j, c) m = fmax(m, $size);"
    " FOR(j, c) { real v = X(i * c + j); AS(int8_t, y)[i * c + j] = $level; } }",
    {"level": "rint(v / (m / 127))", "size": "fabs(X(i * c + j))"},
    {
        "right_reciprocal": "rint(v * (127 / m))",
        "wrong_truncate": "(int)(v * (127 / m))",
    },
    [Case("rows", ("f32", "bf16"), normal(0, 1), r=64, c=512)],
    {"x": "r * c", "y": {"count": "r * c", "type": "i8"}},
)

BLEND = Family(
    "alpha_blend",
    "FOR(i, c) { int a = AS(uint8_t, w)[i],"
    " t = a * AS(uint8_t, x)[i] + (255 - a) * AS(uint8_t, y)[i]; AS(uint8_t, y)[i] = $out; }",
    {"out": "(t + 127) / 255"},
    {
        "right_shifts": "(t + 128 + ((t + 128) >> 8)) >> 8",
        "right_float": "lrintf(t / 255.0f)",
        "wrong_256": "(t + 128) >> 8",
    },
    [Case("bytes")],
    {
        "x": {"count": "c", "type": "u8"},
        "w": {"count": "c", "type": "u8"},
        "y": {"count": "c", "type": "u8", "role": "inout"},
    },
)

SEARCH = Family(
    "bucketize",
    "FOR(i, c) { int v = AS(int, x)[i], n = 0; $search; AS(int, y)[i] = n; }",
    {"search": "FOR(k, r) n += AS(int, w)[k] < v"},
    {
        "right_bisect": "for (int end = r; n < end;) { int k = (n + end) / 2;"
        " if (AS(int, w)[k] < v) n = k + 1; else end = k; }",
        "wrong_upper_bound": "FOR(k, r) n += AS(int, w)[k] <= v",
    },
    [Case("edges", x=uniform(0, 64000), w={"kind": "ramp", "start": 0, "step": 500}, r=128)],
    {
        "x": {"count": "c", "type": "i32"},
        "w": {"count": "r", "type": "i32"},
        "y": {"count": "c", "type": "i32"},
    },
)

FAMILIES = [
    *MAPS,
    *(RMSNORM, CROSS_ENTROPY, ADAMW, ATTENTION, DISTANCES, VARIANCE, POOL, GRAVITY, FOURIER),
    *(RECURRENCE, SHORTEST, SMOOTH, DEQUANTIZE, QUANTIZE, BLEND, SEARCH),
]


def labelled_problems() -> list[Problem]:
    return problems(FAMILIES)
