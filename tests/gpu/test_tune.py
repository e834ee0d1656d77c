"""Tuning kernels that are compiled for each point."""

import pytest

from support import Daemon, build_cuda, sgemm
from support.cli import Cli
from support.gpu_plugins import ADD_ARGS, LAUNCHERS

# With `how` at 1 it is quick and wrong, at 2 it does not compile, and at 3 it faults.
FAILING = """
/* kgauge {"name": "failing", "variants": [{"problem": "vector_add", "name": "failing",
  "params": {"how": 0}, "defines": {"HOW": "how"},
  "steps": [{"launch": "add", "grid": "how == 0 ? 8 : n / 256", "block": 256,
             "args": ["a", "b", "c", {"i64": "n"}]}]}]} */
static_assert(HOW != 2, "not this one");
__global__ void add(const float *a, const float *b, float *c, long n)
{
    for (long i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
        c[HOW == 3 ? i + (1L << 44) : i] = HOW == 1 ? 0 : a[i] + b[i];
}
"""


@pytest.fixture
def own_daemon(gpu_daemon):
    """These uploads enter built-in problems, which other tests run whole."""
    with Daemon() as daemon:
        yield daemon


def test_the_example_is_right_wherever_it_is_tried_and_beats_its_defaults(own_daemon):
    own_daemon.upload(sgemm.SOURCE)
    run = own_daemon.run(**sgemm.REQUEST, evaluations=40)
    assert run["counts"] == {"ok": 40}, [each.get("message") for each in run["results"]]
    assert run["tuning"]["confirmed"] and run["best"]["ci_low"] > 1.05, run["tuning"]


def test_a_promising_launcher_s_time_on_the_host_rests_on_enough_calls(own_daemon):
    """One stall among three would pass for host work, and put the launcher out."""
    steps = [{"call": "on_given_stream", "args": [*ADD_ARGS, {"i32": "us"}, "stream"]}]
    variant = {"problem": "vector_add", "name": "spun", "params": {"us": 20}, "steps": steps}
    own_daemon.upload(build_cuda(LAUNCHERS, "so"), {"name": "spun", "variants": [variant]})
    space = {"n": 1000, "us": [20, 60, 2000]}
    run = own_daemon.run(kind="tune", kernel="vector_add/spun", params=space)
    counts = {r["params"]["us"]: r["timings"]["wall"]["count"] for r in run["results"]}
    assert counts.pop(20) >= 10 and counts == {60: 3, 2000: 1}
    assert run["best"]["params"]["us"] == 20


def test_points_that_fail_never_win_and_the_winner_is_written(own_daemon, tmp_path):
    cli = Cli(tmp_path, own_daemon)
    run = cli("tune", cli.write("add.cu", FAILING), "how=0..4:1", "--write", "--json").json()
    statuses = {result["params"]["how"]: result["status"] for result in run["results"]}
    assert statuses == {0: "ok", 1: "wrong_result", 2: "error", 3: "crashed", 4: "ok"}
    assert (tmp_path / "add.cu").read_text() == FAILING.replace('"how": 0', '"how": 4')
