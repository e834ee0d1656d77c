"""What a check says: where the errors lie, how a right kernel can pass, and when a pass is weak."""

import os

import pytest

from support import cases, doubling, faults
from support.busy import busy_core
from support.cases import N, buffer, call, warning_codes

X_TO_Y = [buffer("x", "f32", "in"), buffer("y", "f32", "out")]


def check(daemon, variants, n=4096, buffers=X_TO_Y, **problem):
    return cases.check(daemon, variants, n, source="verdicts.c", buffers=buffers, **problem)


def spoil(error=0.0, first=0, width=1, period=1, grows=0):
    numbers = [{"i32": number} for number in (first, width, period)]
    return call("spoil", "x", "y", N, *numbers, {"f32": error}, {"i32": grows})


def scale(factor, offset=0, n="n"):
    return call("scale", "x", "y", {"i32": n}, {"f32": factor}, {"f32": offset})


def weakness(result):
    assert result["status"] == "ok", result
    return "".join(each["message"] for each in result["warnings"] if each["code"] == "weak_check")


def test_a_bug_is_located_and_gets_no_advice(shared_daemon):
    places = {
        "in the last 3 elements": spoil(0.001, first=3997),
        "in the first 10 elements": spoil(0.001, width=10, period=4000),
        "at the last element": spoil(0.001, first=3999),
        "in row 7 of 40, taking rows of 100": spoil(0.001, first=700, width=100, period=4000),
        "at offset 99 of every 100": spoil(0.001, first=99, period=100),
        "at offsets 0 and 255 of every 256": spoil(0.001, first=255, width=2, period=256),
        "between [1010] and [1039]": spoil(0.001, first=1010, width=30, period=4000),
        "throughout": spoil(0.5),
    }
    variants = {"truth": spoil()} | {f"v{i}": each for i, each in enumerate(places.values())}
    results = check(shared_daemon, variants, params={"n": 4000, "columns": 100})
    found = [results[f"v{i}"]["verification"] for i in range(len(places))]
    assert [each["where"] for each in found] == list(places)
    assert not any("advice" in each for each in found)
    assert not any("tolerance" in result.get("message", "") for result in results.values())
    assert found[-1]["largest_error"] == pytest.approx(0.5, rel=0.01)
    assert "they lie in the last 3 elements; the largest error is" in results["v0"]["message"]


def test_advice_covers_the_worst_element_and_marks_the_variant_as_looser(shared_daemon):
    variants = {"truth": spoil(), "rough": spoil(0.003, grows=1)}
    advice = check(shared_daemon, variants)["rough"]["verification"]["advice"]
    assert 0.002 < advice["relative"] < 0.005
    variants["unadvised"] = variants["rough"]
    variants["rough"] = {**variants["rough"], "tolerance": advice}
    variants["strict"] = {**spoil(), "tolerance": {"relative": 0}}
    results = check(shared_daemon, variants)
    assert results["rough"]["ranking"]["looser_tolerance"]
    assert "looser_tolerance" in warning_codes(results["rough"])
    assert "looser_tolerance" not in results["strict"]["ranking"]
    faults.assert_caught(results["unadvised"], "mismatch")


def test_a_small_error_of_one_sign_is_called_a_likely_bug(shared_daemon):
    results = check(shared_daemon, {"truth": scale(3), "far": scale(3.001), "near": scale(3.00001)})
    assert "lean one way, which suggests a bug" in results["far"]["message"]
    assert "nearly all lean one way, by 3.3e-06" in weakness(results["near"])


def gate(daemon, baseline, candidate):
    run = daemon.run(
        kind="gate",
        baseline=f"case/{baseline}",
        candidate=f"case/{candidate}",
        threshold=0.99,
        budget_s=0.05,
    )
    return run, run["cases"][0]


def test_in_a_gate_the_baselines_tolerance_holds(shared_daemon):
    rough, loose = spoil(0.003, grows=1), {"tolerance": {"relative": 0.01}}
    variants = {"truth": spoil(), "rough": rough, "excused": rough | loose}
    cases.upload(shared_daemon, variants, source="verdicts.c", buffers=X_TO_Y)
    run, case = gate(shared_daemon, "truth", "excused")
    assert run["verdict"] == "fail"
    assert "on the baseline's variant" in case["message"]
    assert gate(shared_daemon, "excused", "rough")[0]["counts"] == {"ok": 1}


