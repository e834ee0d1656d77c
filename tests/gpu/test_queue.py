"""A GPU's queue and its spare worker."""

import os
import signal
from pathlib import Path

import pytest

from support.doubling import QUICK, hold, install, processes, until, workers

ADD = {"kernel": "vector_add/naive", "params": {"n": 1024}, **QUICK}


def spare(daemon, other_than=None):
    return until(lambda: set(workers(daemon)) - {other_than}).pop()


def test_a_worker_is_replaced_once_idle_and_after_its_death(gpu_daemon, start_daemon):
    daemon = start_daemon("--keep-warm", "0.1", gpu=True)
    first = spare(daemon)
    assert daemon.result(**ADD)["status"] == "ok"
    second = spare(daemon, other_than=first)
    assert first not in workers(daemon)

    os.kill(spare(daemon.restart(), other_than=second), signal.SIGKILL)
    until(lambda: not processes(parent=daemon.pid))
    assert daemon.result(**ADD)["status"] == "ok"


def test_run_waits_for_every_device_that_it_claims_and_no_other(gpu_daemon, start_daemon):
    daemon = start_daemon("--no-spare", gpu=True)
    assert not processes(parent=daemon.pid)
    install(daemon)
    held = hold(daemon)
    assert daemon.run(**ADD)["state"] == "done"
    both = daemon.submit(**{**ADD, "kernel": ["vector_add/reference", "vector_add/naive"]})
    behind = daemon.submit(**ADD)
    assert (both["devices"], behind["queue_position"]) == (["gpu0", "cpu"], 2)
    assert daemon.get(f"/runs/{behind['id']}?wait=0.5").expect(202)["state"] == "queued"
    daemon.post(f"/runs/{held}/cancel").expect(200)
    both, behind = daemon.wait(both["id"]), daemon.wait(behind["id"])
    assert [result["device"] for result in both["results"]] == ["gpu0", "cpu"]
    assert both["finished_at"] <= behind["started_at"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
def test_worker_user_can_use_the_gpu(gpu_daemon, start_daemon):
    daemon = start_daemon("--worker-user", "nobody", gpu=True)
    assert Path(f"/proc/{spare(daemon)}").stat().st_uid != 0
    result = daemon.result(**ADD)
    assert (result["status"], result["verification"]["status"]) == ("ok", "passed")
