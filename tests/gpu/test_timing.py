"""What the two clocks read, held to kernels whose duration is known."""

import json

import pytest

from support import Daemon
from support.cases import buffer, warning_codes
from support.doubling import until
from support.gpu_plugins import (
    SLOWER_LAUNCHERS,
    copies_around_sticky_ones,
    launch,
    nesting_launchers,
    run_launchers,
    upload_launchers,
    upload_module,
)

US = 200
TIMER_WARNINGS = {"synchronises", "side_stream"}


@pytest.fixture(scope="module")
def untraced_daemon(gpu_daemon):
    with Daemon(env={"KGAUGE_CUPTI": "/no/such/libcupti.so"}) as daemon:
        yield daemon


@pytest.fixture(params=["traced", "untraced"])
def either_daemon(request):
    return request.getfixturevalue("gpu_daemon" if request.param == "traced" else "untraced_daemon")


def gpu_us(result):
    return result["timings"]["gpu"]["estimate_ns"] / 1000


def spin(daemon, ns, problem=None, **request):
    problem = {
        "name": "spin",
        "params": {"n": 1},
        "buffers": [buffer("out", "i32", "out", 1)],
        **(problem or {}),
    }
    steps = [launch("spin", ["out", {"i64": "n"}], grid=3, block=[2, 4])]
    kernels = upload_module(daemon, "cubin", problem, {"spin": {"steps": steps}})
    return daemon.run(kernel=kernels, params={"n": ns}, **request)


def test_both_clocks_read_a_spin_with_their_floors(gpu_daemon):
    run = spin(gpu_daemon, 1000 * US, iterations=37, warmup=3)
    result = run["results"][0]
    samples = gpu_daemon.get(f"/runs/{run['id']}/samples").expect(200)["results"][0]
    gpu, wall = result["timings"]["gpu"], result["timings"]["wall"]
    assert (result["clock"], result["pace"], gpu["method"]) == ("gpu", "burst", "serial_trace")
    assert gpu["correction_ns"] > 0 and gpu["tick_ns"] >= 32
    for clock, timing in result["timings"].items():
        assert (timing["count"], timing["warmup"], len(samples[clock])) == (37, 3, 37)
        assert timing["estimate_ns"] - timing["floor_ns"] == pytest.approx(1000 * US, rel=0.02)
    assert 0 < gpu["floor_ns"] < wall["floor_ns"]
    assert result["host_overhead_percent"] == pytest.approx(
        100 * (1 - gpu["estimate_ns"] / wall["estimate_ns"])
    )
    (launched,) = result["launches"]
    assert (launched["name"], launched["grid"], launched["block"]) == ("spin", [3, 1, 1], [2, 4, 1])
    assert launched["duration_ns"] == pytest.approx(gpu["estimate_ns"], rel=0.001)
    assert launched["registers"] > 0
    assert all(result["telemetry"][key] > 0 for key in ("sm_clock_mhz", "temperature_c", "power_w"))


def test_events_and_the_trace_agree(gpu_daemon, untraced_daemon):
    traced, untraced = (spin(each, 10_000)["results"][0] for each in (gpu_daemon, untraced_daemon))
    assert 10 < gpu_us(traced) < 11.6
    assert gpu_us(untraced) == pytest.approx(gpu_us(traced), abs=0.5)


def test_without_cupti_events_give_a_whole_result(untraced_daemon):
    result = untraced_daemon.result(kernel="vector_add/naive", params={"n": 1 << 20})
    assert (result["status"], result["clock"]) == ("ok", "gpu")
    assert result["timings"]["gpu"]["method"] == "events_alone"
    assert result["launches"][0]["grid"] == [4096, 1, 1]
    reason = next(w["message"] for w in result["warnings"] if w["code"] == "no_tracing")
    assert "/no/such/libcupti.so" in reason
    gpu = untraced_daemon.get("/devices").expect(200)["devices"][1]
    assert not gpu["features"]["tracing"]["available"]


