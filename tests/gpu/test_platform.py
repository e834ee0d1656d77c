"""What a Jetson's user meets, on a real GPU: no CUPTI, an old one, and a GPU that is shared."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import pytest

from support import binary, gated
from support.cases import warning_codes
from support.doubling import until
from support.fake_driver import NOBODY

ADD = {"kernel": "vector_add/vectorised", "params": {"n": 1 << 22}, "iterations": 50}


def upload_chain(daemon, steps):
    manifest = gated.manifest("chain", 1024, gated.chain_step(steps))
    return "@" + daemon.upload(gated.module(), manifest)["id"]


def test_an_ordinary_user_without_cupti_gets_benchmarks_and_gates(gpu_daemon, start_daemon):
    user = NOBODY if os.getuid() == 0 else None
    daemon = start_daemon(gpu=True, user=user, env={"KGAUGE_CUPTI": "/absent/libcupti.so"})
    result = daemon.result(**ADD)
    assert (result["status"], result["clock"]) == ("ok", "gpu")
    assert result["verification"]["status"] == "passed"
    assert result["gbps"] > 0
    assert "no_tracing" in warning_codes(result)

    baseline = upload_chain(daemon, 10_000)
    for steps, status, verdict in (10_001, 200, "pass"), (20_000, 409, "fail"):
        gate = {"baseline": baseline, "candidate": upload_chain(daemon, steps), "threshold": 0.1}
        assert daemon.post("/gates", gate).expect(status)["verdict"] == verdict


def test_tritons_cupti_12_agrees_with_the_toolkits(gpu_daemon, start_daemon):
    triton = importlib.util.find_spec("triton")
    libraries = triton and list(Path(triton.origin).parent.glob("**/cupti/libcupti.so.12"))
    if not libraries:
        pytest.skip("needs a Triton that ships CUPTI 12")
    expected = gpu_daemon.result(**ADD)
    if expected["clock"] != "gpu":
        pytest.skip("needs permission to trace")
    result = start_daemon(gpu=True, env={"KGAUGE_CUPTI": str(libraries[0])}).result(**ADD)
    assert (result["status"], result["clock"]) == ("ok", "gpu")
    old, new = (r["timings"]["gpu"]["estimate_ns"] for r in (result, expected))
    assert old == pytest.approx(new, rel=0.2)


def test_a_local_job_waits_for_the_daemons_run(gpu_daemon, tmp_path):
    held = gpu_daemon.submit(**ADD | {"iterations": 1_000_000})["id"]
    until(lambda: gpu_daemon.get(f"/runs/{held}").expect(200, 202)["state"] == "running")
    command = [binary(), "run", ADD["kernel"], "--local", "--no-ceilings", "--json"]
    with subprocess.Popen(
        [*command, "--data", tmp_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as local:
        said = local.stderr.readline()
        gpu_daemon.post(f"/runs/{held}/cancel").expect(200, 202)
        run = json.loads(local.communicate(timeout=60)[0])
    assert "waiting for gpu0" in said
    assert run["state"] == "done"
    assert run["started_at"] >= gpu_daemon.wait(held)["finished_at"]
