"""Whatever a plugin does to its process costs one result, and leaves nothing running."""

import json
import os
import pwd
import re
import struct
import subprocess

import pytest

from support import binary, build_c, doubling, unruly
from support.doubling import QUICK, processes, until, workers
from support.unruly import ACT, is_alive, sweep

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")


@pytest.mark.parametrize(
    ("act", "status", "words"),
    [
        ("abort", "crashed", "SIGABRT"),
        ("exit_well", "crashed", "exited with status 0"),
        ("close_all", "crashed", "exited with status 1"),
        ("kill_group", "crashed", "SIGKILL"),
        ("eat_memory", "crashed", "want of memory"),
        ("exhaust_memory", "crashed", "SIGSEGV"),
        ("stop_itself", "timeout", "timeout_s"),
        ("flood_for_ever", "timeout", "timeout_s"),
    ],
)
def test_act_costs_one_result(shared_daemon, act, status, words):
    unruly.install(shared_daemon)
    timeout_s = 2 if status == "timeout" else 60
    results = sweep(shared_daemon, "behave", act, "behave", timeout_s=timeout_s)
    assert [result["status"] for result in results] == ["ok", status, "ok"]
    assert words in results[1]["message"]
    assert act != "eat_memory" or "oom_score_adj 1000" in results[1]["log"]
    if act == "flood_for_ever":
        mark, *lines, _ = results[1]["log"].split("\n")
        assert (mark, set(lines)) == ("[...]", {"€€€€€€€€€€ a whole line"})
    until(lambda: not processes(parent=shared_daemon.pid))


def test_tail_of_one_long_line_begins_at_a_whole_character(shared_daemon):
    unruly.install(shared_daemon)
    (result,) = sweep(shared_daemon, "flood_one_line")
    assert result["log"] == "[...]\n" + "€" * (8192 // 3)


def test_plugin_that_returns_in_two_processes_gets_one_result(shared_daemon):
    unruly.install(shared_daemon)
    results = sweep(shared_daemon, "return_twice", "behave")
    assert [result["status"] for result in results] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("code", "status"), [("sleep(60)", "timeout"), ("abort()", "crashed"), ("exit(0)", "crashed")]
)
def test_fault_while_loading_spares_the_other_kernels(daemon, code, status):
    doubling.install(daemon)
    rival = {"name": "rival", "variants": [doubling.variant("faulty")]}
    daemon.upload(build_c(unruly.SOURCE, f"-DON_LOAD={code}", name="unruly"), rival)
    run = daemon.run(kernel="twice", timeout_s=2 if status == "timeout" else 60, **QUICK)
    assert {result["kernel"]: result["status"] for result in run["results"]} == {
        "twice/reference": "ok",
        "twice/plain": "ok",
        "twice/faulty": status,
    }


@pytest.mark.parametrize("act", ["scatter", "scatter_and_crash"])
def test_child_that_leaves_the_session_does_not_outlive_its_run(shared_daemon, act):
    unruly.install(shared_daemon)
    (result,) = sweep(shared_daemon, act)
    children = [int(pid) for pid in re.findall(r"child (\d+)", result["log"])]
    assert len(children) == 6
    until(lambda: not any(map(is_alive, children)), limit_s=20)


@pytest.mark.parametrize("end", ["cancel", "stop", "kill"])
@pytest.mark.parametrize("flags", [[], pytest.param(["--worker-user", "nobody"], marks=needs_root)])
def test_child_that_leaves_the_session_does_not_outlive_the_daemon(start_daemon, flags, end):
    daemon = start_daemon(*flags)
    unruly.install(daemon)
    run = daemon.submit(kernel="twice/plain", params={"act": ACT["scatter_and_hang"]}, **QUICK)
    until(lambda: len(workers(daemon)) == 7)  # orphans pass to the keeper
    family = workers(daemon) + processes(parent=daemon.pid)
    if end == "cancel":
        daemon.post(f"/runs/{run['id']}/cancel").expect(200)
    else:
        getattr(daemon, end)()
    until(lambda: not any(map(is_alive, family)), limit_s=20)


def frame(message, samples=b""):
    text = message if isinstance(message, bytes) else json.dumps(message).encode()
    return struct.pack("=3I", 0x4B474D31, len(text), len(samples)) + text + samples


def claim(estimate_ns=5, count=1, also=None, **fields):
    timings = {"wall": {"count": count, "estimate_ns": estimate_ns}}
    result = {"status": "ok", "clock": "wall", "timings": timings, **(also or {})}
    return {"type": "result", "result": result, **fields}