@pytest.mark.parametrize("report", ["markdown", "junit", "csv"])
def test_a_gate_says_that_its_check_is_weak(shared_daemon, report):
    cases.upload(
        shared_daemon, {"truth": scale(0), "same": scale(0)}, source="verdicts.c", buffers=X_TO_Y
    )
    run, case = gate(shared_daemon, "truth", "same")
    assert "the check is weak in 1 of 1 cases" in run["message"]
    assert case["weak_check"] and "the check is weak" in case["message"]
    text = shared_daemon.get(f"/runs/{run['id']}?format={report}").expect(200)
    assert "weak_check" in text


@pytest.mark.parametrize(
    ("truth", "fill", "tolerance", "words"),
    [
        (scale(-0.0), None, None, "writes only zeros"),
        (scale(0.001), None, {"absolute": 0.01}, "writes only zeros"),
        (scale(1.001), None, {"relative": 0.01}, "copies an input"),
        (scale(1e-6, 5), None, None, "writes one constant"),
        (scale(2, 5000), "ramp", {"relative": 0.001}, "is off by one element"),
        (scale(2), None, None, ""),
        (scale(1), None, None, ""),
    ],
)
def test_a_weak_check_names_what_would_slip_through(shared_daemon, truth, fill, tolerance, words):
    buffers = [buffer("x", "f32", "in", fill=fill), buffer("y", "f32", "out", tolerance=tolerance)]
    said = weakness(check(shared_daemon, {"truth": truth, "same": truth}, buffers=buffers)["same"])
    assert words in said and bool(said) == bool(words)


def test_an_update_is_judged_by_its_change(shared_daemon):
    rates = {"truth": 2e-7, "same": 2e-7, "idle": 0}
    variants = {name: call("step", "x", "y", N, {"f32": rate}) for name, rate in rates.items()}
    buffers = [buffer("x", "f32", "in"), buffer("y", "f32", "inout", fill={"min": 1, "max": 2})]
    results = check(shared_daemon, variants, buffers=buffers)
    assert results["same"]["status"] == "ok"
    assert "did not change as they should have" in results["idle"]["message"]
    assert "advice" not in results["idle"]["verification"]
    written = check(shared_daemon, variants, buffers=buffers, tolerance={"relative": 1e-5})
    assert 'does nothing to "y"' in weakness(written["idle"])


def test_a_nan_from_scratch_is_traced_though_other_errors_remain(shared_daemon):
    lazy = call("imprecise_with_scratch", "x", "y", "t", N, buffers=[buffer("t", "f32", "scratch")])
    results = check(shared_daemon, {"truth": scale(1), "lazy": lazy})
    faults.assert_caught(results["lazy"], "scratch_dependence")


def test_an_integer_output_may_be_off_by_its_absolute_tolerance(shared_daemon):
    roundings = {"truth": 0, "near": 1, "far": 5}
    variants = {name: call("third", "x", "y", N, {"i32": by}) for name, by in roundings.items()}
    buffers = [buffer("x", "u8", "in"), buffer("y", "u8", "out")]
    exact = check(shared_daemon, variants, buffers=buffers, tolerance={"absolute": 9})
    assert '{"absolute": 1} on the buffer "y"' in exact["near"]["message"]
    assert "advice" not in exact["far"]["verification"]
    buffers[1]["tolerance"] = exact["near"]["verification"]["advice"]
    results = check(shared_daemon, variants, buffers=buffers)
    assert [results[name]["status"] for name in ("near", "far")] == ["ok", "wrong_result"]


def test_advice_for_one_integer_output_mentions_the_others_that_need_it(shared_daemon):
    def both(by):
        calls = [call("third", "x", output, N, {"i32": by}) for output in "yz"]
        return calls[0] | {"steps": [each["steps"][0] for each in calls]}

    buffers = [buffer("x", "u8", "in"), buffer("y", "u8", "out"), buffer("z", "u8", "out")]
    results = check(shared_daemon, {"truth": both(0), "near": both(1)}, buffers=buffers)
    assert '"y" and the other integer outputs' in results["near"]["message"]


@pytest.mark.parametrize(("kind", "size"), [("u8", 1), ("bf16", 2), ("i32", 4), ("f64", 8)])
def test_an_output_in_any_order_is_compared_sorted(shared_daemon, kind, size):
    variants = {
        name: call("reverse", "x", "y", N, {"i32": size}, {"i32": backwards})
        for name, backwards in [("truth", 0), ("backwards", 1)]
    }
    for order, status in [("fixed", "wrong_result"), ("any", "ok")]:
        buffers = [buffer("x", kind, "in"), buffer("y", kind, "out", order=order)]
        assert check(shared_daemon, variants, 999, buffers)["backwards"]["status"] == status


