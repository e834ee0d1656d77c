"""Nsight Compute's reports, and kgauge under Nsight's tools."""

import csv
import json
import subprocess

import pytest

from support import binary, planted
from support.cli import Cli
from support.compile import find_tool

N = 1 << 20
LOADS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"
PROFILE = {"kind": "profile", "tool": "ncu", "params": {"n": N}, "iterations": 5}


@pytest.fixture(scope="module")
def ncu(gpu_daemon):
    planted.prepare(gpu_daemon)
    return find_tool("ncu") or pytest.skip("needs ncu")


def report_rows(ncu, daemon, folder, names, **request):
    run = daemon.run(kernel=list(map(planted.kernel, names)), **PROFILE | request)
    assert run["state"] == "done", run["message"]
    path = folder / run["report"]["name"]
    path.write_bytes(daemon.get(f"/runs/{run['id']}/report").body)
    command = [ncu, "--import", path, "--csv", "--print-units=base"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return list(csv.DictReader(output.splitlines()))


def test_a_report_holds_the_variants_kernels_alone(gpu_daemon, ncu, tmp_path):
    rows = report_rows(ncu, gpu_daemon, tmp_path, ["wide", "mixed"], tag="mine", metrics=LOADS)
    rows = [row for row in rows if row["Metric Name"] == LOADS]
    found = [(row["Kernel Name"], float(row["Metric Value"].replace(",", ""))) for row in rows]
    assert sorted(found) == [("plain", N / 64), ("plain", 3 * N / 64), ("wide", N / 64)]
    assert "vector_add/planted_wide" in str(rows), "the NVTX range that names the point"


def test_a_full_report_has_the_sections_that_need_counters(gpu_daemon, ncu, tmp_path):
    rows = report_rows(ncu, gpu_daemon, tmp_path, ["plain"], set="full")
    assert {row["Kernel Name"] for row in rows} == {"plain"}
    sections = {row["Section Name"] for row in rows}
    assert {"Launch Statistics", "Memory Workload Analysis", "Warp State Statistics"} <= sections


def profile_under(tool, folder):
    """The result of a --local profile, and what the tool printed."""
    words = "profile vector_add/naive n=65536 --local --iterations 3 --warmup 1 --json"
    command = [*tool, "sh", "-c", f'"$0" {words} >run.json', binary()]
    env = Cli(folder, gpu=True).env | {"HOME": str(folder)}
    done = subprocess.run(
        command, cwd=folder, env=env, capture_output=True, text=True, check=False, timeout=120
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "run.json").read_text())["results"][0], done.stdout


def check_fallback(result, tool):
    warnings = {each["code"]: each["message"] for each in result["warnings"]}
    assert result["status"] == "ok" and result["timings"]["wall"]["estimate_ns"] > 0, result
    assert tool in warnings["no_tracing"]
    assert tool in warnings["no_counters"]


def test_under_ncu_there_are_events_and_it_is_said(ncu, tmp_path):
    flags = "--clock-control=none --target-processes=all --section=LaunchStats --launch-count=1"
    ranges = ["--nvtx", "--nvtx-include=kernel/"]
    result, printed = profile_under([ncu, *flags.split(), *ranges], tmp_path)
    check_fallback(result, "Nsight Compute")
    assert "Launch Statistics" in printed
    assert "benchmark" in printed, "the outermost NVTX range"


@pytest.mark.usefixtures("gpu_daemon")
def test_under_nsys_there_are_events_and_it_is_said(tmp_path):
    nsys = find_tool("nsys") or pytest.skip("needs nsys")
    flags = "profile --trace=cuda,nvtx --sample=none --cpuctxsw=none --output=trace"
    result, _ = profile_under([nsys, *flags.split()], tmp_path)
    check_fallback(result, "Nsight Systems")