ONE_SAMPLE_OF_5_NS = bytes([0, 2, 10])
UNTIMED = {"status": "ok", "placement": {}}
FORGERIES = {
    "huge": struct.pack("=3I", 0x4B474D31, 0xFFFFFFFF, 0xFFFFFFFF),
    "deep": frame(b"[" * 5000),
    "not UTF-8": frame(b'{"type":"stage","text":"\xff"}'),
    "unknown field": frame({"type": "stage", "text": "x", "sql": "DROP"}),
    "no result": frame({"type": "result"}),
    "out of place": frame({"type": "ready"}),
    "another point": frame(claim(point=7), ONE_SAMPLE_OF_5_NS),
    "negative time": frame(claim(estimate_ns=-1), ONE_SAMPLE_OF_5_NS),
    "samples missing": frame(claim(count=100), ONE_SAMPLE_OF_5_NS),
    "samples cut": frame(claim(), bytes([0, 200, 1, 10])),
    "estimate beyond its samples": frame(claim(estimate_ns=1), ONE_SAMPLE_OF_5_NS),
    "another kernel's name": frame(claim(also={"kernel": "other/best"}), ONE_SAMPLE_OF_5_NS),
    "a rate of its own": frame(claim(also={"gbps": 1e6}), ONE_SAMPLE_OF_5_NS),
    "a map": frame({"type": "result", "result": UNTIMED}),
    "a profile": frame(claim(also={"profile": {}}), ONE_SAMPLE_OF_5_NS),
    "a baseline": frame(claim(type="baseline", comparison={"ratio": 1}), ONE_SAMPLE_OF_5_NS),
}


def test_what_a_worker_sends_is_validated(start_daemon, tmp_path):
    daemon = start_daemon(env={"UNRULY_FILE": str(tmp_path / "frame")})
    unruly.install(daemon)
    for name, forgery in FORGERIES.items():
        (tmp_path / "frame").write_bytes(forgery)
        forged, after = sweep(daemon, "forge", "behave")
        assert (forged["status"], after["status"]) == ("crashed", "ok"), name
        assert "garbage" in forged["message"], name
    (tmp_path / "frame").write_bytes(frame(claim(), ONE_SAMPLE_OF_5_NS))
    assert sweep(daemon, "forge")[0]["kernel"] == "twice/plain"


@pytest.mark.parametrize(
    "forgery",
    [
        frame({"type": "result", "result": UNTIMED}),
        frame({"type": "baseline", "result": UNTIMED, "comparison": {"ratio": 1}})
        + frame(claim(), ONE_SAMPLE_OF_5_NS),
    ],
    ids=["candidate", "baseline"],
)
def test_a_gate_refuses_a_side_that_has_no_timing(start_daemon, tmp_path, forgery):
    (tmp_path / "frame").write_bytes(forgery)
    daemon = start_daemon(env={"UNRULY_FILE": str(tmp_path / "frame")})
    unruly.install(daemon)
    gate = {"baseline": "twice/reference", "candidate": "twice/plain", "allow_new": True}
    run = daemon.post("/gates", gate | {"params": {"act": ACT["forge"]}}).json
    assert run["verdict"] == "error"
    assert "garbage" in run["cases"][0]["message"]


@needs_root
def test_worker_user_can_run_plugins_and_touch_nothing_else(start_daemon):
    daemon = start_daemon()
    unruly.install(daemon)
    daemon.flags += ["--worker-user", "nobody"]
    daemon.env["UNRULY_FILE"] = str(daemon.data)
    (result,) = sweep(daemon.restart(), "tell")
    nobody = pwd.getpwnam("nobody")
    assert result["status"] == "ok"
    assert result["log"] == f"uid={nobody.pw_uid} home={nobody.pw_dir} root=0 signal=0 opened=.\n"


@needs_root
def test_worker_user_is_not_lent_the_capabilities_of_a_daemon_that_is_not_root(start_daemon):
    owner, nobody = pwd.getpwnam("daemon"), pwd.getpwnam("nobody")
    daemon = start_daemon(user=owner.pw_uid)
    unruly.install(daemon)
    lent = [f"--{kind}-caps=+setuid,+setgid,+kill" for kind in ("inh", "ambient")]
    identity = [f"--reuid={owner.pw_uid}", f"--regid={owner.pw_gid}", f"--groups={nobody.pw_gid}"]
    daemon.user, daemon.launcher = None, ["setpriv", *identity, *lent]
    daemon.flags += ["--worker-user", "nobody"]
    daemon.env["UNRULY_FILE"] = str(daemon.data)
    (result,) = sweep(daemon.restart(), "tell")
    assert result["log"] == f"uid={nobody.pw_uid} home={nobody.pw_dir} root=0 signal=0 opened=.\n"


@pytest.mark.parametrize(
    ("user", "words"),
    [
        ("no-such-user", "there is no user"),
        ("0", "protects nothing"),
        ("nobody", "cannot reach" if os.geteuid() == 0 else "needs root"),
    ],
)
def test_unfit_worker_user_is_refused_at_the_start(tmp_path, user, words):
    tmp_path.chmod(0o700)
    flags = ["--listen", "127.0.0.1:0", "--data", tmp_path / "data", "--worker-user", user]
    done = subprocess.run(
        [binary(), "serve", *flags], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 2
    assert words in done.stderr
