"""Kernels that try the limits of probing the reference, and of the advice after a failure."""

import pytest

from corpus.family import NARROW, Case, Family, normal, problems, uniform
from corpus.judge import judge

UPDATED = {"count": "c", "role": "inout", "fill": uniform(1, 2)}
COUNTS = {"count": "64", "type": "i32", "role": "inout", "fill": "zeros"}

TABLE = Family(
    "table",
    "FOR(i, c) { real v = X(i) * (r - 1); int k = (int)v; real f = v - k; PUT(i, $value); }",
    {"value": "W(k) * (1 - f) + W(k + 1) * f"},
    {"right_by_steps": "R(W(k) * (1 - f)) + R(W(k + 1) * f)"},
    [Case("unit", NARROW, x=uniform(0, 0.996), r=4096)],
    {"x": "c", "w": "r", "y": "c"},
)
MASKED_BYTES = Family(
    "masked",
    "FOR(i, c) { real v = AS(int8_t, x)[i] * K(0.001) + W(i); PUT(i, $value); }",
    {"value": "v"},
    {"wrong_tail": "i > c - 16 && W(i) == 0 ? 5000 : v"},
    [Case("bytes", w=uniform(-1e9, 0, step=1e9))],
    {"x": {"count": "c", "type": "i8"}, "w": "c", "y": "c"},
)
WIDE_ANGLES = Family(
    "sine",
    "FOR(i, c) { real v = X(i); store(y, i, $value, BF16); }",
    {"value": "sin(v)"},
    {"right_float": {}, "wrong_tail": "sin(v) * (i < c - 3 ? 1 : 0.9f)"},
    [Case("far", x=uniform(100, 200))],
    {"x": "c", "y": {"count": "c", "type": "bf16"}},
)
MANY_STEPS = Family(
    "decay",
    "FOR(i, c) { real p = Y(i); FOR(t, $steps) p = p * K(0.9999) + K(1e-5) * X(i); PUT(i, p); }",
    {"steps": "r"},
    {"right_float": {}, "wrong_empty": "0", "wrong_short": "r * 2 / 3"},
    [Case("long", r=100)],
    {"x": "c", "y": UPDATED},
)
HISTOGRAM = Family(
    "histogram",
    "FOR(i, $count) AS(int, y)[(int)(X(i) * 64) & 63]++;",
    {"count": "c"},
    {"wrong_tail": "c - 5"},
    [Case("even", x=uniform(0, 1))],
    {"x": "c", "y": COUNTS},
)
FLAGS = Family(
    "flags",
    "FOR(i, c) AS(uint8_t, y)[i] = $value;",
    {"value": "X(i) > W(i)"},
    {"wrong_sign": "fabs(X(i)) > W(i)"},
    [Case("even")],
    {"x": "c", "w": "c", "y": {"count": "c", "type": "u8"}},
)
ONE_PIXEL = Family(
    "pixel",
    "FOR(i, c) AS(int8_t, y)[i] = (int)(X(i) * 20) + $more;",
    {"more": "0"},
    {"right_other_way": "(i == 1234)"},
    [Case("one", x=normal(0, 1))],
    {"x": "c", "y": {"count": "c", "type": "i8"}},
)
CROWDED = Family(
    "crowded",
    "FOR(i, c) PUT(i, X($from) + 1000.0 * W(0));",
    {"from": "i"},
    {"right_reversed": "c - 1 - i", "wrong_repeat": "i ?: 1"},
    [Case("close", w=uniform(1, 2))],
    {"x": "c", "w": "c", "y": {"count": "c", "order": "any"}},
)
LONG_ROWS = Family(
    "rms",
    "FOR(j, r) { real s = 0; FOR(i, $terms) s += X(j * c + i) * X(j * c + i);"
    "s = 1 / sqrt(s / ($terms)); FOR(i, c) PUT(j * c + i, X(j * c + i) * $scale); }",
    {"terms": "c", "scale": "s"},
    {"right_float": {}, "right_rounded": {"scale": "R(s)"}, "wrong_half": "c / 2"},
    # Two rows can lean one way with the first inputs, and the other way with fresh ones.
    [Case("long", ("bf16",), r=64, c=8192), Case("two", ("bf16",), r=2, c=8192)],
)
EXPECTED = [
    (LONG_ROWS, {"right_float": "passed", "right_rounded": "passed", "wrong_half": "warned"}),
    (TABLE, {"right_by_steps": "passed"}),
    (MASKED_BYTES, {"wrong_tail": "warned"}),
    (WIDE_ANGLES, {"right_float": "passed", "wrong_tail": "failed"}),
    (MANY_STEPS, {"right_float": "warned", "wrong_empty": "failed", "wrong_short": "failed"}),
    (HISTOGRAM, {"wrong_tail": "failed"}),
    (FLAGS, {"wrong_sign": "failed"}),
    (ONE_PIXEL, {"right_other_way": "advised"}),
    (CROWDED, {"right_reversed": "passed", "wrong_repeat": "warned"}),
]


@pytest.mark.parametrize(("family", "verdicts"), EXPECTED, ids=[each.name for each, _ in EXPECTED])
def test_each_verdict_is_right_and_a_bug_gets_no_advice(shared_daemon, family, verdicts):
    for problem in problems([family]):
        outcomes = judge(shared_daemon, problem)
        assert {each.kernel.split("/")[1]: each.verdict for each in outcomes} == verdicts, outcomes
        for outcome in outcomes:
            assert outcome.right or not outcome.has_advice, outcome
            assert "ties" not in outcome.message
