"""The queue, and workers that misbehave."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.doubling import (
    ACT,
    QUICK,
    hold,
    install,
    library,
    manifest,
    processes,
    until,
    variant,
    workers,
)


@pytest.mark.parametrize(
    ("act", "status", "words"),
    [
        ("crash", "crashed", "SIGSEGV"),
        ("exit", "crashed", "exited with status 7"),
        ("hang", "timeout", "timeout_s"),
        ("fork", "timeout", "timeout_s"),
        ("garbage", "crashed", "garbage"),
        ("close", "crashed", "closed its channel"),
        ("wrong", "wrong_result", "y"),
    ],
)
def test_fault_at_one_point_spares_the_sweep(shared_daemon, act, status, words):
    install(shared_daemon)
    run = shared_daemon.run(
        kernel="twice/plain",
        params={"act": [0, ACT[act], 0]},
        timeout_s=3 if status == "timeout" else 60,
        **QUICK,
    )
    before, faulty, after = run["results"]
    assert [before["status"], faulty["status"], after["status"]] == ["ok", status, "ok"]
    assert words in faulty["message"]
    assert status == "wrong_result" or "in the stage" in faulty["message"]
    assert not {"timings", "ranking"} & faulty.keys()
    assert "log" not in before
    assert "log" not in after
    assert (run["state"], run["message"]) == ("failed", "1 of 3 results failed")
    worker = int(re.search(rf"act {ACT[act]} in (\d+)", faulty["log"])[1])
    until(lambda: not processes(group=worker))


def test_flood_of_output_keeps_only_its_tail(shared_daemon):
    install(shared_daemon)
    result = shared_daemon.result(kernel="twice/plain", params={"act": ACT["flood"]}, **QUICK)
    assert "SIGABRT" in result["message"]
    assert "line 99999\n" in result["log"]
    assert len(result["log"]) < 8300


def test_crash_of_the_reference_is_not_blamed_on_the_kernel(daemon):
    daemon.upload(library(), manifest(variants=[variant("reference", "crash"), variant("plain")]))
    result = daemon.result(kernel="twice/plain", **QUICK)
    assert result["status"] == "error"
    assert "the reference twice/reference failed" in result["message"]


def test_worker_inherits_no_token_and_no_descriptor_and_serves_one_run(start_daemon):
    daemon = start_daemon(env={"KGAUGE_TOKEN": "not for workers"})
    install(daemon)
    logs = [
        daemon.result(kernel="twice/plain", params={"act": ACT["tell"]}, **QUICK)["log"]
        for _ in range(2)
    ]
    assert "token=unset descriptors=0,1,2, leader=1" in logs[0]
    assert logs[0].splitlines()[0] != logs[1].splitlines()[0]


def test_runs_wait_their_turn_and_can_be_cancelled(daemon):
    install(daemon)
    held = hold(daemon)
    waiting = [daemon.submit(kernel="twice/plain", **QUICK) for _ in range(3)]
    assert [run["queue_position"] for run in waiting] == [1, 2, 3]
    first, second, third = (run["id"] for run in waiting)
    assert daemon.get("/devices").json["devices"][0]["queue"] == {"running": held, "queued": 3}
    progress = daemon.get(f"/runs/{held}").json["progress"]
    assert progress.items() >= {"done": 1, "total": 2, "kernel": "twice/plain"}.items()
    assert daemon.get(f"/runs/{first}?wait=0.05").expect(202)["state"] == "queued"
    assert "cancel it first" in daemon.delete(f"/runs/{held}").problem(409)

    for _ in range(2):
        assert daemon.post(f"/runs/{second}/cancel").expect(200)["state"] == "cancelled"
    assert daemon.get(f"/runs/{third}").json["queue_position"] == 2
    cancelled = daemon.post(f"/runs/{held}/cancel").expect(200)
    assert (cancelled["state"], len(cancelled["results"])) == ("cancelled", 1)
    assert daemon.wait(first)["finished_at"] <= daemon.wait(third)["started_at"]
    assert daemon.wait(third)["state"] == "done"
    assert daemon.wait(second)["results"] == []
    assert "already ended" in daemon.post(f"/runs/{first}/cancel").problem(409)


def test_many_clients_at_once_each_get_their_own_run(daemon):
    install(daemon)

    def submit(n):
        run = daemon.submit(kernel="twice/plain", params={"n": n}, **QUICK)
        if n % 3 == 0:
            daemon.post(f"/runs/{run['id']}/cancel").expect(200, 409)
        return daemon.wait(run["id"])

    with ThreadPoolExecutor(12) as pool:
        runs = list(pool.map(submit, range(1, 37)))
    assert len({run["id"] for run in runs}) == 36
    for n, run in enumerate(runs, 1):
        assert run["state"] == "done" or (n % 3 == 0 and run["state"] == "cancelled")
        assert all(result["params"]["n"] == n for result in run["results"])


def start_waiting(daemon, run_id):
    connection = socket.create_connection((daemon.host, daemon.port), timeout=60)
    connection.sendall(f"GET /runs/{run_id}?wait=600 HTTP/1.0\r\n\r\n".encode())
    return connection


def test_waiting_clients_starve_nobody_and_are_answered_at_a_stop(daemon):
    install(daemon)
    held = hold(daemon)
    queued = daemon.submit(kernel="twice/plain", **QUICK)["id"]
    waiters = [start_waiting(daemon, run_id) for run_id in (held, queued) * 50]
    daemon.get("/kernels").expect(200)
    until(lambda: daemon.get(f"/runs/{queued}?wait=0.5").status == 202)
    daemon.stop()
    replies = []
    for waiter in waiters:
        with waiter, waiter.makefile("rb") as stream:
            replies.append(stream.read())
    assert all(b" 200 " in reply[:16] and b"interrupted" in reply for reply in replies[::2])
    assert all(b" 202 " in reply[:16] for reply in replies[1::2])
    assert daemon.start().wait(queued)["state"] == "done"


def test_worker_and_its_children_die_with_the_daemon(daemon):
    install(daemon)
    hold(daemon, "fork")
    (worker,) = workers(daemon)
    until(lambda: len(processes(group=worker)) == 2)
    daemon.kill()
    until(lambda: not processes(group=worker), limit_s=20)


def test_a_reference_that_crashes_is_tried_once_at_each_size(daemon):
    variants = [variant("reference", "crash"), *(variant(name) for name in "abc")]
    daemon.upload(library(), manifest(variants=variants))
    run = daemon.run(kernel=["twice/a", "twice/b", "twice/c"], params={"n": [8, 9]}, **QUICK)
    assert ["log" in result for result in run["results"]] == [True, False, False] * 2
    for result in run["results"]:
        assert result["status"] == "error"
        assert "the reference twice/reference failed" in result["message"]
