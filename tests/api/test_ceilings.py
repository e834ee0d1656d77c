"""Measuring a device's ceilings, and a result's share of them."""

import contextlib
import itertools
import json
import os
from pathlib import Path

import pytest

from support.busy import busy_core
from support.doubling import QUICK, install, library, manifest, problem, until
from support.stored import execute, kgauge


@pytest.fixture
def unwatched(tmp_path):
    """Variables that hide the cpu's load, which other tests raise."""
    return {"KGAUGE_SYSTEM_ROOT": str(tmp_path)}


def cpu(daemon):
    return daemon.get("/devices").expect(200)["devices"][0]


def test_ceilings_are_measured_once_and_bound_each_result(start_daemon, unwatched):
    daemon = start_daemon(env=unwatched, ceilings=True)
    ceilings = until(lambda: cpu(daemon).get("ceilings"), 240)
    assert ceilings.keys() == {"copy_gbps", "fp32_tflops"}
    assert daemon.get("/runs").json["runs"] == []
    again = cpu(daemon.restart())
    assert (again["ceilings"], again["queue"]) == (ceilings, {"queued": 0})

    install(daemon)
    light = daemon.result(kernel="twice/plain", **QUICK)
    share = pytest.approx(light["gbps"] / ceilings["copy_gbps"])
    assert light["ceiling"] == {"bound": "copy", "gbps": ceilings["copy_gbps"], "share": share}
    daemon.upload(library(), manifest(problems=[problem(flops="1000000 * n")]))
    heavy = daemon.result(kernel="twice/plain", **QUICK)
    share = pytest.approx(heavy["tflops"] / ceilings["fp32_tflops"])
    assert heavy["ceiling"] == {"bound": "fp32", "tflops": ceilings["fp32_tflops"], "share": share}


def test_a_command_measures_them_and_a_start_replaces_untrusted_ones(start_daemon, unwatched):
    daemon = start_daemon(env=unwatched)
    assert "ceilings" not in cpu(daemon)
    done = kgauge("devices", "--measure-ceilings", "cpu", "--json", "--data", daemon.data)
    assert json.loads(done.stdout)["devices"][0]["ceilings"]["copy_gbps"] > 0.1
    assert "did you mean" in daemon.post("/devices/cpus/ceilings").problem(404)

    daemon.stop()
    execute(daemon.data, """UPDATE ceilings SET trusted = 0, ceilings = '{"copy_gbps": 0.01}'""")
    assert cpu(daemon.start())["ceilings"] == {"copy_gbps": 0.01}
    daemon.flags.remove("--no-ceilings")
    daemon.restart()
    until(lambda: cpu(daemon)["ceilings"]["copy_gbps"] > 0.1, 240)


def test_ceilings_of_a_busy_cpu_are_not_kept(start_daemon):
    if not int(Path("/proc/stat").read_text().split()[1]):
        pytest.skip("this system does not count the cpu's time")
    daemon, core = start_daemon(), min(os.sched_getaffinity(0))
    for thread in Path(f"/proc/{daemon.pid}/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), {core})
    with busy_core(core):
        refusal = daemon.post("/devices/cpu/ceilings?wait=60")
    assert "other programs were using" in refusal.problem(409)
    assert "other programs" in cpu(daemon)["ceilings_fault"]
    assert "ceilings" not in cpu(daemon)
    assert execute(daemon.data, "SELECT * FROM ceilings") == []
    assert "were not kept" in kgauge("devices", "--data", daemon.data).stdout


@pytest.mark.parametrize(
    ("cache", "warning", "over", "share"),
    [
        ("cold", "drift", 1.1, 1),
        ("cold", "drift", 2, None),
        ("hot", "drift", 1.1, None),
        ("cold", "faster_than_hardware", 1.1, 1.1),
    ],
)
def test_a_share_passes_1_only_where_the_hardware_cannot_explain_it(
    daemon, cache, warning, over, share
):
    install(daemon)
    run = daemon.run(kernel="twice/plain", **QUICK | {"cache": cache})
    ceilings = json.dumps({"copy_gbps": run["results"][0]["gbps"] / over})
    warnings = json.dumps([{"code": warning, "message": "a warning"}])
    place = "'$.environment.devices[0].ceilings'"
    execute(daemon.data, f"UPDATE runs SET run = json_set(run, {place}, json(?))", ceilings)
    execute(
        daemon.data, "UPDATE results SET result = json_set(result, '$.warnings', json(?))", warnings
    )
    (result,) = daemon.get(f"/runs/{run['id']}").json["results"]
    assert result.get("ceiling", {}).get("share") == pytest.approx(share)


def test_a_cpu_that_was_busy_at_the_start_is_measured_once_it_is_quiet(start_daemon, tmp_path):
    """The cpu's counts are read from a file, in which the busy ticks rise until the refusal."""
    (tmp_path / "proc").mkdir()
    ticks = itertools.count()

    def is_refused():
        lines = [f"cpu{number} {next(ticks)} 0 0 0 0 0 0 0" for number in os.sched_getaffinity(0)]
        (tmp_path / "stat").write_text("\n".join(lines))
        (tmp_path / "stat").replace(tmp_path / "proc" / "stat")
        return "ceilings_fault" in cpu(daemon)

    daemon = start_daemon(env={"KGAUGE_SYSTEM_ROOT": str(tmp_path)})
    is_refused()
    daemon.post("/devices/cpu/ceilings").expect(202)
    until(is_refused)
    assert until(lambda: cpu(daemon).get("ceilings"), 240)["copy_gbps"] > 0.1
    assert "ceilings_fault" not in cpu(daemon)