@pytest.mark.parametrize("stream", [True, False], ids=["given a stream", "given none"])
def test_every_way_of_launching_is_timed_in_full(either_daemon, stream):
    expected = {
        "on_given_stream": set(),
        "on_default_stream": set(),
        "on_thread_stream": {"side_stream"} if stream else set(),
        "synchronises": {"synchronises"},
        "allocates_and_copies": {"synchronises"},
        "on_side_stream": {"side_stream"},
        "forks_without_joining": {"side_stream"},
        "moves_to_side_stream": {"side_stream"},
        **({"as_graph": set(), "keeps_inputs_in_l2": set()} if stream else {}),
    }
    results = run_launchers(either_daemon, list(expected), US, stream=stream)
    assert {name: result["status"] for name, result in results.items()} == dict.fromkeys(
        expected, "ok"
    ), results
    assert {
        name: warning_codes(result) & TIMER_WARNINGS for name, result in results.items()
    } == expected
    for result in results.values():
        codes = warning_codes(result)
        assert result["clock"] == ("wall" if {"no_tracing", "synchronises"} <= codes else "gpu")
        assert result["host_call_ns"] > 0
        for clock, timing in result["timings"].items():
            assert timing["min_ns"] >= 999 * US, (result["kernel"], clock)


def test_short_work_on_a_side_stream_is_noticed(either_daemon):
    result = run_launchers(either_daemon, ["on_side_stream"], 2)["on_side_stream"]
    assert "side_stream" in warning_codes(result)


def test_a_rare_move_to_a_side_stream_is_timed_in_full(either_daemon):
    (result,) = run_launchers(either_daemon, ["on_side_stream_now_and_then"], US).values()
    assert all(timing["min_ns"] >= 999 * US for timing in result["timings"].values()), result


def test_overlap_counts_once_and_gaps_not_at_all(gpu_daemon):
    methods = {
        "twice_in_turn": ("serial_trace", US / 2),
        "twice_at_once": ("events", US),
        "twice_at_once_and_waits": ("concurrent_trace", US),
    }
    for name, result in run_launchers(gpu_daemon, list(methods), US).items():
        method, each_us = methods[name]
        assert result["timings"]["gpu"]["method"] == method
        assert US < gpu_us(result) < US + (20 if "waits" in name else 6), name
        assert len(result["launches"]) == 2
        for launched in result["launches"]:
            assert each_us < launched["duration_ns"] / 1000 < each_us + 3, name


def test_work_that_the_concurrent_trace_misses_is_counted(either_daemon):
    names = ["in_child_grid", "in_tail_grid", "as_graph_with_loop", "calls_back"]
    results = run_launchers(either_daemon, names, US, file=nesting_launchers())
    assert all(gpu_us(result) > US for result in results.values()), results
    if "no_tracing" not in warning_codes(results["calls_back"]):
        assert {"unseen_work", "host_work"} <= warning_codes(results["calls_back"])
        assert "host_work" not in warning_codes(results["in_child_grid"])


def test_time_on_the_host_is_flagged_and_ranked(either_daemon):
    names = ["synchronises_now_and_then", "on_given_stream", "plans_on_the_host"]
    now_and_then, plain, planner = run_launchers(either_daemon, names, US).values()
    assert "synchronises" in warning_codes(now_and_then)
    assert "host_work" not in warning_codes(plain)
    assert "host_work" in warning_codes(planner) and gpu_us(planner) < 10
    assert planner["ranking"]["speedup_over_slowest"] < 1.1


def test_time_on_the_host_after_a_wait_is_flagged(gpu_daemon):
    results = run_launchers(gpu_daemon, ["synchronises", "works_on_the_host"], US)
    assert ["host_work" in warning_codes(result) for result in results.values()] == [False, True]


