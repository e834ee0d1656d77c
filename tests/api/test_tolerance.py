"""How near the truth a result must be, and what a pass is worth."""

import json

import pytest

from support import build_c, faults
from support.cases import (
    N,
    buffer,
    call,
    check,
    exponential,
    exponential_buffers,
    upload,
    warning_codes,
)


def float_sum(lanes, dropped=0):
    return call("sum_in_float", "x", "total", N, {"i32": lanes}, {"i32": dropped})


def sum_buffers(**fill):
    return [buffer("x", "f32", "in", fill=fill or None), buffer("total", "f32", "out", 1)]


@pytest.mark.parametrize("n", [3, 1000, 1 << 22])
@pytest.mark.parametrize("fill", [{}, {"min": 0, "max": 1}, {"kind": "normal", "stddev": 1e-20}])
def test_a_sum_in_another_order_passes_for_any_seed(daemon, n, fill):
    variants = {
        "truth": call("sum_in_double", "x", "total", N),
        "serial": float_sum(1),
        "lanes": float_sum(64),
    }
    upload(daemon, variants, n, buffers=sum_buffers(**fill))
    for seed in range(4):
        run = daemon.run(kernel=["case/serial", "case/lanes"], iterations=1, warmup=0, seed=seed)
        assert [result["verification"]["status"] for result in run["results"]] == ["passed"] * 2


def test_a_stepped_fill_shows_one_dropped_term_in_a_million(daemon):
    variants = {
        "truth": call("sum_in_double", "x", "total", N),
        "serial": float_sum(1),
        "drops": float_sum(8, dropped=1),
    }
    results = check(
        daemon, variants, 1 << 20, buffers=sum_buffers(step=1 / 64), tolerance={"relative": 0}
    )
    assert results["serial"]["status"] == "ok"
    faults.assert_caught(results["drops"], "mismatch")


@pytest.mark.parametrize("high", [-40, 0], ids=["all tiny", "some tiny"])
def test_zeros_for_tiny_values_are_caught(daemon, high):
    variants = {"truth": exponential(), "flushes": exponential(flushed_below=1e-12)}
    results = check(daemon, variants, buffers=exponential_buffers(-60, high))
    faults.assert_caught(results["flushes"], "zeros", {"actual": "0"})


@pytest.mark.parametrize(
    ("tolerance", "factor", "status"),
    [
        (None, 1 + 1e-6, "ok"),
        (None, 1 + 1e-3, "wrong_result"),
        ({"relative": 1e-3}, 1 + 1e-3, "ok"),
        ({"relative": 0}, 1 + 1e-6, "wrong_result"),
        ({"relative": 0, "absolute": 0.01}, 1 + 1e-3, "ok"),
    ],
)
def test_the_manifest_sets_the_tolerance(daemon, tolerance, factor, status):
    variants = {"truth": exponential(), "off": exponential(factor=factor)}
    results = check(daemon, variants, buffers=exponential_buffers(-1, 1, tolerance=tolerance))
    assert results["off"]["status"] == status


def test_large_outputs_excuse_no_error_in_small_ones(daemon):
    variants = {
        name: call("mask", "x", "y", N, {"f32": error})
        for name, error in [("truth", 0), ("rounded", 1e-7), ("off", 0.001)]
    }
    results = check(daemon, variants, 1 << 16, buffers=exponential_buffers(-1, 1))
    assert results["rounded"]["status"] == "ok"
    assert "weak_check" not in warning_codes(results["rounded"])
    faults.assert_caught(results["off"], "mismatch")


def test_an_activation_that_cancels_in_its_tail_passes(daemon):
    variants = {
        name: call("gelu", "x", "y", N, {"i32": in_double})
        for name, in_double in [("truth", 1), ("in_float", 0)]
    }
    results = check(daemon, variants, 1 << 16, buffers=exponential_buffers(-5, 5))
    assert results["in_float"]["verification"]["status"] == "passed"


def test_a_near_miss_names_the_tolerance_that_would_pass(daemon):
    variants = {"truth": call("sum_in_double", "x", "total", N), "serial": float_sum(1)}
    buffers = sum_buffers(kind="constant", value=0.1)
    missed = check(daemon, variants, 1 << 16, buffers=buffers)["serial"]
    advice = missed["verification"]["advice"]
    assert f'set "tolerance": {json.dumps(advice)} on this variant' in missed["message"]
    variants["serial"]["tolerance"] = advice
    passed = check(daemon, variants, 1 << 16, buffers=buffers)
    assert (missed["status"], passed["serial"]["status"]) == ("wrong_result", "ok")


