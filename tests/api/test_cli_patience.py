"""kgauge gate and kgauge promote, when answers are lost and when the daemon restarts."""

import time
from xml.etree import ElementTree

import pytest

from support import doubling
from support.cli import Cli
from support.doubling import until
from support.proxy import Proxy
from support.team import LENIENT, kernel

REPORTS = ["--junit", "gate.xml", "--markdown", "gate.md"]


@pytest.fixture
def cli(daemon, tmp_path):
    cli = Cli(tmp_path, daemon)
    cli("promote", "main", cli.write("one.c", kernel("one")), "--iterations", 3).expect()
    daemon.listen = f"127.0.0.1:{daemon.port}"
    return cli


def test_lost_answers_cost_no_second_run(daemon, cli):
    with Proxy(daemon, "/gpu") as proxy:
        proxy.faults |= {"/plugins": [None], "/runs": [None, 502], "/runs/2": [None, 504]}
        assert "pass" in cli("gate", "one.c", "--url", proxy.url, *LENIENT, *REPORTS).expect()
        proxy.faults["/baselines/main/promote"] = [None]
        cli("promote", "main", "one.c", "--url", proxy.url, "--iterations", 3).expect()
    assert not any(proxy.faults.values()) and len(daemon.get("/runs").json["runs"]) == 3


def test_a_gate_that_a_restart_cuts_off_is_run_again(daemon, cli):
    cli.write("one.c", kernel("one", 30000))
    process = cli.start("gate", "one.c", *LENIENT, *REPORTS)
    until(lambda: daemon.get("/runs/2").json.get("state") == "running")
    daemon.kill()
    daemon.start()
    outcome = cli.finish(process)
    assert "gate 3: fail" in outcome.expect(1) and "run 2 did not get to its end" in outcome.err
    assert "gate 3: fail" in (cli.folder / "gate.md").read_text()


def test_patience_waits_for_a_daemon_that_has_yet_to_start(daemon, cli):
    daemon.stop()
    process = cli.start("gate", "one.c", *LENIENT, "--patience", 60)
    assert "trying again" in process.stderr.readline()
    daemon.start()
    cli.finish(process).expect()


def reported_error(cli):
    (error,) = ElementTree.parse(cli.folder / "gate.xml").iter("error")
    assert (cli.folder / "gate.md").read_text().startswith("### kgauge gate: error")
    return error.get("message")


def test_a_gate_that_is_killed_leaves_no_earlier_report(daemon, cli):
    cli("gate", "one.c", *LENIENT, *REPORTS).expect()
    doubling.install(daemon)
    doubling.hold(daemon)
    with cli.start("gate", "one.c", *REPORTS) as process:
        until(lambda: daemon.get("/runs/4").status == 200)
        process.kill()
    assert "has not got to its end" in reported_error(cli)


@pytest.mark.parametrize("command", [["gate"], ["promote", "main"]])
def test_a_pattern_that_matches_nothing_is_named(cli, command):
    assert "src/*.c does not exist" in cli(*command, "one.c", "src/*.c").refusal()


@pytest.mark.parametrize("flag", ["--markdown", "--junit"])
def test_an_error_is_not_reported_over_a_file_that_is_no_report(cli, flag):
    (cli.folder / "link.c").symlink_to("one.c")
    assert "would overwrite" in cli("gate", flag, "one.c", "link.c", *LENIENT).refusal()
    for rest in ["one.c"], ["link.c"], ["one.c", "--treshold", "1%"], ["one.c", "absent/kernel"]:
        cli("gate", flag, *rest).refusal()
        assert (cli.folder / "one.c").read_text() == kernel("one")


def test_the_reports_are_written_whatever_goes_wrong(daemon, cli):
    cli("gate", "one.c", *LENIENT, *REPORTS).expect()
    cli("gate", "missing.c", *REPORTS).refusal()
    assert "missing.c" in reported_error(cli)
    for flags in ["--bogus"], ["--threshold", "much"], ["--budget"]:
        cli("gate", "one.c", *flags, *REPORTS).refusal()
        assert flags[0] in reported_error(cli)
    doubling.install(daemon)
    doubling.hold(daemon)
    process = cli.start("gate", "one.c", "--patience", 0.3, *REPORTS)
    until(lambda: daemon.get("/runs/4").status == 200)
    daemon.kill()
    cli.finish(process).expect(2)
    assert "no daemon answers" in reported_error(cli)
    began = time.monotonic()
    assert "no daemon answers" in cli("gate", "one.c", *REPORTS).refusal()
    assert time.monotonic() - began < 60
