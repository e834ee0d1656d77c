"""Sampling, warm-up and calls into a shared object, on the cpu. No test needs a quiet machine."""

import re

import numpy as np
import pytest

from support import build_c
from support.cases import N, buffer, call, check, upload, warning_codes

OUT = [buffer("out", "i32", "out", 1)]


def spinner(us, step_us=0, period=1, status=0):
    return call(
        "spin",
        "state",
        "out",
        {"i32": us},
        {"i32": step_us},
        {"i32": period},
        setup={"call": "open_counter", "args": ["state", {"i32": status}], "returns": "status"},
        teardown={"call": "close_counter", "args": ["state"]},
    )


def spin(daemon, *shape, **request):
    upload(daemon, {"spin": spinner(*shape)}, buffers=OUT, bytes="1000 * n", flops="5000 * n")
    return daemon.run(kernel="case/spin", **request)


def test_the_summary_is_that_of_the_stored_samples(daemon):
    run = spin(daemon, 100, 10, 7, iterations=57)
    result = run["results"][0]
    samples = np.array(daemon.get(f"/runs/{run['id']}/samples").expect(200)["results"][0]["wall"])
    timing = result["timings"]["wall"]
    expected = {
        "count": 57,
        "estimate_ns": np.sort(samples)[5:-5].mean(),
        "mean_ns": samples.mean(),
        "stddev_ns": samples.std(ddof=1),
        "min_ns": samples.min(),
        "max_ns": samples.max(),
        **{f"p{p}_ns": np.percentile(samples, p) for p in (50, 95, 99)},
    }
    assert {key: timing[key] for key in expected} == pytest.approx(expected)
    assert timing["ci_low_ns"] < timing["estimate_ns"] < timing["ci_high_ns"]
    assert 0 < timing["floor_ns"] < 100_000 <= timing["min_ns"]
    assert result["clock"] == "wall"
    assert result["gbps"] == pytest.approx(1e6 / timing["estimate_ns"])
    assert result["tflops"] == pytest.approx(5e3 / timing["estimate_ns"])


def test_iterations_and_warmup_are_exact(daemon):
    def launches(**request):
        result = spin(daemon, 1, **request)["results"][0]
        assert result["timings"]["wall"]["count"] == request["iterations"]
        assert result["timings"]["wall"]["warmup"] == request["warmup"]
        return int(re.search(r"launches: (\d+)", result["log"])[1])

    # The checks make 4, and at most 48 among the timed ones. One that is slow is followed by more.
    assert 4 + 1 < min(launches(iterations=1, warmup=0) for _ in range(5)) <= 52 + 1
    assert 4 + 330 < min(launches(iterations=200, warmup=130) for _ in range(5)) <= 52 + 330


def test_sampling_stops_at_the_precision(daemon):
    result = spin(daemon, 200, precision=0.2, budget_s=20)["results"][0]
    timing = result["timings"]["wall"]
    assert timing["count"] >= 30
    assert timing["ci_high_ns"] <= 1.2 * timing["estimate_ns"]
    assert "precision_not_reached" not in warning_codes(result)


def test_sampling_stops_at_the_budget_and_says_so(daemon):
    result = spin(daemon, 1000, 100, 1000, precision=0.0001, budget_s=0.1)["results"][0]
    assert 3 <= result["timings"]["wall"]["count"] <= 100
    assert "precision_not_reached" in warning_codes(result)


def test_drift_is_flagged(daemon):
    """The launches are so short that the scheduler interrupts few of them."""
    run = spin(daemon, 1, 1, 1000, iterations=90, warmup=0, cache="hot")
    assert "drift" in warning_codes(run["results"][0])


def test_a_failed_setup_is_an_error_and_skips_the_teardown(daemon):
    result = check(daemon, {"spin": spinner(1, status=13)}, buffers=OUT)["spin"]
    assert (result["status"], result["message"]) == ("error", "open_counter returned status 13")
    assert "log" not in result


def test_a_wrong_function_name_lists_the_exports(daemon):
    results = check(daemon, {"typo": call("spinn"), "from_libc": call("abort")}, buffers=OUT)
    assert {result["status"] for result in results.values()} == {"error"}
    assert 'did you mean "spin"' in results["typo"]["message"]
    assert "sum_in_double" in results["from_libc"]["message"]


def test_a_scalar_that_does_not_fit_is_refused_before_the_call(daemon):
    result = check(daemon, {"wide": call("calls_its_own", "out", N)}, 1 << 31, buffers=OUT)["wide"]
    assert '"n" is 2147483648, which does not fit in i32' in result["message"]
    assert "log" not in result


def test_a_plugin_calls_its_own_function_and_not_the_c_library_s(daemon):
    result = check(daemon, {"own": call("calls_its_own", "out", {"i32": 1})}, buffers=OUT)["own"]
    assert result["log"].startswith("got 102\n")


def test_two_versions_keep_their_template_statics_apart(daemon):
    source = """
    extern "C" int printf(const char *, ...);
    template <int> struct Holder { static int value; };
    template <int I> int Holder<I>::value = VERSION;
    extern "C" void show(int *out) { printf("version %d\\n", *out = Holder<0>::value); }
    """
    manifest = {
        "name": "versions",
        "problems": [{"name": "versions", "buffers": OUT}],
        "variants": [{"problem": "versions", "name": "show", **call("show", "out")}],
    }
    kernels = []
    for version in (1, 2):
        library = build_c(f"#define VERSION {version}\n{source}", language="c++")
        kernels.append("versions/show@" + daemon.upload(library, manifest)["id"])
    results = daemon.run(kernel=kernels, iterations=1)["results"]
    assert [result["log"].splitlines()[-1] for result in results] == ["version 1", "version 2"]


def test_buffers_beyond_the_host_s_memory_are_refused(daemon):
    variants = {"any": call("double_in_place", "y", {"i32": 0})}
    result = check(daemon, variants, 1 << 37, buffers=[buffer("y", "f32", "inout")])["any"]
    assert result["status"] == "error"
    assert "MB that are available" in result["message"]