def least(function, kind, fill):
    variants = {
        name: call(function, "x", "y", {"i32": count}, {"i32": afresh})
        for name, count, afresh in [("truth", "n", 1), ("stale", "n", 0), ("part", "n / 2", 1)]
    }
    return variants, [buffer("x", kind, "in", fill=fill), buffer("y", kind, "out", 1)]


@pytest.mark.parametrize(("function", "kind"), [("least_float", "f32"), ("least_unsigned", "u32")])
def test_a_minimum_into_an_uncleared_output_is_caught(daemon, function, kind):
    variants, buffers = least(function, kind, {"min": 1, "max": 1000})
    result = check(daemon, variants, buffers=buffers)["stale"]
    assert result["status"] == "wrong_result"
    assert "clear it with a memset step" in result["message"]


@pytest.mark.parametrize(
    ("function", "kind", "fill", "code"),
    [
        ("least_float", "f32", None, "weak_check"),
        ("least_unsigned", "u32", None, "weak_check"),
        ("least_float", "f32", "ramp", "fixed_inputs"),
    ],
)
def test_a_check_that_cannot_tell_inputs_apart_says_so(daemon, function, kind, fill, code):
    variants, buffers = least(function, kind, fill)
    result = check(daemon, variants, 1 << 20, buffers=buffers)["part"]
    assert code in warning_codes(result)


FLUSHES_TO_ZERO = """
#include <stdint.h>
__attribute__((constructor)) static void as_fast_math_does(void)
{
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}
void scale(const float *x, float *y, int n, float by)
{
    for (int i = 0; i < n; i++)
        y[i] = x[i] * by;
}
"""


def test_a_plugins_floating_point_mode_is_its_own(daemon):
    plain = FLUSHES_TO_ZERO.replace("constructor", "unused")
    step = call("scale", "x", "y", N, {"f32": 0.5})
    problem = {"name": "tiny", "params": {"n": 100}, "reference": "truth"}
    problem["buffers"] = exponential_buffers(1e-39, 1e-38)
    variants = [{"problem": "tiny", "name": name, **step} for name in ("truth", "plain", "flushes")]
    daemon.upload(build_c(plain), {"name": "a", "problems": [problem], "variants": variants[:2]})
    daemon.upload(build_c(FLUSHES_TO_ZERO), {"name": "b", "variants": variants[2:]})
    run = daemon.run(kernel=["tiny/flushes", "tiny/plain"], params={"n": [100, 101]}, iterations=1)
    assert [result["status"] for result in run["results"]] == ["wrong_result", "ok"] * 2


def test_results_checked_against_different_references_say_so(daemon):
    plugins = []
    for factor in (2, 3):
        variants = dict.fromkeys(["truth", "same"], exponential(factor=factor))
        plugins.append(upload(daemon, variants, buffers=exponential_buffers(-1, 1)))
    results = daemon.run(kernel=[f"case/same@{id}" for id in plugins], iterations=1)["results"]
    assert [result["verification"]["reference_plugin"] for result in results] == plugins
    assert all("references_differ" in warning_codes(result) for result in results)


def test_a_finite_value_for_an_infinite_one_is_wrong(daemon):
    variants = {"truth": exponential(factor=1e300), "finite": exponential()}
    results = check(daemon, variants, buffers=exponential_buffers(-1, 1))
    assert results["truth"]["status"] == "ok"
    faults.assert_caught(results["finite"], "mismatch", {"expected": "inf"})


def test_integers_are_exact_in_all_64_bits(daemon):
    big = 1 << 60
    variants = {
        name: call("add_wide", "x", "y", N, {"i64": str(addend)})
        for name, addend in [("truth", big), ("off", big + 1)]
    }
    buffers = [buffer("x", "i64", "in", fill="ramp"), buffer("y", "i64", "out")]
    details = {"mismatches": 1000, "expected": str(big), "actual": str(big + 1)}
    faults.assert_caught(check(daemon, variants, buffers=buffers)["off"], "mismatch", details)