def test_ties_in_an_argmax_are_named_with_a_way_that_works(shared_daemon):
    variants = {
        name: call("argmax", "x", "y", "top", N, {"i32": 100}, {"i32": last})
        for name, last in [("truth", 0), ("last", 1)]
    }
    values = [buffer("x", "f32", "in", "100 * n", fill={"step": 0.02}), buffer("top", "f32", "out")]
    result = check(shared_daemon, variants, 50, [*values, buffer("y", "i32", "out")])["last"]
    assert "these are ties" in result["message"] and "advice" not in result["verification"]
    result = check(shared_daemon, variants, 50, [*values, buffer("y", "i32", "scratch")])["last"]
    assert result["status"] == "ok"


def test_padding_that_is_never_written_is_shown_a_way_that_works(shared_daemon):
    variants = dict.fromkeys(["truth", "same"], scale(2, n="n - 8"))
    assert 'inout with "fill": "zeros"' in check(shared_daemon, variants)["same"]["message"]
    buffers = [X_TO_Y[0], buffer("y", "f32", "inout", fill="zeros")]
    assert weakness(check(shared_daemon, variants, buffers=buffers)["same"]) == ""


@pytest.mark.parametrize("period", [2, 15])
@pytest.mark.parametrize("has_truth", [True, False])
def test_a_variant_that_works_now_and_then_always_fails(shared_daemon, period, has_truth):
    variants = {"seldom": call("seldom", "x", "y", N, {"i32": period})}
    cases.upload(
        shared_daemon,
        variants | ({"truth": scale(1)} if has_truth else {}),
        40000,
        "verdicts.c",
        buffers=X_TO_Y,
    )
    for iterations in range(1, 7):
        result = shared_daemon.result(kernel="case/seldom", iterations=iterations, warmup=0)
        faults.assert_caught(result, "replayed")
        assert "chosen at random among the timed ones" in result["message"]


def packed(function):
    return call(
        function,
        "state",
        "x",
        "y",
        N,
        setup={"call": "pack", "args": ["state", "w", N]},
        teardown={"call": "unpack", "args": ["state"]},
    )


@pytest.mark.parametrize("role", ["in", "inout"])
def test_setup_is_run_again_for_new_inputs(shared_daemon, role):
    variants = {"truth": packed("multiply"), "packed": packed("multiply_in_float")}
    result = check(shared_daemon, variants, 1 << 16, [buffer("w", "f32", role), *X_TO_Y])["packed"]
    assert result["verification"]["status"] == "passed"
    assert "untimed_work" not in warning_codes(result)
    assert gate(shared_daemon, "truth", "packed")[0]["counts"] == {"ok": 1}


def test_a_setup_that_could_do_all_the_work_is_pointed_out(shared_daemon):
    buffers = [buffer("w", "f32", "in"), buffer("x", "f32", "in", fill="ramp"), X_TO_Y[1]]
    results = check(
        shared_daemon, dict.fromkeys(["truth", "same"], packed("multiply")), 99, buffers
    )
    assert "untimed_work" in warning_codes(results["same"])


# The variant keeps to one core. Its first launch on new inputs does DELAY.
DELAYED = """
    static int last;
    if (spin_us && last != x[0] + 1000 * x[1]) {
        cpu_set_t own;
        last = x[0] + 1000 * x[1];
        CPU_ZERO(&own);
        CPU_SET(CORE, &own);
        sched_setaffinity(0, sizeof own, &own);
        DELAY;
    }
"""
DELAYS = """
#include <pthread.h>
#include <sched.h>
static void give_way(void)
{
    for (long end = now_us() + 100000; now_us() < end;)
        sched_yield();
}
static _Atomic int working;
static void *work(void *unused)
{
    for (struct timespec used = {0}; used.tv_nsec < 200000000;)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    working = 0;
    return unused;
}
static void give_way_to_own_thread(void)
{
    pthread_t own;
    working = 1;
    pthread_create(&own, NULL, work, NULL);
    pthread_detach(own);
    while (working)
        sched_yield();
}
"""
CORE = max(os.sched_getaffinity(0))


def delayed_result(daemon, delay):
    library = doubling.library_with(DELAYED, f"-DDELAY={delay}", f"-DCORE={CORE}", helpers=DELAYS)
    daemon.upload(library, doubling.manifest(doubling.variant("delayed", spin_us=2000)))
    return daemon.result(kernel="twice/delayed", iterations=10, timeout_s=120)


def test_another_programs_time_is_not_taken_for_work_on_new_inputs(daemon):
    with busy_core(CORE):
        result = delayed_result(daemon, "give_way()")
    assert result["status"] == "ok", result


@pytest.mark.parametrize("delay", ["usleep(300000)", "give_way_to_own_thread()"])
def test_a_variants_own_delay_on_new_inputs_counts_against_it(daemon, delay):
    result = delayed_result(daemon, delay)
    assert result["status"] == "wrong_result", result
