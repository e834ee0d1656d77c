"""What one run leaves for the next: its worker, its inputs and its truth, and nothing else."""

import os
import signal

import pytest

from support import build_c, doubling
from support.cases import buffer
from support.cli import Cli
from support.doubling import QUICK, open_files, until, workers
from support.fake_driver import ADD, ADD_PTX
from support.jetsons import lay_out
from support.memory import footprint

CPU_ADD = ADD | {"kernel": "vector_add/reference"}

# The truth of a sum, which says when it runs, and can be off by a share at one index or at all.
REFERENCE = r"""
#include <stdio.h>
void sum(const float *a, const float *b, float *c, long n, long at, double share)
{
    puts("computing");
    for (long i = 0; i < n; i++)
        c[i] = (a[i] + b[i]) * (i == at || at < 0 ? 1 + share : 1);
}
"""
SUM_ARGS = ["a", "b", "c", {"i64": "n"}]


def install_sum(daemon, at=0, share=0.0, fill=None, **more):
    """The problem `sum` with that reference, and the fake GPU's kernel as sum/gpu."""
    inputs = [buffer(name, "f32", "in", **({"fill": fill} if fill else {})) for name in "ab"]
    problem = {"name": "sum", "params": {"n": 100003}, "reference": "truth", **more}
    problem["buffers"] = [*inputs, buffer("c", "f32", "out")]
    steps = [{"call": "sum", "args": [*SUM_ARGS, {"i64": at}, {"f64": share}]}]
    variants = [{"problem": "sum", "name": "truth", "runs_on": "cpu", "steps": steps}]
    daemon.upload(build_c(REFERENCE), {"name": "sum", "problems": [problem], "variants": variants})
    steps = [{"launch": "vector_add", "grid": 1, "block": 1, "args": SUM_ARGS}]
    variants = [{"problem": "sum", "name": "gpu", "steps": steps}]
    daemon.upload(("gpu.ptx", ADD_PTX), {"name": "gpu", "variants": variants})


def computed_truth(daemon, **request):
    results = daemon.run(**{"kernel": "sum/gpu", **QUICK, **request})["results"]
    assert {result["verification"]["status"] for result in results} == {"passed"}
    return ["computing" in result.get("log", "") for result in results]


def test_a_worker_serves_run_after_run(fake_driver):
    daemon = fake_driver.start()
    before = workers(daemon), fake_driver.contexts()
    results = [daemon.result(**ADD) for _ in range(3)]
    assert (workers(daemon), fake_driver.contexts()) == before
    for result in results:
        del result["elapsed_s"], result["host_call_ns"]
        result.pop("id", None), result.pop("run", None)
    assert results[0]["verification"]["status"] == "passed"
    assert results[0] == results[1] == results[2]


def test_a_built_in_reference_is_checked_alike_whether_or_not_its_truth_is_kept(daemon):
    request = {"kernel": "compact/reference", "params": {"n": 5000}, **QUICK}
    before = daemon.result(**request)
    (worker,) = workers(daemon)
    assert daemon.result(**request | {"kernel": "compact/threaded"})["status"] == "ok"
    assert daemon.result(**request)["verification"] == before["verification"]
    assert workers(daemon) == [worker]


@pytest.mark.parametrize("act", ["sound", "crash"])
def test_a_users_host_code_spends_its_worker(daemon, act):
    daemon.result(**CPU_ADD)
    (worker,) = workers(daemon)
    doubling.install(daemon, doubling.variant("plain", act))
    daemon.result(kernel="twice/plain", **QUICK)
    assert daemon.result(**CPU_ADD)["status"] == "ok"
    assert worker not in workers(daemon)


def test_a_call_that_the_driver_refuses_spends_the_worker(fake_driver):
    daemon = fake_driver.start()
    (worker,) = workers(daemon)
    assert daemon.result(**ADD | {"kernel": "relu/naive"})["status"] == "error"
    assert daemon.result(**ADD)["status"] == "ok"
    assert worker not in workers(daemon)


def test_a_kept_worker_that_has_died_is_replaced(daemon):
    daemon.result(**CPU_ADD)
    os.kill(*workers(daemon), signal.SIGKILL)
    assert daemon.result(**CPU_ADD)["status"] == "ok"


def test_a_failed_gate_is_confirmed_in_a_fresh_worker(fake_driver):
    daemon = fake_driver.start()
    step = {"launch": "slow_vector_add", "grid": 1, "block": 1, "args": SUM_ARGS}
    variants = [{"problem": "vector_add", "name": "slow", "steps": [step]}]
    source = ADD_PTX.replace("vector_add", "slow_vector_add")
    daemon.upload(("slow.ptx", source), {"name": "slow", "variants": variants})
    request = {"baseline": "vector_add/naive", "params": ADD["params"]}
    contexts = len(fake_driver.contexts())
    daemon.post("/gates", request | {"candidate": "vector_add/vectorised"}).expect(200)
    assert len(fake_driver.contexts()) == contexts
    daemon.post("/gates", request | {"candidate": "vector_add/slow"}).expect(409)
    assert len(fake_driver.contexts()) == contexts + 1


def test_a_worker_does_not_grow(fake_driver):
    daemon = fake_driver.start()

    def after(runs):
        for seed in range(runs):
            assert daemon.result(**ADD | {"seed": seed, "params": {"n": 64}})["status"] == "ok"
        return footprint(*workers(daemon))

    (early_mib, *early), (late_mib, *late) = after(40), after(200)
    assert late == early
    assert late_mib < early_mib + 1


