"""kgauge run: what it prints, how it ends, and which daemon it trusts."""

import csv
import http.server
import os
import pty
import re
import signal
import subprocess
import threading
import time
from itertools import permutations

import pytest

from support import doubling
from support.cli import Cli
from support.doubling import until

QUICK = ["--iterations", "5", "--warmup", "0", "--cache", "hot"]
ON_CPU = ["vector_add/reference", "n=1000", *QUICK]


@pytest.fixture
def cli(daemon, tmp_path):
    return Cli(tmp_path, daemon)


def save(cli, *variants):
    cli.write("twice.json", doubling.manifest(*variants))
    return cli.write("twice.so", doubling.library())


def test_a_file_is_uploaded_checked_and_ranked_in_plain_text(cli):
    name = save(cli, doubling.variant("slow", spin_us=20000), doubling.variant("bad", "wrong"))
    done = cli("run", name, *QUICK)
    rows = [line.split() for line in done.expect(1).splitlines()[2:5]]
    assert [rows[0][:2], rows[1][:2], rows[2][0]] == [["1", "reference"], ["2", "slow"], "bad"]
    assert "passed" in rows[1]
    assert "wrong_result" in rows[2]
    assert "\033" not in done.out + done.err


def test_a_tables_title_names_each_of_its_devices(fake_driver, tmp_path):
    daemon = fake_driver.start()
    names = {device["name"] for device in daemon.get("/devices").json["devices"]}
    table = Cli(tmp_path, daemon)("run", "vector_add", "n=100", *QUICK).expect()
    titles = {"vector_add n=100  on " + " and ".join(order) for order in permutations(names)}
    title, clocks = table.split(", ")[:2]
    assert title in titles and clocks in ("wall and gpu time", "gpu and wall time")
    assert f"{clocks}, hot cache, burst\n" in table


def test_sweeps_come_as_csv_json_and_samples(cli):
    sweep = ["run", "vector_add/reference", "n=1e3,2^4..2^5", *QUICK]
    rows = list(csv.DictReader(cli(*sweep, "--csv").expect().splitlines()))
    assert sorted((int(row["n"]), row["iterations"]) for row in rows) == [
        (16, "5"),
        (32, "5"),
        (1000, "5"),
    ]
    assert len(cli("show", "--samples").expect().splitlines()) == 1 + 3 * 5
    results = cli("show", "1", "--json", "--samples").json()["results"]
    assert [len(result["samples"]["wall"]) for result in results] == [5, 5, 5]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a file or a kernel"),
        (["relu", "n=1,000,000"], "without separators"),
        (["relu", "n=big"], "not a whole number"),
        (["relu", "--iteratons", "5"], "did you mean --iterations"),
        (["relu", "--json", "--csv"], "choose one"),
        (["relu", "--no-wait", "--csv"], "before there are results"),
        (["rellu"], 'did you mean "relu"'),
        (["absent.cu"], "absent.cu"),
    ],
)
def test_bad_usage_gets_one_line(shared_daemon, tmp_path, arguments, cause):
    assert cause in Cli(tmp_path, shared_daemon)("run", *arguments).refusal()


def test_a_run_is_tagged_with_its_commit_branch_and_dirtiness(cli):
    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, cwd=cli.folder, env=cli.env, text=True).strip()

    name = save(cli)
    git("init", "-q", "-b", "tuning")
    git("add", "twice.so", "twice.json")
    git("commit", "-qm", "First")
    tags = {"commit": git("rev-parse", "HEAD"), "branch": "tuning", "dirty": "false"}
    assert cli("run", name, *QUICK, "--json").json()["tags"] == tags
    save(cli, doubling.variant("other"))
    assert cli("run", name, *QUICK, "--json").json()["tags"] == tags | {"dirty": "true"}
    assert cli("run", name, *QUICK, "--json", "--no-git", "--tag", "a=b").json()["tags"] == {
        "a": "b"
    }


def test_delete_refuses_a_filter_that_it_would_pass_over(cli):
    cli("run", *ON_CPU).expect()
    assert "filters" in cli("runs", "delete", "1", "--state", "failed").refusal()
    cli("show", "1").expect()


def read_until(stream, start):
    lines = []
    for line in stream:
        lines.append(line)
        if line.startswith(start):
            return "".join(lines)
    raise AssertionError("".join(lines))


def test_watch_outlives_a_bad_save_and_shows_the_change(cli):
    name = save(cli, doubling.variant("plain", spin_us=0))
    process = cli.start("run", name, "--watch", *QUICK, stderr=subprocess.STDOUT)
    try:
        assert "change" not in read_until(process.stdout, "kgauge: watching")
        cli.write("twice.json", "{")
        read_until(process.stdout, "kgauge: twice.json")
        slower = doubling.variant("plain")
        slower["steps"][0]["args"][-1] = {"i32": 20000}
        cli.write("twice.json", doubling.manifest(slower))
        assert "change" in read_until(process.stdout, "run ")
    finally:
        process.send_signal(signal.SIGINT)
    assert cli.finish(process).status == -signal.SIGINT