@pytest.mark.parametrize("clock", ["gpu", "wall"])
def test_a_gate_fails_every_kind_of_slower_launcher(gpu_daemon, clock):
    times = {"on_given_stream": 100, **SLOWER_LAUNCHERS}
    kernels = upload_launchers(gpu_daemon, times, file=nesting_launchers())
    request = {"baseline": kernels.pop("on_given_stream"), "params": {"n": 1000}, "clock": clock}
    verdicts = {
        name: gpu_daemon.post("/gates", request | {"candidate": kernel}).expect(409)["verdict"]
        for name, kernel in kernels.items()
    }
    assert verdicts == dict.fromkeys(kernels, "fail")


@pytest.mark.parametrize("stripped", [False, True], ids=["with symbols", "stripped"])
def test_a_refused_launch_is_not_the_next_variants(gpu_daemon, stripped):
    file = None if stripped else nesting_launchers()
    for first, status in ("is_refused", "wrong_result"), ("is_refused_and_tries_again", "ok"):
        names = [first, "launches_unless_in_error"]
        refused, after = run_launchers(gpu_daemon, names, 1, file=file).values()
        assert (refused["status"], after["status"]) == (status, "ok")
        assert "cuda_error" not in warning_codes(after)
        assert stripped or "calls: invalid" in json.dumps(refused)


def test_a_cold_sample_is_cold_after_any_kernel(gpu_daemon):
    times = copies_around_sticky_ones(gpu_daemon, 1 << 20)
    assert min(times.values()) > 0.96 * times["before"], times


def test_a_sustained_pace_can_be_asked_for(gpu_daemon):
    result = spin(gpu_daemon, 1000 * US, pace="sustained")["results"][0]
    assert result["pace"] == "sustained"
    assert result["timings"]["gpu"]["warmup"] > 1000


def test_a_cold_cache_is_slower_than_a_hot_one(gpu_daemon):
    l2_bytes = gpu_daemon.get("/devices").expect(200)["devices"][1]["l2_bytes"]
    request = {"kernel": "vector_add/vectorised", "params": {"n": l2_bytes // 48}}
    cold, hot = gpu_daemon.result(**request), gpu_daemon.result(**request, cache="hot")
    assert (cold["cache"], hot["cache"]) == ("cold", "hot")
    assert hot["timings"]["gpu"]["ci_high_ns"] < cold["timings"]["gpu"]["ci_low_ns"]


def test_implausible_numbers_are_flagged(gpu_daemon):
    result = spin(gpu_daemon, 0, {"bytes": "1 << 40"})["results"][0]
    assert {"near_floor", "faster_than_hardware"} <= warning_codes(result)


def test_many_brief_blocks_are_not_slowed_by_their_timer(gpu_daemon):
    result = gpu_daemon.result(kernel="relu/naive", params={"n": 1 << 24})
    gpu, wall = (result["timings"][clock] for clock in ("gpu", "wall"))
    assert gpu["estimate_ns"] - gpu["floor_ns"] == pytest.approx(
        wall["estimate_ns"] - wall["floor_ns"], rel=0.015
    )


def test_another_process_on_the_gpu_is_flagged(gpu_daemon):
    """The other daemon's spare worker is that process."""
    with Daemon():
        assert "other_process" in warning_codes(spin(gpu_daemon, 5000, iterations=3)["results"][0])


def test_another_process_at_work_never_makes_a_sample_short(gpu_daemon, start_daemon, tmp_path):
    """Its turns fall among the readings from which the timer's correction is taken."""
    request = {"kernel": "vector_add/naive", "params": {"n": 1 << 20}, "iterations": 40}
    alone_ns = gpu_daemon.result(**request)["timings"]["gpu"]["min_ns"]
    other = start_daemon(gpu=True, env={"KGAUGE_LOCK_DIR": str(tmp_path)})
    load = other.submit(
        kernel="vector_add/naive", pace="sustained", iterations=100000, timeout_s=30
    )
    until(lambda: other.get(f"/runs/{load['id']}").json["progress"].get("stage") == "timing")
    beside = [gpu_daemon.result(**request, warmup=2)["timings"]["gpu"]["min_ns"] for _ in range(3)]
    assert other.get(f"/runs/{load['id']}").json["state"] == "running"
    assert min(beside) > alone_ns / 2
