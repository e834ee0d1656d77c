"""The guides in docs/guides that need a GPU, followed as they are written."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import Daemon, MissingToolError
from support.cli import Cli
from support.compile import find_tool
from support.guides import follow


@pytest.fixture
def cli(gpu_daemon, tmp_path):
    """Has a daemon of its own, since the guides enter built-in problems and set `main`."""
    with Daemon() as daemon:
        yield Cli(tmp_path, daemon, gpu=True)


def need_tool(name):
    if not (path := find_tool(name)):
        raise MissingToolError(f"needs {name}")
    return Path(path)


def output_of(steps, text):
    """Of the first block that has this text."""
    return next(step.output for step in steps if text in step.command)


def test_a_first_kernel(cli):
    assert " passed " in output_of(follow("first-kernel.md", cli), "kgauge run")


def test_a_kernel_from_a_running_program(cli):
    cli.daemon.need_gpu_feature("tracing")
    cli.env["PATH"] += f"{os.pathsep}{need_tool('nvcc').parent}"
    steps = follow("recording.md", cli)
    assert "as recorded" in output_of(steps, "kgauge profile")
    assert "wrong_result" in output_of(steps, "wrong.cu")


def test_triton_against_pytorch(gpu_daemon, tmp_path):
    for package in "torch", "triton":
        pytest.importorskip(package)
    with Daemon("--python", sys.executable) as daemon:
        steps = follow("triton.md", Cli(tmp_path, daemon, gpu=True))
    assert output_of(steps, "warps=4,8").count(" passed ") == 2
    assert "wrong_result" in output_of(steps, "broken.py")


def test_finding_the_slow_line(cli):
    cli.daemon.need_gpu_feature("counters")
    need_tool("nvdisasm")
    steps = follow("slow-line.md", cli)
    before, after = (step.output for step in steps if "kgauge profile" in step.command)
    assert re.search(r"Bank conflicts cause .* Look at .*sgemm\.cu:80", before)
    assert "Bank conflicts cause" not in after


def test_tuning(cli):
    steps = follow("tuning.md", cli)
    assert "100 points tried, of which 0 failed" in output_of(steps, "kgauge tune")
    assert "wrote the winner" in output_of(steps, "--write")