def test_watch_compares_with_the_last_save_although_another_variant_always_fails(cli):
    def manifest(spin_us):
        variants = doubling.variant("plain", spin_us=spin_us), doubling.variant("bad", "wrong")
        return doubling.manifest(*variants)

    name = save(cli)
    cli.write("twice.json", manifest(1))
    process = cli.start("run", name, "--watch", *QUICK, stderr=subprocess.STDOUT)
    changes = []
    try:
        for spin_us in (1, 200000, 2000):
            cli.write("twice.new", manifest(spin_us))
            os.replace(cli.folder / "twice.new", cli.folder / "twice.json")
            row = next(line for line in process.stdout if f"act=0 spin_us={spin_us} " in line)
            changes.append(re.findall(r" ([+-])[\d.]+%", row))
    finally:
        process.send_signal(signal.SIGINT)
    cli.finish(process)
    assert changes[1:] == [["+"], ["-"]]


def test_two_versions_of_a_kernel_are_told_apart(cli):
    old = cli("plugin", "upload", save(cli, doubling.variant("plain", spin_us=1))).expect().strip()
    out = cli("run", save(cli, doubling.variant("plain")), f"twice/plain@{old}", *QUICK).expect()
    (row,) = [line for line in out.splitlines() if f"@{old[:12]}" in line and "passed" in line]
    assert "spin_us=1 " in row


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_comes_twice_at_once_still_cancels(cli, number):
    process = cli.start("run", save(cli, doubling.variant("plain", "hang")), *QUICK)
    until(lambda: cli.daemon.get("/runs?state=running").json["runs"])
    os.kill(cli.daemon.pid, signal.SIGSTOP)
    try:
        began = time.monotonic()
        process.send_signal(number)
        time.sleep(0.05)
        if time.monotonic() < began + 0.2:  # later, it would rightly end the process
            process.send_signal(number)
    finally:
        os.kill(cli.daemon.pid, signal.SIGCONT)
    assert cli.finish(process).status == -number
    assert cli.daemon.wait(1)["state"] == "cancelled"


def test_a_later_ctrl_c_leaves_a_daemon_that_does_not_answer(cli):
    process = cli.start("run", save(cli, doubling.variant("plain", "hang")), *QUICK)
    until(lambda: cli.daemon.get("/runs?state=running").json["runs"])
    os.kill(cli.daemon.pid, signal.SIGSTOP)
    try:
        until(lambda: process.send_signal(signal.SIGINT) or process.poll())
    finally:
        os.kill(cli.daemon.pid, signal.SIGCONT)
    assert cli.finish(process).status == -signal.SIGINT


def test_ctrl_c_cancels_the_run(cli):
    process = cli.start("run", save(cli, doubling.variant("plain", "hang")), *QUICK)
    until(lambda: cli.daemon.get("/runs?state=running").json["runs"])
    process.send_signal(signal.SIGINT)
    assert cli.finish(process).status == -signal.SIGINT
    assert cli.daemon.wait(1)["state"] == "cancelled"


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_the_queue_position_and_colour_unless_refused(cli, no_color):
    doubling.install(cli.daemon)
    ahead = doubling.hold(cli.daemon)
    ours, theirs = pty.openpty()
    process = cli.start("run", *ON_CPU, env={"NO_COLOR": no_color}, stdout=theirs, stderr=theirs)
    shown = b""
    while b"queued, position 1" not in shown:
        shown += os.read(ours, 4096)
    cli("runs", "cancel", ahead).expect()
    while b"run 2: " not in shown.rpartition(b"\033[K")[2]:
        shown += os.read(ours, 4096)
    assert cli.finish(process).status == 0
    os.close(ours)
    os.close(theirs)
    assert (b"\033[1m" in shown) == (not no_color)


def test_a_stopped_daemon_and_a_refused_token_get_one_line(cli):
    assert "refused the token" in cli("run", save(cli), env={"KGAUGE_TOKEN": "wrong"}).refusal()
    assert "needs a token" in cli("run", "twice.so", env={"KGAUGE_TOKEN": ""}).refusal()
    cli.daemon.stop()
    assert f"no daemon answers at {cli.daemon.url}" in cli("devices").refusal()


def test_local_needs_no_daemon_and_keeps_its_runs(tmp_path):
    cli = Cli(tmp_path)
    cli("run", save(cli), *QUICK, "--local", "--no-ceilings").expect()
    assert cli("show", "--local", "--json").json()["state"] == "done"


class Stranger(http.server.BaseHTTPRequestHandler):
    """Notes each request's token, and sends it on to another of its own paths."""

    def do_GET(self):
        self.server.seen.append(self.headers["Authorization"])
        self.send_response(307)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


def test_the_token_found_on_this_machine_goes_to_its_own_daemon_alone(start_daemon, tmp_path):
    cli = Cli(tmp_path)
    daemon = start_daemon("--require-token", data=tmp_path / "home/.local/state/kgauge")
    with http.server.HTTPServer(("127.0.0.1", 0), Stranger) as stranger:
        stranger.seen, url = [], f"http://127.0.0.1:{stranger.server_port}"
        threading.Thread(target=stranger.serve_forever, args=(0.01,)).start()
        try:
            cli("token", "--data", daemon.data, env={"http_proxy": url}).expect()
            cli("token", "--url", f"localhost:{daemon.port}").expect()
            assert "not a kgauge daemon's" in cli("token", "--url", url).refusal()
            cli("token", "--url", url, "--data", daemon.data).refusal()
        finally:
            stranger.shutdown()
    assert stranger.seen == [None]


def test_the_daemon_never_loads_libcurl(shared_daemon):
    with open(f"/proc/{shared_daemon.pid}/maps") as maps:
        assert "libcurl" not in maps.read()
