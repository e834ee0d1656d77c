"""Gates on a GPU. The differences are large, so that no verdict rests on a quiet machine."""

import pytest

from support import Daemon, build_cuda, gated
from support.cases import N
from support.gated import chain_step

STEPS = 10_000


def upload(daemon, file, *steps):
    return "@" + daemon.upload(file, gated.manifest("chain", 1024, *steps))["id"]


def gate(daemon, baseline, candidate, **more):
    request = {"baseline": baseline, "candidate": candidate, "threshold": 0.1, **more}
    return daemon.post("/gates", request).expect(200, 409)


def test_a_sweep_tells_faster_from_equal_from_slower_and_says_what_changed(gpu_daemon):
    baseline = upload(gpu_daemon, gated.module(), chain_step(STEPS))
    steps = [chain_step("steps", shared_bytes=1024), chain_step("steps", when=f"steps > {STEPS}")]
    manifest = gated.manifest("chain", 1024, *steps, params={"steps": STEPS})
    candidate = "@" + gpu_daemon.upload(gated.module(), manifest)["id"]
    run = gate(gpu_daemon, baseline, candidate, params={"steps": [STEPS // 2, STEPS, STEPS + 1]})
    faster, equal, slower = run["cases"]
    assert [case["verdict"] for case in run["cases"]] == ["faster", "pass", "fail"]
    assert (run["verdict"], equal["clock"]) == ("fail", "gpu")
    assert faster["ci_low"] <= faster["ratio"] <= faster["ci_high"] < 0.7
    assert slower["ratio"] == pytest.approx(2, rel=0.1)
    assert slower["first_round"]["ratio"] == pytest.approx(2, rel=0.1)
    shared = {"field": "launches[0].shared_bytes", "baseline": 0, "candidate": 1024}
    assert shared in equal["changes"]
    assert {"field": "launches", "baseline": 1, "candidate": 2} in slower["changes"]


def test_two_versions_of_a_library_stay_apart_without_tracing(gpu_daemon):
    step = {"call": "launch_chain", "args": ["a", "c", N, {"i32": STEPS}, "stream"]}
    with Daemon("--no-tracing") as daemon:
        once, twice = (
            upload(daemon, build_cuda(gated.SOURCE, "so", f"-DREPEAT={repeat}"), step)
            for repeat in (1, 2)
        )
        (case,) = gate(daemon, once, twice)["cases"]
    assert (case["verdict"], case["clock"]) == ("fail", "gpu")
    assert case["ratio"] > 1.5 and case["first_round"]["ratio"] > 1.5


def test_the_baselines_device_code_is_the_truth(gpu_daemon):
    step = {"call": "launch_chain", "args": ["a", "c", N, {"i32": STEPS}, "stream"]}
    baseline, wrong = (
        upload(gpu_daemon, build_cuda(gated.SOURCE, "so", flag), step)
        for flag in ("-DREPEAT=1", "-DOFFSET=1")
    )
    (case,) = gate(gpu_daemon, baseline, wrong)["cases"]
    assert case["verdict"] == "fail" and "the result is wrong" in case["message"]


def test_a_fault_costs_its_own_case_alone(gpu_daemon):
    baseline = upload(gpu_daemon, gated.module(), chain_step(STEPS))
    trap = {"launch": "trap", "grid": 1, "block": 1, "when": "n == 256"}
    candidate = upload(gpu_daemon, gated.module(), chain_step(STEPS), trap)
    run = gate(gpu_daemon, baseline, candidate, params={"n": [256, 512]})
    assert [case["verdict"] for case in run["cases"]] == ["error", "pass"]
    assert (run["verdict"], run["counts"]) == ("error", {"crashed": 1, "ok": 1})


def test_a_gate_of_built_in_variants_reaches_history_and_metrics(gpu_daemon):
    sizes = {"m": 512, "n": 512, "k": 512}
    run = gate(gpu_daemon, "matmul/naive", "matmul/tiled", params=sizes, threshold=0.99)
    (case,) = run["cases"]
    assert run["verdict"] == "pass"
    assert "launches[0].shared_bytes" in {change["field"] for change in case["changes"]}
    query = {"kernel": "matmul/tiled", "device": "gpu0", "params": "m=512,n=512,k=512"}
    point = gpu_daemon.get("/history", query=query).expect(200)["series"][0]["points"][-1]
    assert (point["run"], point["estimate_ns"]) == (run["id"], pytest.approx(case["candidate_ns"]))
    assert point["driver"]
    assert 'kgauge_temperature_celsius{device="gpu0"}' in gpu_daemon.get("/metrics").expect(200)
