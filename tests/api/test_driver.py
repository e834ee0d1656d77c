"""Old, broken and partial CUDA installations, on a fake driver."""

import os
from pathlib import Path

import pytest

from support import build_c
from support.cases import warning_codes
from support.compile import find_tool
from support.fake_driver import ADD, ADD_PTX, NOBODY

CRASHES = "#include <signal.h>\n__attribute__((constructor)) void die(void) { raise(SIGSEGV); }"


def upload(daemon, entry, last=None):
    arguments = ["a", "b", "c", last or {"i64": "n"}]
    step = {"launch": entry, "grid": ["ceil_div(n, 256)"], "block": [256], "args": arguments}
    manifest = {
        "name": "mine",
        "variants": [{"problem": "vector_add", "name": "mine", "steps": [step]}],
    }
    return daemon.upload(("mine.ptx", ADD_PTX.replace("vector_add", entry)), manifest)["id"]


def devices(daemon):
    return daemon.get("/devices").expect(200)["devices"]


def test_a_12_2_driver_runs_built_in_kernels(fake_driver):
    daemon = fake_driver.start()
    assert devices(daemon)[1]["versions"]["cuda_driver"] == "12.2"
    result = daemon.result(**ADD)
    assert (result["status"], result["verification"]["status"]) == ("ok", "passed")


def test_arguments_are_checked_although_the_driver_cannot_list_them(fake_driver):
    daemon = fake_driver.start()
    upload(daemon, "vector_add", last={"i32": "n"})
    result = daemon.result(**ADD | {"kernel": "vector_add/mine"})
    assert result["status"] == "error"
    assert "args[3] is of type i32" in result["message"]


def test_an_ordinary_user_without_cupti_gets_benchmarks_and_gates(fake_driver):
    daemon = fake_driver.start(user=NOBODY if os.getuid() == 0 else None)
    assert not devices(daemon)[1]["features"]["tracing"]["available"]
    result = daemon.result(kernel="vector_add/naive", params=ADD["params"])
    assert (result["clock"], result["timings"]["wall"]["p50_ns"]) == ("gpu", 51000)
    gpu = result["timings"]["gpu"]
    assert (gpu["method"], gpu["tick_ns"], result["pace"]) == ("events_alone", 32, "burst")
    assert (
        gpu["p50_ns"] - gpu["floor_ns"] == 50000 == 51000 - gpu["correction_ns"] - gpu["floor_ns"]
    )
    assert result["gbps"] > 0
    assert "no_tracing" in warning_codes(result)

    daemon.put("/baselines/main", {"plugin": upload(daemon, "vector_add")}).expect(200, 201)
    for entry, status, verdict in ("vector_add_2", 200, "pass"), ("vector_add_slow", 409, "fail"):
        gate = {"baseline": "main", "candidate": "@" + upload(daemon, entry)}
        run = daemon.post("/gates", gate | {"params": ADD["params"]}).expect(status)
        assert run["verdict"] == verdict


@pytest.fixture
def coarse_daemon(fake_driver):
    return fake_driver.start(env={"FAKE_CUDA_TICK_NS": "1024"})


def test_a_coarse_timer_is_measured_and_its_estimates_are_unbiased(coarse_daemon):
    """The sizes put the truth just past a tick, between two, and just short of one."""
    sizes = [4100, 4550, 5000, 5100]
    run = coarse_daemon.run(kernel="vector_add/naive", params={"n": sizes}, iterations=10000)
    for n, result in zip(sizes, run["results"], strict=True):
        gpu = result["timings"]["gpu"]
        margin = gpu["ci_high_ns"] - gpu["estimate_ns"]
        assert gpu["tick_ns"] == 1024
        assert abs(gpu["estimate_ns"] - gpu["floor_ns"] - n) < 2 * margin < 120
        assert "two_modes" not in warning_codes(result)


def test_a_gate_on_a_coarse_timer_tells_a_fraction_of_a_tick(coarse_daemon):
    """It needs thousands of samples, and a busy host must not cut their time short."""
    request = {"baseline": "@" + upload(coarse_daemon, "vector_add"), "threshold": 0.005}
    request |= {"budget_s": 60, "timeout_s": 240}
    for entry, verdict in ("vector_add_2", "pass"), ("vector_add_lagging", "fail"):
        candidate = "@" + upload(coarse_daemon, entry)
        gate = request | {"candidate": candidate, "params": {"n": [4100, 4550, 5100]}}
        cases = coarse_daemon.post("/gates", gate).expect(200, 409)["cases"]
        assert [case["verdict"] for case in cases] == [verdict] * 3, cases


def test_a_cupti_that_kills_the_worker_costs_only_tracing(fake_driver):
    daemon = fake_driver.start(env={"KGAUGE_CUPTI": str(build_c(CRASHES))})
    tracing = devices(daemon)[1]["features"]["tracing"]
    assert "SIGSEGV" in tracing["reason"]
    assert "group debug" in tracing["remedy"]
    for _ in range(2):
        result = daemon.result(**ADD)
        assert (result["status"], result["clock"]) == ("ok", "gpu")
        [warning] = [w for w in result["warnings"] if w["code"] == "no_tracing"]
        assert "SIGSEGV" in warning["message"]
    assert daemon.log.count("with tracing on") == 1


def test_a_driver_that_kills_the_probe_costs_only_the_gpus(fake_driver):
    daemon = fake_driver.start(env={"FAKE_CUDA_CRASH": "1"})
    [cpu] = devices(daemon)
    assert "SIGSEGV" in cpu["features"]["cuda"]["reason"]
    assert "SIGSEGV" in daemon.post("/runs", ADD).problem(422)
    assert daemon.result(**ADD | {"kernel": "vector_add/reference"})["status"] == "ok"


@pytest.mark.parametrize(("body", "blamed"), [("c[0] = missing;", True), ("c[0] = ;", False)])
def test_host_code_is_blamed_only_for_a_missing_name(fake_driver, body, blamed):
    toolkit = Path(find_tool("nvcc") or "/").resolve().parent.parent
    daemon = fake_driver.start(
        env={"KGAUGE_NVRTC": str(toolkit / "lib64" / "libnvrtc.so"), "KGAUGE_NVCC": "/absent"}
    )
    if not daemon.get("/devices").json["devices"][1]["features"]["nvrtc"]["available"]:
        pytest.skip("needs NVRTC in nvcc's toolkit")
    source = f"#include <iostream>\n__global__ void add(float *c) {{ {body} }}\nint main() {{}}\n"
    step = {"launch": "add", "grid": 1, "block": 1, "args": ["c"]}
    mine = {"problem": "vector_add", "name": "mine", "steps": [step]}
    daemon.upload(("undefined.cu", source), {"name": "mine", "variants": [mine]})
    message = daemon.result(**ADD | {"kernel": "vector_add/mine"})["message"]
    assert "does not compile" in message
    assert ("Host code was left out" in message) == blamed