def test_a_truth_outlasts_the_worker_that_computed_it(fake_driver):
    daemon = fake_driver.start()
    install_sum(daemon)
    assert computed_truth(daemon) == [True]
    assert computed_truth(daemon) == [False]
    contexts = fake_driver.contexts()
    assert computed_truth(daemon) == [False]
    assert fake_driver.contexts() == contexts, "no user's host code ran, so the worker stays"


def test_a_truth_is_kept_only_for_the_same_inputs_and_reference(fake_driver):
    daemon = fake_driver.start()
    install_sum(daemon)
    assert computed_truth(daemon) == [True]
    assert computed_truth(daemon, seed=2) == [True]
    assert computed_truth(daemon, params={"n": [100003, 7]}) == [False, True]
    assert computed_truth(daemon, inputs={"a": {"min": 0, "max": 9}}) == [True]
    assert computed_truth(daemon) == [False]
    install_sum(daemon, at=5, share=1)
    assert daemon.result(kernel="sum/gpu", **QUICK)["verification"]["first_index"] == 5


def test_no_truth_is_taken_from_a_worker_that_has_run_another_plugins_host_code(fake_driver):
    daemon = fake_driver.start()
    install_sum(daemon)
    steps = [{"call": "sum", "args": [*SUM_ARGS, {"i64": 0}, {"f64": 0}]}]
    variants = [{"problem": "sum", "name": "other", "runs_on": "cpu", "steps": steps}]
    daemon.upload(build_c(REFERENCE, name="other"), {"name": "other", "variants": variants})
    sizes = {"params": {"n": [100, 200]}}
    daemon.run(kernel=["sum/gpu", "sum/other"], **sizes, **QUICK)
    assert computed_truth(daemon, **sizes) == [False, True]


def test_a_truth_over_the_bound_is_not_kept(fake_driver, tmp_path):
    daemon = fake_driver.start(env=lay_out(tmp_path, {"proc/meminfo": "MemAvailable: 40000 kB\n"}))
    install_sum(daemon)
    sizes = {"params": {"n": [1000000, 300000]}}
    assert computed_truth(daemon, **sizes) == [True, True]
    assert computed_truth(daemon, **sizes) == [True, False]


def has_file_in_memory(daemon):
    return any(str(file).startswith("/memfd:") for file in open_files(daemon.pid).values())


def test_an_idle_daemon_gives_all_back(fake_driver):
    daemon = fake_driver.start("--keep-warm", "0.3")
    install_sum(daemon)
    (spare,) = workers(daemon)
    daemon.result(**ADD)
    until(lambda: workers(daemon) not in ([], [spare]))
    assert computed_truth(daemon) == [True]
    until(lambda: not has_file_in_memory(daemon))
    assert computed_truth(daemon) == [True]


def test_keep_warm_0_gives_each_run_a_fresh_worker(fake_driver):
    daemon = fake_driver.start("--keep-warm", "0")
    (spare,) = workers(daemon)
    daemon.result(**ADD), daemon.result(**ADD)
    assert spare not in workers(daemon)


@pytest.mark.parametrize("typed", ["", "soon", "-1", "1m", "nan", "1e9"])
def test_a_bad_keep_warm_is_refused(tmp_path, typed):
    outcome = Cli(tmp_path)("serve", "--listen", "127.0.0.1:0", f"--keep-warm={typed}")
    assert outcome.status == 2
    assert "--keep-warm" in outcome.err


@pytest.fixture(params=["by the GPU", "by the host"])
def comparing(request, fake_driver):
    on_gpu = request.param == "by the GPU"
    daemon = fake_driver.start(env={} if on_gpu else {"FAKE_CUDA_NO_PASS": "1"})
    features = daemon.get("/devices").expect(200)["devices"][1]["features"]
    assert features["gpu_checks"]["available"] == on_gpu
    return daemon


def test_the_verdict_is_the_same_wherever_outputs_are_compared(comparing):
    def check(**changes):
        install_sum(comparing, **changes)
        result = comparing.result(kernel="sum/gpu", **QUICK)
        found = result["verification"]
        codes = {warning["code"] for warning in result["warnings"]} & {"weak_check"}
        return found["status"], found.get("mismatches"), found.get("first_index"), codes

    assert check(at=100002, share=0.01) == ("failed", 1, 100002, set())
    assert check(at=77, share=2e-7) == ("passed", None, None, set())
    assert check(at=77, share=2e-7, tolerance={"relative": 0})[:3] == ("failed", 1, 77)
    assert check(at=-1, share=5e-6) == ("passed", None, None, {"weak_check"})
    assert check(at=9, share=0.01, fill={"kind": "normal"}) == ("failed", 1, 9, set())


def test_an_altered_input_is_found_wherever_it_is_compared(comparing):
    step = {"launch": "vector_add", "grid": 1, "block": 1, "args": ["a", "b", "a", {"i64": 3}]}
    variants = [{"problem": "vector_add", "name": "alters", "steps": [step]}]
    comparing.upload(("alters.ptx", ADD_PTX), {"name": "alters", "variants": variants})
    request = ADD | {"kernel": "vector_add/alters", "params": {"n": 100003}}
    found = comparing.result(**request)["verification"]
    assert (found["cause"], found["buffer"], found["mismatches"]) == ("input_altered", "a", 3)
    assert comparing.result(**request | {"kernel": "vector_add/naive"})["status"] == "ok"
